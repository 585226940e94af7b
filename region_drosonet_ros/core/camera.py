"""A camera's lens, in the pixels of the view, and its place on the robot."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from region_drosonet_ros.arrays import Array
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
        if self.fisheye:
            radius = np.hypot(points[..., :1], points[..., 1:2]) + 1e-12
            angle = np.arctan2(radius, points[..., 2:])
            squared = np.minimum(angle**2, self._widest)
            plane = points[..., :2] * (angle * _polynomial(self.distortion, squared) / radius)
        else:
            plane = points[..., :2] / np.maximum(points[..., 2:], 1e-3)
            plane = self._distorted(plane) if self.distortion else plane
        return np.asarray(plane * self.focal + self.centre)

    def linearised(self, points: Array) -> tuple[Array, Array]:
        """The pixels, and their derivatives by the points: (..., 2) and (..., 2, 3)."""
        pixels = self.project(points[..., None, :] + _NUDGES)
        return pixels[..., 0, :], (pixels[..., 1:, :] - pixels[..., :1, :]).swapaxes(
            -1, -2
        ) / _NUDGE

    def rays(self, pixels: Array) -> Array:
        """Of length 1."""
        plane = (pixels - self.centre) / self.focal
        radius = np.hypot(plane[..., :1], plane[..., 1:]) + 1e-12
        ahead = radius / np.tan(radius.clip(max=3)) if self.fisheye else np.ones_like(radius)
        rays = _unit(np.concatenate([plane, ahead], axis=-1))
        for _ in range(_NEWTON_STEPS if self.distortion else 0):
            reached, slope = self.linearised(rays)
            across = slope.swapaxes(-1, -2)
            step = across @ np.linalg.solve(slope @ across, (pixels - reached)[..., None])
            rays = _unit(rays + step[..., 0].clip(-0.1, 0.1))
        return rays

    @cached_property
    def grid_rays(self) -> Array:
        """Through the middle of each square of GRID_STEP pixels: (rows, columns, 3)."""
        rows, columns = np.mgrid[0:VIEW_HEIGHT:GRID_STEP, 0:VIEW_WIDTH:GRID_STEP]
        return self.rays(np.stack([columns, rows], axis=-1) + (GRID_STEP - 1) / 2)

    def _distorted(self, plane: Array) -> Array:
        x, y = plane[..., 0], plane[..., 1]
        squared = np.minimum(x * x + y * y, self._widest)
        p1, p2 = self.distortion[2:4]
        shared = self._radial(squared) + 2 * (p1 * y + p2 * x)
        return np.stack([x * shared + p2 * squared, y * shared + p1 * squared], axis=-1)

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


def in_view(pixels: Array, margin: float = 0) -> Array:
    x, y = pixels[..., 0], pixels[..., 1]
    inside = (x >= margin) & (x <= VIEW_WIDTH - 1 - margin)
    return np.asarray(inside & (y >= margin) & (y <= VIEW_HEIGHT - 1 - margin))


def _polynomial(coefficients: tuple[float, ...], value: Array) -> Array:
    """1 + c1 v + c2 v^2 and so on."""
    total = np.zeros_like(value)
    for coefficient in reversed(coefficients):
        total = (total + coefficient) * value
    return total + 1


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
