"""A hidden Markov model over the places, with one more state for being off the map."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.maps.route_graph import RouteGraph

_REACH = 12
_STEPS = np.arange(-_REACH, _REACH + 1)
_ANY_MOTION = 1 / (1 + abs(_STEPS).clip(1)) ** 2.5
_ANY_MOTION /= _ANY_MOTION.sum()
# How much of the next step follows the recent ones, and how fast those are learnt.
_HABIT, _LEARNING_RATE = 0.8, 0.3
_DRIFT = sum(share * np.eye(len(_STEPS), k=k) for k, share in ((-1, 0.15), (0, 0.7), (1, 0.15)))
_STEP_AFTER_STEP = _HABIT * _DRIFT / np.sum(_DRIFT, axis=0) + (1 - _HABIT) * _ANY_MOTION[:, None]
# Chances, at each step, of leaving the map, of joining it and of being carried elsewhere on it.
_LEAVE, _JOIN, _JUMP = 0.002, 0.001, 0.001
_ON_MAP_AT_START, _ON_MAP_WHEN_LOST = 0.2, 0.002


class Belief(NamedTuple):
    places: Array
    off_map: float

    def updated(self, log_ratios: Array) -> 'Belief':
        places = self.places * np.exp(log_ratios)
        total = places.sum() + self.off_map
        return Belief(places / total, float(self.off_map / total))


class RouteModel:
    """Motion is a distribution over steps of -12 to 12 places, learnt as the robot goes."""

    def __init__(self, graph: RouteGraph) -> None:
        self._graph = graph
        self.unknown, self.doubtful = (
            Belief(np.full(len(graph), on_map / len(graph)), 1 - on_map)
            for on_map in (_ON_MAP_AT_START, _ON_MAP_WHEN_LOST)
        )
        self.any_motion = _ANY_MOTION

    def predict(self, beliefs: Sequence[Belief], motion: Array) -> list[Belief]:
        """No step crosses a join: what runs over the end of a route is off the map."""
        before = np.array([belief.places for belief in beliefs])
        moved = self._graph.step(before, (1 - _LEAVE - _JUMP) * _next_step(motion))
        predicted = []
        for belief, places in zip(beliefs, moved, strict=True):
            places += (_JUMP * (1 - belief.off_map) + _JOIN * belief.off_map) / len(places)
            predicted.append(Belief(places, max(1 - float(places.sum()), 1e-9)))
        return predicted

    def learn_motion(self, motion: Array, before: Belief, prior: Belief, after: Belief) -> Array:
        """Blend in the step that led to the best place, as far as that step is certain."""
        best = int(after.places.argmax())
        origins, offsets = self._graph.along(best, _REACH)
        came_from = np.zeros(len(_STEPS))
        came_from[offsets + _REACH] = before.places[origins]
        came_by = came_from[::-1] * _next_step(motion)
        total = came_by.sum() + 1e-30
        share = _LEARNING_RATE * min(total / prior.places[best], 1) * after.places[best]
        return np.asarray((1 - share) * motion + share / total * came_by)

    def reshaped(self, belief: Belief, model: Belief) -> Belief:
        """Within a step of `model`'s best place, share out `belief` as `model` does."""
        window, _ = self._graph.along(int(model.places.argmax()), _REACH)
        places, shape = belief.places.copy(), model.places[window]
        places[window] = shape * (places[window].sum() / shape.sum())
        return Belief(places, belief.off_map)


def _next_step(motion: Array) -> Array:
    return np.asarray(_STEP_AFTER_STEP @ motion)
