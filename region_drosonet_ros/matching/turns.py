"""Turning a view back, as if its camera had pointed the way that it was taught."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.camera import Lens, in_view
from region_drosonet_ros.core.view import VIEW_HEIGHT, VIEW_WIDTH
from region_drosonet_ros.matching.settings import Grid

_YAW_STEP, _PITCH_STEP = math.radians(10), math.radians(5)
_YAW_STEPS, _PITCH_STEPS = 3, 2
_LEAST_INSIDE = 0.6


class Turn(NamedTuple):
    """Of the camera, in steps of 10 degrees to the left and 5 degrees down."""

    left: int = 0
    down: int = 0

    @classmethod
    def nearest(cls, yaw: float, pitch: float) -> 'Turn':
        left, down = round(yaw / _YAW_STEP), round(pitch / _PITCH_STEP)
        return cls(
            max(-_YAW_STEPS, min(left, _YAW_STEPS)), max(-_PITCH_STEPS, min(down, _PITCH_STEPS))
        )

    @property
    def yaw(self) -> float:
        return self.left * _YAW_STEP

    @property
    def pitch(self) -> float:
        return self.down * _PITCH_STEP

    @property
    def size(self) -> float:
        return math.hypot(*self)

    def neighbours(self) -> list['Turn']:
        moves = (_YAW_STEP, 0), (0, _PITCH_STEP), (-_YAW_STEP, 0), (0, -_PITCH_STEP)
        turns = (Turn.nearest(self.yaw + yaw, self.pitch + pitch) for yaw, pitch in moves)
        return [turn for turn in turns if turn != self]


STRAIGHT = Turn()


@cache
def rotation(turn: Turn) -> Array:
    """From the taught camera's optical frame to the turned one's."""
    return np.asarray(cv2.Rodrigues(np.array([turn.pitch, turn.yaw, 0.0]))[0])


class Turner:
    """Undoes one turn, and knows which parts of the result the camera really saw."""

    def __init__(self, lens: Lens, turn: Turn) -> None:
        pixels = lens.project(lens.grid_rays @ rotation(turn).T).astype(np.float32)
        self._inside = in_view(pixels).astype(np.float32)
        warp = cv2.resize(pixels, (VIEW_WIDTH, VIEW_HEIGHT))
        self._maps = cv2.convertMaps(warp[..., 0], warp[..., 1], cv2.CV_16SC2)
        self._is_straight = turn == STRAIGHT

    def __call__(self, view: Array) -> Array:
        if self._is_straight:
            return view
        return cv2.remap(view, *self._maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def seen(self, grid: Grid) -> Array:
        """For each cell, row by row."""
        shares = cv2.resize(self._inside, grid[::-1], interpolation=cv2.INTER_AREA)
        return np.asarray(shares.ravel() >= _LEAST_INSIDE)
