"""The sequence filter: where the robot is, and whether to believe it.

It steps when the view has changed, not when a frame arrives or time passes, so neither the frame
rate nor the robot's speed matters. It keeps two beliefs. `for_place` takes all the evidence, and
names the place. `for_confidence` takes only what earlier frames have not shown already: a
lookalike stays one for many frames, but only the true route keeps bringing up the next place.
"""

from typing import NamedTuple

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.localization.markov import Belief, RouteModel
from region_drosonet_ros.maps.route_graph import RouteGraph

# The share of code bits that differ between unrelated views. Half of that makes a step.
_UNRELATED = 0.35
_RECENT_STEPS = 32
# The weight of the evidence for the confidence, below 1 since frames in a row share their errors.
_TRUST = 0.5
_PLACE_WEIGHT, _PLACE_BIAS = 0.75, 1.0
# How much of a place's earlier evidence is taken off its next, and how slowly that is forgotten.
_REPEAT_DISCOUNT, _MEMORY = 0.88, 0.97
# A frame may match this much worse than the recent ones before that itself counts against.
_USUAL_DIP, _USUAL_MEMORY = 9.0, 0.7
_EXPECTED_PLACES, _EXPECTED_FROM = 8, 0.02


class Estimate(NamedTuple):
    for_place: Belief
    for_confidence: Belief


class _Step(NamedTuple):
    """What holds from one change of view to the next."""

    prior: Estimate
    weight: float | None
    """None in the first step, whose evidence is all new."""
    counted_before: Array
    least_off_map: float
    usual_match: float


class SequenceFilter:
    def __init__(self, graph: RouteGraph) -> None:
        self._model = RouteModel(graph)
        self.reset()

    def reset(self) -> None:
        unknown = Estimate(self._model.unknown, self._model.unknown)
        self._counted = np.zeros(len(unknown.for_place.places))
        self._step = _Step(unknown, None, self._counted, 0, 0)
        self._usual_match = 0.0
        self._estimate = self._at_step = unknown
        self._motion = self._model.any_motion
        self._next = unknown
        self._expected = np.empty(0, int)
        self._recent_codes: Array = np.empty(0, np.uint8)

    def expected_places(self) -> Array:
        """Where the robot probably is next. These deserve the dense check, whatever their vote."""
        return self._expected

    def update(self, log_ratios: Array, codes: Array) -> Estimate:
        packed = np.packbits(codes)[None]
        if len(self._recent_codes):
            unrelated = codes.size * _UNRELATED
            change = cv2.norm(packed, self._recent_codes[:1], cv2.NORM_HAMMING) / unrelated
            if change < 0.5:
                # Too like the step's first frame to add to it, so it stands in for it.
                self._estimate = self._weigh(log_ratios)
                return self._estimate
            nearest, _ = cv2.batchDistance(
                packed, self._recent_codes, -1, normType=cv2.NORM_HAMMING, K=1
            )
            least_off_map = (
                self._at_step.for_confidence.off_map if nearest.item() < unrelated / 2 else 0
            )
            counted_before = _REPEAT_DISCOUNT * self._counted
            weight = min(change, 1)
            self._step = _Step(self._next, weight, counted_before, least_off_map, self._usual_match)
            packed = np.concatenate([packed, self._recent_codes[: _RECENT_STEPS - 1]])
        self._estimate = self._weigh(log_ratios)
        self._counted = np.maximum(_MEMORY * self._counted, log_ratios)
        self._usual_match += (1 - _USUAL_MEMORY) * (log_ratios.max() - self._usual_match)
        self._recent_codes = packed
        self._prepare_next_step()
        return self._estimate

    def _prepare_next_step(self) -> None:
        if self._step.weight is not None:
            before, prior = self._at_step.for_place, self._step.prior.for_place
            after = self._estimate.for_place
            self._motion = self._model.learn_motion(self._motion, before, prior, after)
        self._at_step = self._estimate
        self._next = Estimate(*self._model.predict(self._at_step, self._motion))
        places = self._next.for_place.places
        likely = np.flatnonzero(places > _EXPECTED_FROM)
        self._expected = likely[np.argsort(-places[likely])[:_EXPECTED_PLACES]]

    def _weigh(self, log_ratios: Array) -> Estimate:
        prior, weight, counted_before, least_off_map, usual_match = self._step
        if weight is None:
            belief = prior.for_confidence.updated(log_ratios)
            return Estimate(belief, belief)
        for_place = prior.for_place.updated(weight * _PLACE_WEIGHT * (log_ratios + _PLACE_BIAS))
        # Evidence against counts half, since someone in the way looks the same as being lost.
        news = np.maximum(log_ratios - counted_before, np.minimum(log_ratios / 2, 0))
        news *= weight * _TRUST
        if usual_match > _USUAL_DIP:
            news -= np.maximum(usual_match - _USUAL_DIP - np.maximum(log_ratios, 0), 0)
        for_confidence = prior.for_confidence.updated(news)
        if for_confidence.off_map < least_off_map:
            # A view seen a moment ago may move the belief, but not strengthen it.
            places = for_confidence.places * (1 - least_off_map) / (1 - for_confidence.off_map)
            for_confidence = Belief(places, least_off_map)
        if for_confidence.off_map > 0.5:
            # Being lost must not outweigh a frame that leaves no doubt by itself.
            alone = self._model.doubtful.updated(log_ratios)
            for_confidence = alone if alone.off_map < 0.1 else for_confidence
        # One belief judges whether the track is real; the other knows better where on it.
        return Estimate(for_place, self._model.reshaped(for_confidence, for_place))
