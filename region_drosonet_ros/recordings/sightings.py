"""When a recording's frames were taken, and a sparse look at them that poses are checked by."""

import itertools
import math
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import poses
from region_drosonet_ros.core.variety import set_variety
from region_drosonet_ros.core.view import VIEW_WIDTH, Glimpse
from region_drosonet_ros.errors import FrameError
from region_drosonet_ros.recordings.frame import Frame

_LOOK_PERIOD, _SMALL = 0.29, (64, 48)
# What lies ahead is far, so it slides by the turn alone.
_MIDDLE = np.s_[:, VIEW_WIDTH // 4 : -VIEW_WIDTH // 4]
_OTHER_VIEW, _MOST_COMPARED = 0.25, 12
_LEAST_COMPARED, _LEAST_TURN, _CLEARLY_OFF, _LONGEST_HIDDEN_LAG = 20, 0.01, 0.3, 10.0


class Sightings:
    def __init__(self, frames: Iterable[Frame]) -> None:
        rows: list[tuple[float, ...]] = []
        self._looks: list[tuple[int, Glimpse, Array]] = []
        looked_at = -math.inf
        for frame in frames:
            if abs(frame.recorded_at - looked_at) >= _LOOK_PERIOD:
                looked_at = frame.recorded_at
                self._look(len(rows), frame)
            stamp = math.nan if frame.stamp is None else frame.stamp
            rows.append((frame.index, stamp, frame.recorded_at, frame.elapsed))
        index, self.stamps, self.logged, self.elapsed = np.array(rows).reshape(-1, 4).T
        self.index = index.astype(int)
        self.looked = np.array([row for row, _, _ in self._looks], int)
        """The rows of the frames that were looked at."""
        set_variety([glimpse for _, glimpse, _ in self._looks])

    def view_moves(self, looks: Array) -> bool:
        """Early, halfway and late views all differ: a passer-by or a door does not do that."""
        if len(looks) < 3:
            return False
        parts = np.array_split(looks, 5)[::2] if len(looks) >= 5 else looks[[0, 1, -1], None]
        views = [
            [self._looks[look][1] for look in part[:: -(-len(part) // _MOST_COMPARED)]]
            for part in parts
        ]
        return all(
            later.change_from(earlier) > _OTHER_VIEW
            for first, second in itertools.combinations(views, 2)
            for earlier, later in itertools.product(first, second)
        )

    def turning_misfit(self, frame_poses: Array) -> float:
        """The share of the views' sliding that the turns of these poses do not explain."""
        return _misfit(self._slides, self._turns(frame_poses))

    def hidden_lag(self, frame_poses: Array) -> float:
        """Seconds by which the views clearly follow the turns, though no time says so; else 0."""
        turns, count = self._turns(frame_poses), len(self._slides)
        if (own := _misfit(self._slides, turns)) < _CLEARLY_OFF or count < _LEAST_COMPARED:
            return 0.0
        period = float(np.median(np.diff(self.logged[self.looked])))
        reach = min(int(_LONGEST_HIDDEN_LAG / max(period, _LOOK_PERIOD)), count // 3)
        padded = np.pad(turns, reach, constant_values=np.nan)
        misfit, shift = min(
            (_misfit(self._slides, padded[reach - shift :][:count]), shift)
            for shift in range(-reach, reach + 1)
        )
        return shift * period if misfit < min(own / 2, _CLEARLY_OFF) and abs(shift) > 1 else 0.0

    @cached_property
    def _slides(self) -> Array:
        window = cv2.createHanningWindow(_SMALL, cv2.CV_32F)
        smalls = ((small - np.float32(small.mean())) * window for _, _, small in self._looks)
        return np.array([cv2.phaseCorrelate(*pair)[0][0] for pair in itertools.pairwise(smalls)])

    def _turns(self, frame_poses: Array) -> Array:
        turns = np.diff(poses.yaw(frame_poses[self.looked]))
        return np.asarray((turns + math.pi) % math.tau - math.pi)

    def _look(self, row: int, frame: Frame) -> None:
        with suppress(FrameError):
            view = frame.decode().view
            if not (glimpse := Glimpse(view)).blank:
                small = cv2.resize(view[_MIDDLE], _SMALL, interpolation=cv2.INTER_AREA)
                self._looks.append((row, glimpse, small))


def _misfit(slides: Array, turns: Array) -> float:
    """By rank, since a slide that was misjudged can be of any size. A left turn slides right."""
    slides, turns = slides[~np.isnan(turns)], turns[~np.isnan(turns)]
    if len(turns) < _LEAST_COMPARED or np.ptp(turns) < _LEAST_TURN:
        return 1.0
    ranks = [values.argsort().argsort() for values in (slides, turns)]
    return 1 - max(float(np.corrcoef(*ranks)[0, 1]), 0) ** 2
