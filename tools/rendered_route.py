"""A made-up route with true poses: textured walls along a winding passage, seen by a camera."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array

FIELD_OF_VIEW = math.radians(80)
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


class Shot(NamedTuple):
    time: float
    x: float
    y: float
    yaw: float
    image: Array


class Route:
    def __init__(self, length: float = 40.0, seed: int = 0) -> None:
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
        width, height = trip.size
        focal = width / 2 / math.tan(FIELD_OF_VIEW / 2)
        depth, wall, position = self._cast(along, trip, (width / 2 - np.arange(width)) / focal)
        slope = ((height / 2 - np.arange(height) - 0.5) / focal).astype(np.float32)[:, None]
        level = _CAMERA_HEIGHT + slope * depth.astype(np.float32)
        rows = self._textures.shape[1]
        # Only the panels in sight, since cv2.remap takes no wide images.
        first = int(position.min())
        atlas = np.vstack(self._textures[:, :, first : int(position.max()) + 2])
        across = np.broadcast_to((position - first).astype(np.float32), level.shape)
        down = (1 - level / _WALL_HEIGHT).clip(0, 1) * (rows - 1) + (wall * rows)
        image = cv2.remap(atlas, across, down.astype(np.float32), cv2.INTER_LINEAR)
        image[level > _WALL_HEIGHT] = (70, 45, 40) if trip.dusk else (235, 205, 170)
        image[level < 0] = (95, 100, 105)
        return _light(image, trip, seed=round(along * 1000))

    def _cast(self, along: float, trip: Pass, leftward: Array) -> tuple[Array, Array, Array]:
        """For each image column: the depth of the nearest wall, which wall, and where on it."""
        x, y, yaw = self.pose(along, trip)
        cos, sin = math.cos(yaw), math.sin(yaw)
        rays = np.stack([cos - leftward * sin, sin + leftward * cos], axis=1)[:, None, None]
        first = max(int((along - self._along[0]) / _PANEL_METRES) - 3, 0)
        corners = self._walls[:, first : first + int(_SIGHT_METRES / _PANEL_METRES)] - (x, y)
        starts, spans = corners[:, :-1], np.diff(corners, axis=1)
        crossing = _cross(rays, spans) + 1e-12
        depth, share = _cross(starts, spans) / crossing, _cross(starts, rays) / crossing
        depth[(depth <= 0) | (share < 0) | (share > 1)] = 1e3
        columns = np.arange(len(leftward))
        wall, panel = np.unravel_index(depth.reshape(len(columns), -1).argmin(1), depth.shape[1:])
        metres = (first + panel + share[columns, wall, panel].clip(0, 1)) * _PANEL_METRES
        return depth[columns, wall, panel], wall, metres * _TEXELS_PER_METRE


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


def _light(image: Array, trip: Pass, seed: int) -> Array:
    if trip.dusk:
        curve = 255 * (np.arange(256)[:, None] / 255) ** 1.5 * (0.55, 0.65, 0.85)
        image = cv2.LUT(image, curve.astype(np.uint8)[None])
    noise = np.random.default_rng(seed).integers(0, 12 if trip.dusk else 4, image.shape, np.uint8)
    return cv2.add(image, noise)
