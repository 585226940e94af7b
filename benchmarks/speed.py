"""Localizer.localize and training, beside the paper's method in the same run."""

import argparse
import json
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np

from benchmarks.data import Pair, map_of, print_table, public_pairs
from region_drosonet_ros import Localizer
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.view import view_of
from region_drosonet_ros.maps.map_file import save_map
from region_drosonet_ros.maps.route_map import Map
from region_drosonet_ros.recordings.pixels import decode_message
from region_drosonet_ros.teaching.training import fit_model
from tools.bag_writer import calibration, drive_entries, jpeg_image, raw_image, write_bag
from tools.processes import command
from tools.rendered_route import Pass, Route, Shot

_ROUNDS = 7


def median_ms(function: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    times = []
    for each in inputs:
        start = time.perf_counter()
        function(each)
        times.append(time.perf_counter() - start)
    return 1000 * median(times)


def rendered_views(count: int) -> list[Array]:
    """Half a metre apart, on as many routes as it takes."""
    routes = [Route(100, seed) for seed in range(-(-count // 200))]
    trip = Pass(size=(256, 192))
    return [view_of(routes[i // 200].image(i % 200 / 2, trip)) for i in range(count)]


def query_shots(metres_apart: float = 0.5, count: int = 200) -> list[Shot]:
    """By default so far apart that each is at a new place."""
    route, trip = Route(100, 0), Pass(sideways=0.3, dusk=True, size=(640, 480))
    alongs = 0.2 + metres_apart * np.arange(count)
    return [Shot(along, *route.pose(along, trip), route.image(along, trip)) for along in alongs]


class Baseline:
    def __init__(self, invocation: str) -> None:
        self._command = shlex.split(invocation)

    def __call__(self, *arguments: object) -> dict[str, Any]:
        # It runs in a venv of its own, with the threads that it chooses.
        ours = ('_ROS_WHEELS', 'OPENBLAS_NUM', 'OPENCV_')
        environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
        output = subprocess.check_output([*self._command, *map(str, arguments)], env=environment)
        return dict(json.loads(output))


def mean_ms(localizer: Localizer, frames: Sequence[Array]) -> float:
    """The mean, so that no cheap frames hide the dear ones."""
    localizer.reset()
    start = time.perf_counter()
    for frame in frames:
        localizer.localize(frame)
    return 1000 * (time.perf_counter() - start) / len(frames)


def latency(baseline: Baseline, paths: list[Path], folder: Path) -> None:
    """In turns with the baseline, since a shared machine's speed drifts. Medians of the rounds."""
    frames = [shot.image for shot in query_shots()]
    elsewhere = [shot.image for shot in Route(50, 999).drive(Pass(rate=2, size=(640, 480)))]
    cv2.imwrite(str(folder / 'frame.png'), frames[0])

    def row(path: Path) -> list[object]:
        start, localizer = time.perf_counter(), Localizer.load(path)
        loading, site, rounds = time.perf_counter() - start, localizer.map.site, []
        for _ in range(_ROUNDS):
            theirs = baseline(
                'latency', folder / 'frame.png', '--places', len(site), '--frames', 60
            )['median_ms']
            ours, lost = mean_ms(localizer, frames), mean_ms(localizer, elsewhere)
            rounds.append((theirs, ours, theirs / ours, lost, lost / ours))
        name = localizer.map.model.settings.preset + ', verified' * bool(site.has_pose.any())
        return [name, len(site), *np.median(rounds, axis=0), loading]

    header = [
        'Map',
        'Places',
        'Baseline ms',
        'Ours ms',
        'Faster',
        'Lost ms',
        'Lost / ours',
        'Load s',
    ]
    print_table(header, map(row, paths))


def posed_bags(folder: Path, count: int, first: int = 0, metres: int = 100) -> list[Path]:
    """Routes far apart, with a frame every half metre."""

    def bag(seed: int) -> Path:
        shots = Route(metres, seed).drive(Pass(rate=2))
        entries = drive_entries((s._replace(y=s.y + 200 * seed) for s in shots), poses='map')
        return write_bag(folder / f'bag{seed}', [*calibration(), *entries])

    return [bag(seed) for seed in range(first, first + count)]


def map_with_landmarks(folder: Path) -> Path:
    """Times `train`, and `edit` beside it."""
    bags, extra, path = posed_bags(folder, 5), posed_bags(folder, 1, 5, 50), folder / 'posed.onnx'
    commands: dict[str, list[object]] = {
        'train, 1,000 places': ['train', *bags, '-o', path],
        'edit, adding 100': ['edit', path, '--add', *extra, '-o', folder / 'edited.onnx'],
        'train, 1,100 places': ['train', *bags, *extra, '-o', folder / 'larger.onnx'],
    }
    rows = (
        [name, *timed(*words, '--every-frame', output=Path(str(words[-1])))]
        for name, words in commands.items()
    )
    print_table(['With landmarks', 'Seconds', 'Map MB'], rows)
    return path


def timed(*arguments: object, output: Path) -> tuple[float, float]:
    """The command's seconds, and its output's megabytes."""
    start = time.perf_counter()
    subprocess.check_output(command(*arguments))
    return time.perf_counter() - start, output.stat().st_size / 1e6


def frame_sizes(views: list[Array]) -> None:
    localizer = Localizer(map_of(views[:1000]))

    def row(size: tuple[int, int]) -> list[object]:
        frames = [cv2.resize(shot.image, size) for shot in query_shots(count=100)]
        raw, jpegs = ([make(1, frame) for frame in frames] for make in (raw_image, jpeg_image))
        return [
            '{}x{}'.format(*size),
            median_ms(localizer.localize, frames),
            *(
                median_ms(lambda each: localizer.localize(decode_message(each).view), messages)
                for messages in (raw, jpegs)
            ),
            median_ms(decode_message, jpegs),
            median_ms(lambda each: cv2.imdecode(each.data, cv2.IMREAD_COLOR), jpegs),
        ]

    header = ['Ms to match', 'Array', 'Raw message', 'JPEG', 'Its decoding', 'Colour imdecode']
    print_table(header, map(row, [(640, 480), (1920, 1080)]))


def training(baseline: Baseline, data: Path, folder: Path) -> Path:
    """Gives the `paper` map, which is slow to make."""
    summer, winter = data / 'nordland/summer', data / 'nordland/winter'
    theirs = baseline('accuracy', summer, winter, '--tolerance', 1)
    print(f'\nBaseline on Nordland: {theirs}')

    def row(preset: str) -> list[object]:
        path = folder / f'{preset}.onnx'
        seconds, megabytes = timed('train', summer, '--preset', preset, '-o', path, output=path)
        return [
            preset,
            theirs['train_s'],
            seconds,
            f'{theirs["train_s"] / seconds:.1f}x',
            megabytes,
        ]

    header = ['Training 1,000 places', 'Baseline s', 'Ours s', 'Faster', 'Map MB']
    print_table(header, map(row, ['robust', 'paper']))
    return folder / 'paper.onnx'


def large_map_recall(views: list[Array], data: Path) -> None:
    pairs = public_pairs(data)

    def recalls(route_map: Map, pair: Pair) -> Iterator[float]:
        for single_frame in True, False:
            localizer = Localizer(route_map, single_frame=single_frame)
            places = np.array([localizer.localize(view).place for view in pair.query])
            yield float(np.mean(abs(places - np.arange(len(places))) <= pair.tolerance))

    def rows() -> Iterator[list[object]]:
        for pair in pairs[:2]:
            others = {p.data_set: p.reference for p in pairs if p.data_set != pair.data_set}
            large = [*pair.reference, *(view for each in others.values() for view in each), *views]
            ours = map_of(large[:10_000], size=pair.size)
            model = fit_model(
                ours.site.places, replace(ours.model.settings, candidates=240), shortlisted=False
            )
            for name, each in ('as built', ours), ('no shortlist', replace(ours, model=model)):
                yield [pair.name, name, *recalls(each, pair)]

    print_table(['Recall@1 among 10,000', 'Map', 'Single frames', 'With the filter'], rows())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('baseline', help="the baseline's command, such as 'python baseline.py'")
    parser.add_argument('--no-training', action='store_true', help='and no paper preset')
    parser.add_argument('data', type=Path, help='the folder of the public data sets')
    arguments = parser.parse_args()
    baseline, views = Baseline(arguments.baseline), rendered_views(10_000)
    with tempfile.TemporaryDirectory() as folder:
        paper = [] if arguments.no_training else [training(baseline, arguments.data, Path(folder))]
        robust = [Path(folder) / f'{places}.onnx' for places in (200, 1000, 10_000)]
        for path in robust:
            save_map(map_of(views[: int(path.stem)]), path)
        latency(baseline, [*robust, map_with_landmarks(Path(folder)), *paper], Path(folder))
    frame_sizes(views)
    large_map_recall(views, arguments.data)


if __name__ == '__main__':
    main()
