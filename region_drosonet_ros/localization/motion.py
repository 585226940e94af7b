"""How many spots the robot moves in a step of the filter: by habit, and by its odometry."""

import math

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.maps.route_graph import REACH

STEPS = np.arange(-REACH, REACH + 1)
_ANY_STEP = 1 / (1 + abs(STEPS).clip(1)) ** 2.5
_ANY_STEP /= _ANY_STEP.sum()
# How much of the next step follows the recent ones, and how fast those are learnt.
_HABIT, _LEARNING_RATE = 0.8, 0.3
_DRIFT = sum(share * np.eye(len(STEPS), k=k) for k, share in ((-1, 0.15), (0, 0.7), (1, 0.15)))
_STEP_AFTER_STEP = _HABIT * _DRIFT / np.sum(_DRIFT, axis=0) + (1 - _HABIT) * _ANY_STEP[:, None]
# Wheels slip, stick and are lifted, so habit keeps a say.
_TRUST_IN_WHEELS = 0.7
_LEAST_SPREAD, _SPREAD_PER_SPOT, _SCALE_MEMORY, _SPOTS_TO_LEARN_SCALE = 0.6, 0.15, 0.95, 4
_SLIP = 3


class Motion:
    def __init__(self, metres_per_spot: float) -> None:
        """With 0, the scale is learnt from the odometry as the robot is tracked."""
        self._recent = _ANY_STEP
        self._spots = _SPOTS_TO_LEARN_SCALE if metres_per_spot else 0.0
        self._metres = self._spots * metres_per_spot

    def spots_in(self, metres: float | None) -> float | None:
        """None where odometry cannot say, or says what no step can be, as after its reset."""
        if metres is None or self._spots < _SPOTS_TO_LEARN_SCALE / 2 or not self._metres:
            return None
        spots = metres * self._spots / self._metres
        return spots if abs(spots) <= REACH else None

    def chances(self, metres: float | None) -> Array:
        """Of each of STEPS."""
        habit: Array = _STEP_AFTER_STEP @ self._recent
        if (spots := self.spots_in(metres)) is None:
            return habit
        measured = np.exp(
            -0.5 * ((STEPS - spots) / (_LEAST_SPREAD + _SPREAD_PER_SPOT * abs(spots))) ** 2
        )
        return np.asarray(
            _TRUST_IN_WHEELS * measured / measured.sum() + (1 - _TRUST_IN_WHEELS) * habit
        )

    def learn(self, came_by: Array, certainty: float, metres: float | None) -> None:
        """`came_by` has the chances of each of STEPS having been the one just taken."""
        self._recent = self._recent + _LEARNING_RATE * certainty * (came_by - self._recent)
        spots = float(came_by @ STEPS)
        disagrees = self._metres and abs((metres or 0) * self._spots / self._metres - spots) > _SLIP
        if metres and not (disagrees and self.spots_in(0) is not None):
            # Signed by the travel along the route, so that a camera may face backwards.
            kept = 1 - (1 - _SCALE_MEMORY) * certainty
            self._spots = kept * self._spots + certainty * abs(spots)
            self._metres = kept * self._metres + certainty * math.copysign(1, spots) * metres
