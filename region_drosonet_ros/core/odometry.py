"""Odometry at an image's stamp. The node and the commands share this, so they answer the same."""

import math
from collections import deque

Odometry = tuple[float, float, float]
"""x, y and yaw."""

_KEPT, _LONGEST_GUESS, _LONGEST_GAP = 1000, 0.25, 1.0
# No robot moves this far between two samples, plus this much a second.
_JUMP_METRES, _FASTEST, _JUMP_RADIANS, _FASTEST_TURN = 0.5, 40.0, 0.5, 6.0


class OdometryLog:
    def __init__(self) -> None:
        self.restarts = 0
        """Counts the times that the odometry began anew, with another origin or clock."""
        self._samples: deque[tuple[float, Odometry]] = deque(maxlen=_KEPT)

    def add(self, stamp: float, pose: Odometry) -> None:
        if not math.isfinite(sum(pose)) or (self._samples and stamp == self._samples[-1][0]):
            return
        if self._samples and _is_jump(*self._samples[-1], stamp, pose):
            self._samples.clear()
            self.restarts += 1
        self._samples.append((stamp, pose))

    def at(self, stamp: float) -> Odometry | None:
        """Between two samples, or a little past the newest. None where it is not known."""
        later: tuple[float, Odometry] | None = None
        for time, pose in reversed(self._samples):
            if time == stamp:
                return pose
            if later and time < stamp:
                if stamp - later[0] > _LONGEST_GUESS or later[0] - time > _LONGEST_GAP:
                    return None
                return blend(pose, later[1], (stamp - time) / (later[0] - time))
            later = time, pose
        return None


def blend(start: Odometry, end: Odometry, share: float) -> Odometry:
    turn = math.remainder(end[2] - start[2], math.tau)
    x, y = (a + share * (b - a) for a, b in zip(start[:2], end[:2], strict=True))
    return x, y, start[2] + share * turn


def _is_jump(earlier: float, start: Odometry, later: float, end: Odometry) -> bool:
    seconds, turn = later - earlier, abs(math.remainder(end[2] - start[2], math.tau))
    too_far = math.dist(start[:2], end[:2]) > _JUMP_METRES + _FASTEST * seconds
    return seconds < 0 or too_far or turn > _JUMP_RADIANS + _FASTEST_TURN * seconds
