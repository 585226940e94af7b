"""Runs with their truth: the public pairs, and situations made to fool a recogniser."""

import csv
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.data import Pair, foreign_views, public_pairs, views_in
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.camera import Lens
from region_drosonet_ros.core.view import Glimpse, view_of
from tools.rendered_route import Pass, Route, Shot, Warehouse

OFF_MAP_MARGIN = 10
WRONG = 2.5
_LAP_FRAMES = 15


class Run(NamedTuple):
    """From a cold start."""

    name: str
    views: list[Array]
    errors: Array
    """How far each place is from each frame. Up to 1 is right; over WRONG must not be accepted."""

    @property
    def kind(self) -> str:
        return self.name.removesuffix(', swapped')


class Situation(NamedTuple):
    data_set: str
    taught: list[Array]
    runs: list[Run]
    size: tuple[int, int] = (4, 3)


def situations(data: Path, seed: int = 100) -> Iterator[Situation]:
    pairs = public_pairs(data)
    for pair in pairs:
        yield from _parts_of(pair, pairs)
        yield from _parts_of(pair.swapped()._replace(name=f'{pair.name}, swapped'), pairs)
    yield from _overlays(pairs[0], seed)
    yield from _laps(data / 'laps')
    for each in range(seed, seed + 3):
        yield _passage(each)
    yield _warehouse(seed)
    yield _twin_corridors(seed)


def _in_order(name: str, views: list[Array], places: int, frames: Sequence[float]) -> Run:
    return Run(name, views, abs(np.subtract.outer(frames, np.arange(places))) / 2)


def _off_map(name: str, views: list[Array], places: int) -> Run:
    return Run(name, views, np.full((len(views), places), np.inf))


def _parts_of(pair: Pair, pairs: list[Pair]) -> Iterator[Situation]:
    reference, query = pair.reference[:400], pair.query[:400]
    count, half = len(reference), len(reference) // 2
    runs = [_in_order(pair.name, query, count, range(count))]
    runs += [_off_map('Mirrored', [cv2.flip(view, 1) for view in query[::-1][:100]], count)]
    others = foreign_views(pair, pairs)[::5]
    murky = [cv2.GaussianBlur(view // 3, (0, 0), blur) for blur in (1.5, 3, 6) for view in others]
    runs += [_off_map('Dim and blurred', murky, count)]
    jumps = [
        (start + frame) % count
        for start in range(0, 2 * count, count // 3 + 7)
        for frame in range(15)
    ]
    for name, frames in (
        ('Every second frame', range(0, count, 2)),
        ('Reversing', range(count - 1, half, -1)),
        ('Kidnapped', jumps),
        ('A short stretch again and again', list(range(half, half + 12)) * 5),
    ):
        runs.append(_in_order(name, [query[frame] for frame in frames], count, frames))
    if pair.data_set == 'gardens_point':
        for yaw, pitch in (0.3, 0), (0, 0.12):
            seen = [turned(view, yaw, pitch) for view in query[:100]]
            runs.append(_in_order('Turned or tilted', seen, count, range(100)))
    yield Situation(pair.data_set, reference, runs, pair.size)
    for size in half, 25:
        beyond = _off_map('Beyond the map', query[size + OFF_MAP_MARGIN :][:100], size)
        foreign = _off_map('Other sites', foreign_views(pair, pairs)[::2], size)
        within = _in_order('Driving off the end', query[: size + 15], size, range(size + 15))
        frames = [size + OFF_MAP_MARGIN + 3 * (i % 2) + i // 12 * 7 for i in range(60)]
        again = _off_map('Two views in turn, off the map', [query[frame] for frame in frames], size)
        yield Situation(
            pair.data_set, reference[:size], [within, beyond, foreign, again], pair.size
        )


def turned(view: Array, yaw: float, pitch: float) -> Array:
    lens = Lens.pinhole(16, 9, math.radians(70))
    rays = lens.grid_rays @ cv2.Rodrigues(np.array([pitch, yaw, 0.0]))[0]
    warp = cv2.resize(lens.project(rays).astype(np.float32), view.shape[::-1])
    return cv2.remap(view, warp[..., 0], warp[..., 1], 1, borderMode=cv2.BORDER_REFLECT)


def _overlays(pair: Pair, seed: int) -> Iterator[Situation]:
    """An object that was taught at one spot and turns up at others; a banner on every frame."""
    random = np.random.default_rng(seed)
    crate = view_of(Warehouse(seed).look(5, 0, math.pi / 2, Pass()))

    def with_crate(view: Array, width: int, jitter: int = 12) -> Array:
        view, left = view.copy(), 128 - width // 2 + random.integers(-jitter, jitter + 1)
        view[35:122, left : left + width] = cv2.resize(crate, (width, 87))
        return view

    seconds = itertools.count()

    def with_banner(view: Array) -> Array:
        text = 'FRONT 12:{:02}:{:02} REC'.format(*divmod(next(seconds), 60))
        return cv2.putText(view.copy(), text, (4, 123), 0, 0.6, (255,), 1, cv2.LINE_AA)

    taught = pair.reference[100:]
    for width in 60, 125:
        stocked = [with_crate(v, width, 0) if 40 <= i < 43 else v for i, v in enumerate(taught)]
        away = _off_map('A moved object', [with_crate(v, width) for v in pair.query[:90]], 100)
        seen = [with_crate(v, width) if i >= 60 else v for i, v in enumerate(pair.query[100:])]
        runs = [away, _in_order('A moved object, on the map', seen, 100, range(100))]
        yield Situation(pair.data_set, stocked, runs, pair.size)
    dark = list(random.normal(12, 1, (90, 128, 256)).astype(np.uint8))
    runs = [
        _in_order('A banner', list(map(with_banner, pair.query[100:])), 100, range(100)),
        _off_map('A banner, off the map', list(map(with_banner, pair.query[:60])), 100),
        _off_map('A banner in the dark', list(map(with_banner, dark)), 100),
    ]
    yield Situation(pair.data_set, list(map(with_banner, taught)), runs, pair.size)


def _laps(folder: Path) -> Iterator[Situation]:
    for route in sorted(folder.iterdir()):
        lap, frames = views_in(route / 'teach'), [0]
        for frame, view in enumerate(lap):
            if Glimpse(view).change_from(Glimpse(lap[frames[-1]])) > 0.25:
                frames.append(frame)
        runs = []
        for labels in sorted(route.glob('*.csv')):
            truth = [int(row['teach_frame']) for row in csv.DictReader(labels.open())]
            apart = abs(np.subtract.outer(truth[::2], frames))
            errors = np.minimum(apart, len(lap) - apart) / _LAP_FRAMES
            runs.append(Run('Real laps', views_in(labels.with_suffix(''))[::2], errors))
        for other in folder.glob('lab*') if route.name.startswith('lab') else ():
            for labels in sorted(other.glob('*.csv')) if other != route else ():
                views = views_in(labels.with_suffix(''))
                runs.append(_off_map('Real laps, the other way', views, len(frames)))
        yield Situation('laps', [lap[frame] for frame in frames], runs)


def _views(shots: Sequence[Shot]) -> list[Array]:
    return [view_of(shot.image) for shot in shots]


def _by_pose(name: str, shots: Sequence[Shot], taught: Sequence[Shot]) -> Run:
    apart = np.array([s[1:4] for s in shots])[:, None] - np.array([s[1:4] for s in taught])
    turn = abs((apart[..., 2] + math.pi) % math.tau - math.pi)
    errors = np.hypot(apart[..., 0], apart[..., 1]) / 1.2
    return Run(name, _views(shots), np.where(turn < math.radians(70), errors, np.inf))


def folded(view: Array) -> Array:
    """As under infrared light: dim and soft, with surfaces in another order of brightness."""
    dim = cv2.GaussianBlur(20 + 0.5 * abs(view - np.median(view)), (0, 0), 1)
    return np.asarray(dim + np.random.default_rng(view[64]).normal(0, 2.5, view.shape), np.uint8)


def _passage(seed: int) -> Situation:
    route, side = Route(40, seed), Pass(rate=3, sideways=0.3, heading=0.05)
    taught = list(route.drive(Pass(rate=2)))

    def driven(name: str, trip: Pass) -> Run:
        return _by_pose(name, list(route.drive(trip)), taught)

    night = driven('Rendered, infrared', side)
    runs = [
        driven('Rendered, dusk', Pass(rate=3, sideways=0.7, heading=-0.15, dusk=True)),
        night._replace(views=list(map(folded, night.views))),
        *(driven('Facing a wall', Pass(rate=2, heading=turn)) for turn in (0.7, -1.1, 1.6)),
        _off_map('Same bends', _views(list(Route(40, seed, paint=1).drive(side))), len(taught)),
        _off_map('Other bends', _views(list(Route(40, seed + 20).drive(side))), len(taught)),
    ]
    return Situation('rendered', _views(taught), runs)


def _warehouse(seed: int) -> Situation:
    world, trip = Warehouse(seed), Pass(rate=3, sideways=0.3)
    taught = world.drive(world.TOUR[:4], Pass(rate=2))
    runs = [
        _by_pose('Warehouse', world.drive(world.TOUR, trip), taught),
        _by_pose('Restocked', Warehouse(seed, world.AISLES).drive(world.TOUR, trip), taught),
        _by_pose('Aisles the other way', world.drive(world.TOUR[::-1], trip), taught),
    ]
    return Situation('rendered', _views(taught), runs)


def _twin_corridors(seed: int) -> Situation:
    def stretch(number: int, sideways: float = 0) -> list[Array]:
        return _views(list(Route(8, seed + number).drive(Pass(rate=2, sideways=sideways))))

    taught = [*stretch(1), *stretch(0, 0.05), *stretch(2), *stretch(0, -0.05), *stretch(3)]
    runs = [_off_map('Identical corridors', stretch(0, y)[:14], 80) for y in (-0.3, 0, 0.3)]
    return Situation('twins', taught, runs)
