"""A hidden Markov model over the places, with one more state for being off the map."""

from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array

_REACH = 12
_STEPS = np.arange(-_REACH, _REACH + 1)
_ANY_MOTION = 1 / (1 + abs(_STEPS).clip(1)) ** 2.5
_ANY_MOTION /= _ANY_MOTION.sum()
# How much of the next step follows the recent ones, and how fast those are learnt.
_HABIT, _LEARNING_RATE = 0.8, 0.3
_SPEED_DRIFT = np.array([0.15, 0.7, 0.15])
# Chances, at each step, of leaving the map, of joining it and of being carried elsewhere on it.
_LEAVE, _JOIN, _JUMP = 0.002, 0.001, 0.001
_ON_MAP_AT_START = 0.2


class Belief(NamedTuple):
    places: Array
    off_map: float

    def updated(self, log_ratios: Array) -> 'Belief':
        places = self.places * np.exp(log_ratios)
        total = places.sum() + self.off_map
        return Belief(places / total, float(self.off_map / total))


class RouteModel:
    """Motion is a distribution over steps of -12 to 12 places, learnt as the robot goes."""

    def __init__(self, route: Array) -> None:
        """`route` numbers each place's route."""
        count = len(route)
        # Empty cells between the routes, so that no step crosses a join.
        self._cells = np.arange(count) + _REACH * (route + 1)
        self.unknown = Belief(np.full(count, _ON_MAP_AT_START / count), 1 - _ON_MAP_AT_START)
        self.any_motion = _ANY_MOTION

    def predict(self, belief: Belief, motion: Array) -> Belief:
        moved = np.convolve(self._padded(belief), _next_step(motion), 'same')[self._cells]
        arriving = _JUMP * (1 - belief.off_map) + _JOIN * belief.off_map
        places = (1 - _LEAVE - _JUMP) * moved + arriving / len(moved)
        return Belief(places, max(1 - float(places.sum()), 1e-9))

    def learn_motion(self, motion: Array, before: Belief, prior: Belief, after: Belief) -> Array:
        """Blend in the step that led to the best place, as far as that step is certain."""
        best = after.places.argmax()
        came_by = self._padded(before)[self._cells[best] - _STEPS] * _next_step(motion)
        total = came_by.sum() + 1e-30
        share = _LEARNING_RATE * min(total / prior.places[best], 1) * after.places[best]
        return np.asarray((1 - share) * motion + share * came_by / total)

    def reshaped(self, belief: Belief, model: Belief) -> Belief:
        """Within a step of `model`'s best place, share out `belief` as `model` does."""
        centre = self._cells[model.places.argmax()]
        window = slice(*np.searchsorted(self._cells, [centre - _REACH, centre + _REACH + 1]))
        places, shape = belief.places.copy(), model.places[window]
        places[window] = shape * (places[window].sum() / shape.sum())
        return Belief(places, belief.off_map)

    def _padded(self, belief: Belief) -> Array:
        cells = np.zeros(self._cells[-1] + _REACH + 1)
        cells[self._cells] = belief.places
        return cells


def _next_step(motion: Array) -> Array:
    recent = np.convolve(motion, _SPEED_DRIFT, 'same')
    return np.asarray(_HABIT * recent / recent.sum() + (1 - _HABIT) * _ANY_MOTION)
