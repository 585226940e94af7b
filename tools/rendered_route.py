"""Made-up sites with true poses: textured walls, seen by a camera."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import rigid

_TEXELS_PER_METRE = 48
_PANEL_METRES = 1.0
_WALL_HEIGHT, _CAMERA_HEIGHT = 3.0, 1.1
_SIGHT_METRES = 25


@dataclass(frozen=True)
class Pass:
    """How one trip along the route is driven and lit."""

    speed: float = 1.0
    rate: float = 10.0
    sideways: float = 0.0
    """Metres to the left of the centre line."""
    heading: float = 0.0
    """Radians to the left of the route's direction."""
    dusk: bool = False
    size: tuple[int, int] = (320, 240)
    field_of_view: float = math.radians(80)


NOON = Pass()


class Shot(NamedTuple):
    time: float
    x: float
    y: float
    yaw: float
    image: Array


class World:
    """Upright walls. Each is a line of corners one panel apart, with one long picture."""

    _walls: Array
    _textures: Array

    def look(self, x: float, y: float, yaw: float, trip: Pass, near: float = 0) -> Array:
        """`near` says how far along a route the camera is, and seeds the noise."""
        width, height = trip.size
        focal = width / 2 / math.tan(trip.field_of_view / 2)
        leftward = (width / 2 - np.arange(width)) / focal
        depth, wall, position = self._cast(x, y, yaw, leftward, self._in_sight(near))
        slope = ((height / 2 - np.arange(height) - 0.5) / focal).astype(np.float32)[:, None]
        level = _CAMERA_HEIGHT + slope * depth.astype(np.float32)
        rows = self._textures.shape[1]
        # Only the panels in sight, since cv2.remap takes no wide images.
        first = int(position.min())
        atlas = np.vstack(self._textures[:, :, first : int(position.max()) + 2])  # type: ignore[call-overload]
        across = np.broadcast_to((position - first).astype(np.float32), level.shape)
        down = (1 - level / _WALL_HEIGHT).clip(0, 1) * (rows - 1) + (wall * rows)
        image = cv2.remap(atlas, across, down.astype(np.float32), cv2.INTER_LINEAR)
        image[level > _WALL_HEIGHT] = (70, 45, 40) if trip.dusk else (235, 205, 170)
        image[level < 0] = (95, 100, 105)
        return _light(image, trip, seed=round(abs(near) * 1000))

    def shot(self, time: float, x: float, y: float, yaw: float, trip: Pass = NOON) -> Shot:
        return Shot(time, x, y, yaw, self.look(x, y, yaw, trip, time))

    def _in_sight(self, near: float) -> slice:
        return slice(0, None)

    def _cast(
        self, x: float, y: float, yaw: float, leftward: Array, panels: slice
    ) -> tuple[Array, Array, Array]:
        """For each image column: the depth of the nearest wall, which wall, and where on it."""
        cos, sin = math.cos(yaw), math.sin(yaw)
        rays = np.stack([cos - leftward * sin, sin + leftward * cos], axis=1)[:, None, None]
        corners = self._walls[:, panels] - (x, y)
        starts, spans = corners[:, :-1], np.diff(corners, axis=1)
        crossing = _cross(rays, spans) + 1e-12
        depth, share = _cross(starts, spans) / crossing, _cross(starts, rays) / crossing
        depth[(depth <= 0) | (share < 0) | (share > 1)] = 1e3
        columns = np.arange(len(leftward))
        wall, panel = np.unravel_index(depth.reshape(len(columns), -1).argmin(1), depth.shape[1:])
        metres = (panels.start + panel + share[columns, wall, panel].clip(0, 1)) * _PANEL_METRES
        return depth[columns, wall, panel], wall, metres * _TEXELS_PER_METRE


class Route(World):
    """A winding passage. With `paint`, it has the same bends and other walls."""

    def __init__(self, length: float = 40.0, seed: int = 0, paint: int | None = None) -> None:
        self.length = length
        random = np.random.default_rng(seed)
        self._along = np.arange(-2, length + _SIGHT_METRES, _PANEL_METRES)
        phases = random.uniform(0, 2 * math.pi, 4)
        self._yaw = 0.6 * np.sin(self._along / 7 + phases[0]) + 0.3 * np.sin(
            self._along / 3 + phases[1]
        )
        forward = np.stack([np.cos(self._yaw), np.sin(self._yaw)], axis=1)
        self._centre = np.cumsum(forward, axis=0) * _PANEL_METRES
        left = forward[:, ::-1] * (-1, 1)
        self._walls = np.stack(
            [
                self._centre + side * left * (2.2 + 0.5 * np.sin(self._along / 2 + phase))[:, None]
                for side, phase in zip((1, -1), phases[2:], strict=True)
            ]
        )
        random = random if paint is None else np.random.default_rng([seed, paint])
        self._textures = np.stack(
            [np.hstack([_panel(random) for _ in self._along]) for _ in self._walls]
        )

    def pose(self, along: float, trip: Pass) -> tuple[float, float, float]:
        x, y, yaw = (np.interp(along, self._along, v) for v in (*self._centre.T, self._yaw))
        return (
            float(x - trip.sideways * math.sin(yaw)),
            float(y + trip.sideways * math.cos(yaw)),
            float(yaw + trip.heading),
        )

    def drive(self, trip: Pass) -> Iterator[Shot]:
        for time in np.arange(0, self.length / trip.speed, 1 / trip.rate):
            along = time * trip.speed
            yield Shot(float(time), *self.pose(along, trip), self.image(along, trip))

    def image(self, along: float, trip: Pass) -> Array:
        return self.look(*self.pose(along, trip), trip, along)

    def _in_sight(self, near: float) -> slice:
        first = max(int((near - self._along[0]) / _PANEL_METRES) - 3, 0)
        return slice(first, first + int(_SIGHT_METRES / _PANEL_METRES))


class Warehouse(World):
    """Aisles at y = 0, 5 and 10, from x = 0 to 16, with the same racks and different boxes."""

    AISLES = 0, 5, 10
    TOUR = (-2, 0), (18, 0), (18, 5), (-2, 5), (-2, 10), (18, 10)

    def __init__(self, seed: int = 0, restocked: Collection[int] = ()) -> None:
        walls, textures = [], []
        for y, side in itertools.product(self.AISLES, (0, 1)):
            walls.append([(x, y + 3 * side - 1.5) for x in range(17)])
            random = np.random.default_rng([seed, y, side, y in restocked])
            textures.append([_bay(random) for _ in range(8)])
        random = np.random.default_rng([seed, 99])
        plain: list[list[tuple[float, float]]] = [[(x, y - 3) for y in range(17)] for x in (-4, 20)]
        plain += [[(x + min(d, 4), y) for d in range(17)] for x in (-4, 16) for y in (-1.5, 11.5)]
        plain += [[(x, y + min(d, 2)) for d in range(17)] for x in (0, 16) for y in (1.5, 6.5)]
        textures += [[_panel(random) for _ in range(16)] for _ in plain]
        self._walls = np.array([*walls, *plain], float)
        self._textures = np.array([np.hstack(each) for each in textures])

    def drive(self, corners: Sequence[tuple[float, float]], trip: Pass) -> list[Shot]:
        """Straight legs, turning on the spot between them."""
        poses: list[Array] = []
        for start, end in itertools.pairwise(np.array(corners, float)):
            metres = math.dist(start, end)
            ahead = (end - start) / metres
            first = np.array(
                [*start + trip.sideways * ahead[::-1] * (-1, 1), math.atan2(*ahead[::-1])]
            )
            if poses:
                first[2] = poses[-1][2] + math.remainder(first[2] - poses[-1][2], math.tau)
                poses += list(np.linspace(poses[-1], first, 13, endpoint=False))
            poses += [
                first + d * np.r_[ahead, 0] for d in np.arange(0, metres, trip.speed / trip.rate)
            ]
        return [self.shot(i / trip.rate, x, y, yaw, trip) for i, (x, y, yaw) in enumerate(poses)]


def wheel_odometry(shots: Sequence[Shot], seed: int = 0) -> list[tuple[float, float, float]]:
    """From another origin, 3% long, and with a heading that wanders."""
    random, pose = np.random.default_rng(seed), rigid.planar(3, -7, 1)
    track = [rigid.to_planar(pose)]
    for before, after in itertools.pairwise(rigid.planar(*shot[1:4]) for shot in shots):
        x, y, yaw = rigid.to_planar(rigid.between(before, after))
        pose = pose @ rigid.planar(
            1.03 * x, 1.03 * y, yaw + math.hypot(x, y) * random.normal(0.005, 0.01)
        )
        track.append(rigid.to_planar(pose))
    return track


def _cross(first: Array, second: Array) -> Array:
    return np.asarray(first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0])


def _panel(random: np.random.Generator) -> Array:
    """A stretch of wall with blotchy paint and a few windows, signs and pipes."""
    width, height = (round(m * _TEXELS_PER_METRE) for m in (_PANEL_METRES, _WALL_HEIGHT))

    def colour() -> list[int]:
        return [int(c) for c in random.integers(50, 190) + random.integers(-35, 36, 3)]

    blotches = cv2.resize(random.normal(0, 9, (18, 6)), (width, height))
    panel: Array = (blotches[..., None] + colour()).clip(0, 255).astype(np.uint8)
    for shape in random.integers(0, 4, 5):
        (x, y), (x2, y2) = random.integers(0, (width, height), (2, 2)).tolist()
        if shape == 0:
            cv2.circle(panel, (x, y), 4 + x2 // 4, colour(), cv2.FILLED)
        elif shape == 1:
            cv2.line(panel, (x, y), (x2, y2), colour(), 3)
        else:
            cv2.rectangle(panel, (x, y), (x2, (y + y2) // 2), colour(), cv2.FILLED)
    return cv2.GaussianBlur(panel, (3, 3), 0)


def _bay(random: np.random.Generator) -> Array:
    """Two metres of rack, with boxes of chance sizes."""
    width, height = 2 * _TEXELS_PER_METRE, round(_WALL_HEIGHT * _TEXELS_PER_METRE)
    bay = np.full((height, width, 3), 50, np.uint8)
    for shelf in range(height - 4, 20, -height // 3):
        x = 7
        while x < width - 20:
            wide, high, tint = random.integers((16, 18, -35), (40, 41, 35)).tolist()
            if random.random() < 0.85:
                bay[shelf - high : shelf, x : min(x + wide, width - 2)] = np.add(
                    (90, 135, 175), tint
                )
                bay[shelf - high + 4 : shelf - high + 10, x + 4 : x + 12] = 225
            x += wide + 3
        bay[shelf : shelf + 4] = 25, 120, 235
    bay[:, :5] = 165, 95, 35
    return cv2.GaussianBlur(bay, (3, 3), 0)


def _light(image: Array, trip: Pass, seed: int) -> Array:
    if trip.dusk:
        curve = 255 * (np.arange(256)[:, None] / 255) ** 1.5 * (0.55, 0.65, 0.85)
        image = cv2.LUT(image, curve.astype(np.uint8)[None])
    noise = np.random.default_rng(seed).integers(0, 12 if trip.dusk else 4, image.shape, np.uint8)
    return cv2.add(image, noise)
