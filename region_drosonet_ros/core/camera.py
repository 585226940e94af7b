"""A camera's lens, in the pixels of the view, and its place on the robot."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.view import VIEW_HEIGHT, VIEW_WIDTH

FORWARD = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
"""The optical frame of a level camera that looks ahead, in the robot's base frame."""
USUAL_FIELD_OF_VIEW = math.radians(75)
GRID_STEP = 8
_NUDGE = 1e-6
_NUDGES = np.vstack([np.zeros(3), _NUDGE * np.eye(3)])
_NEWTON_STEPS = 8


@dataclass(frozen=True)
class Lens:
    """Points are in the optical frame: x right, y down, z ahead."""

    focal: tuple[float, float]
    centre: tuple[float, float]
    distortion: tuple[float, ...] = ()
    """OpenCV's k1, k2, p1, p2, k3, k4, k5, k6; for a fisheye, its k1 to k4."""
    fisheye: bool = False

    @classmethod
    def of_image(
        cls, width: float, height: float, focal: tuple[float, float], centre: tuple[float, float]
    ) -> 'Lens':
        """From values in the pixels of the full image."""
        across, down = VIEW_WIDTH / width, VIEW_HEIGHT / height
        return cls(
            (focal[0] * across, focal[1] * down),
            ((centre[0] + 0.5) * across - 0.5, (centre[1] + 0.5) * down - 0.5),
        )

    @classmethod
    def pinhole(cls, width: int, height: int, field_of_view: float = USUAL_FIELD_OF_VIEW) -> 'Lens':
        focal = width / 2 / math.tan(field_of_view / 2)
        return cls.of_image(width, height, (focal, focal), ((width - 1) / 2, (height - 1) / 2))

    def zoomed(self, factor: float) -> 'Lens':
        return replace(self, focal=(self.focal[0] * factor, self.focal[1] * factor))

    @property
    def field_of_view(self) -> float:
        """From the left edge to the right, in radians."""
        left, right = self.rays(np.array([[x - 0.5, self.centre[1]] for x in (0, VIEW_WIDTH)]))
        return math.atan2(right[0], right[2]) - math.atan2(left[0], left[2])

    def project(self, points: Array) -> Array:
        """What lies behind the camera lands far outside the view."""
        pixels = np.empty((*points.shape[:-1], 2))
        pixels[..., 0], pixels[..., 1] = self.project_parts(
            points[..., 0], points[..., 1], points[..., 2]
        )
        return pixels

    def project_parts(self, x: Array, y: Array, z: Array) -> tuple[Array, Array]:
        """Columns and rows. NumPy is slow along an axis of two or three."""
        if self.fisheye:
            radius = np.hypot(x, y) + 1e-12
            angle = np.arctan2(radius, z)
            scale = angle * self._radial(np.minimum(angle**2, self._widest)) / radius
        else:
            scale = 1 / np.maximum(z, 1e-3)
        x, y = x * scale, y * scale
        if self.distortion and not self.fisheye:
            x, y = self._distorted(x, y)
        return x * self.focal[0] + self.centre[0], y * self.focal[1] + self.centre[1]

    def rays(self, pixels: Array) -> Array:
        """Of length 1."""
        plane = (pixels - self.centre) / self.focal
        radius = np.hypot(plane[..., :1], plane[..., 1:]) + 1e-12
        ahead = radius / np.tan(radius.clip(max=3)) if self.fisheye else np.ones_like(radius)
        rays = _unit(np.concatenate([plane, ahead], axis=-1))
        for _ in range(_NEWTON_STEPS if self.distortion else 0):
            nudged = self.project(rays[..., None, :] + _NUDGES)
            reached, across = nudged[..., 0, :], (nudged[..., 1:, :] - nudged[..., :1, :]) / _NUDGE
            slope = across.swapaxes(-1, -2)
            step = across @ np.linalg.solve(slope @ across, (pixels - reached)[..., None])
            rays = _unit(rays + step[..., 0].clip(-0.1, 0.1))
        return rays

    @cached_property
    def grid_rays(self) -> Array:
        """Through the middle of each square of GRID_STEP pixels: (rows, columns, 3)."""
        rows, columns = np.mgrid[0:VIEW_HEIGHT:GRID_STEP, 0:VIEW_WIDTH:GRID_STEP]
        return self.rays(np.stack([columns, rows], axis=-1) + (GRID_STEP - 1) / 2)

    def _distorted(self, x: Array, y: Array) -> tuple[Array, Array]:
        squared = np.minimum(x * x + y * y, self._widest)
        p1, p2 = self.distortion[2:4]
        shared = self._radial(squared) + 2 * (p1 * y + p2 * x)
        return x * shared + p2 * squared, y * shared + p1 * squared

    def _radial(self, squared: Array) -> Array:
        if self.fisheye:
            return _polynomial(self.distortion, squared)
        numerator = (*self.distortion[:2], *self.distortion[4:5])
        return np.asarray(
            _polynomial(numerator, squared) / _polynomial(self.distortion[5:], squared)
        )

    @cached_property
    def _widest(self) -> float:
        """The squared radius past which the polynomial would fold points back into the view."""
        radii = np.linspace(0, 6, 601)
        folds = np.diff(radii * self._radial(radii**2)) <= 0
        return float(radii[folds.argmax() if folds.any() else -1] ** 2)


@dataclass(frozen=True, eq=False)
class Camera:
    lens: Lens
    mount: Array
    """The optical frame in the robot's base frame, as a 4x4 matrix."""

    def move(self, motion: Array) -> Array:
        """What a motion of the base does to points in the optical frame, as a 3x4 matrix."""
        return rigid.between(motion @ self.mount, self.mount)[:3]


def in_view(pixels: Array, margin: float = 0) -> Array:
    across, down = (VIEW_WIDTH - 1) / 2, (VIEW_HEIGHT - 1) / 2
    inside = abs(pixels[..., 0] - across) <= across - margin
    return np.asarray(inside & (abs(pixels[..., 1] - down) <= down - margin))


def _polynomial(coefficients: tuple[float, ...], value: Array) -> Array:
    """1 + c1 v + c2 v^2 and so on."""
    total = np.zeros_like(value)
    for coefficient in reversed(coefficients):
        total = (total + coefficient) * value
    return total + 1


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.sqrt(np.square(vectors) @ np.ones((3, 1))))
