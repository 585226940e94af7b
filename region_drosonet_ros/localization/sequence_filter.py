"""The sequence filter: where the robot is, and whether to believe it.

It steps when the view has changed, not when a frame arrives or time passes, so neither the frame
rate nor the robot's speed matters. It keeps two beliefs. The locator takes all the evidence, and
names the place. The sceptic takes only what earlier frames have not said already, and gives the
confidence: a lookalike stays one for many frames, but only the true route keeps bringing up the
next place.
"""

from typing import NamedTuple

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.localization.markov import Belief, RouteModel

# The share of code bits that differ between unrelated views. Half of that makes a step.
_UNRELATED = 0.35
_RECENT_STEPS = 32
# The weight of the sceptic's evidence, below 1 since frames in a row share their errors.
_TRUST = 0.5
_LOCATOR_WEIGHT, _LOCATOR_BIAS = 0.75, 1.0
# How much of a place's earlier evidence is taken off its next, and how slowly that is forgotten.
_REPEAT_DISCOUNT, _MEMORY = 0.88, 0.97
# A frame may match this much worse than the recent ones before that itself counts against.
_USUAL_DIP, _USUAL_MEMORY = 9.0, 0.7
_EXPECTED_PLACES, _EXPECTED_FROM = 8, 0.02


class Estimate(NamedTuple):
    locator: Belief
    sceptic: Belief


class _Step(NamedTuple):
    """What holds from one change of view to the next."""

    prior: Estimate
    weight: float | None
    """None in the first step, whose evidence is all new."""
    already_said: Array
    least_off_map: float
    usual_match: float


class SequenceFilter:
    def __init__(self, route: Array) -> None:
        self._model = RouteModel(route)
        self.reset()

    def reset(self) -> None:
        unknown = Estimate(self._model.unknown, self._model.unknown)
        self._said = np.zeros(len(unknown.locator.places))
        self._step = _Step(unknown, None, self._said, 0, 0)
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
            least_off_map = self._at_step.sceptic.off_map if nearest.item() < unrelated / 2 else 0
            already_said = _REPEAT_DISCOUNT * self._said
            weight = min(change, 1)
            self._step = _Step(self._next, weight, already_said, least_off_map, self._usual_match)
            packed = np.concatenate([packed, self._recent_codes[: _RECENT_STEPS - 1]])
        self._estimate = self._weigh(log_ratios)
        self._said = np.maximum(_MEMORY * self._said, log_ratios)
        self._usual_match += (1 - _USUAL_MEMORY) * (log_ratios.max() - self._usual_match)
        self._recent_codes = packed
        self._prepare_next_step()
        return self._estimate

    def _prepare_next_step(self) -> None:
        if self._step.weight is not None:
            before, prior = self._at_step.locator, self._step.prior.locator
            after = self._estimate.locator
            self._motion = self._model.learn_motion(self._motion, before, prior, after)
        self._at_step = self._estimate
        self._next = Estimate(*self._model.predict(self._at_step, self._motion))
        places = self._next.locator.places
        likely = np.flatnonzero(places > _EXPECTED_FROM)
        self._expected = likely[np.argsort(-places[likely])[:_EXPECTED_PLACES]]

    def _weigh(self, log_ratios: Array) -> Estimate:
        prior, weight, already_said, least_off_map, usual_match = self._step
        if weight is None:
            belief = prior.sceptic.updated(log_ratios)
            return Estimate(belief, belief)
        locator = prior.locator.updated(weight * _LOCATOR_WEIGHT * (log_ratios + _LOCATOR_BIAS))
        # Evidence against counts half, since someone in the way looks the same as being lost.
        news = np.maximum(log_ratios - already_said, np.minimum(log_ratios / 2, 0))
        news *= weight * _TRUST
        if usual_match > _USUAL_DIP:
            news -= np.maximum(usual_match - _USUAL_DIP - np.maximum(log_ratios, 0), 0)
        sceptic = prior.sceptic.updated(news)
        if sceptic.off_map < least_off_map:
            # A view seen a moment ago may move the belief, but not strengthen it.
            places = sceptic.places * (1 - least_off_map) / (1 - sceptic.off_map)
            sceptic = Belief(places, least_off_map)
        if sceptic.off_map > 0.5:
            # Being lost must not outweigh a frame that leaves no doubt by itself.
            alone = self._model.doubtful.updated(log_ratios)
            sceptic = alone if alone.off_map < 0.1 else sceptic
        # The sceptic judges whether the track is real; the locator knows better where on it.
        return Estimate(locator, self._model.reshaped(sceptic, locator))
