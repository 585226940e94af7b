"""Finding how the camera is turned against the taught one: searching while lost, then tracking."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.matching.matcher import MISS, Evidence
from region_drosonet_ros.matching.turns import STRAIGHT, Turn

# The dense check bridges the gaps between these. The likeliest come first.
_SWEEP = [
    Turn(left * sign, down * sign)
    for left, down in ((2, 0), (0, 1), (3, 0), (0, 2), (1, 0), (2, 1), (2, -1), (1, 2), (1, -2))
    for sign in (1, -1)
]
_TRIES_WHILE_LOST = 2
# Log likelihood ratios: a match that no turn need better, and one that no banner can make.
_GOOD_ENOUGH, _SURELY_A_SCENE = 10.0, 7.0
# In ranking: what being turned costs for each step, and the lead that takes over from another turn.
_COST_PER_STEP, _LEAD_IN_ONE_FRAME, _LEAD_OVER_FRAMES = 0.4, 1.0, 6.0
# For this long after a change, the former turn takes over again with a smaller lead.
_TRIAL_FRAMES, _LEAD_TO_GO_BACK = 8, 2.5
# With no later frame to put a choice right, straight ahead is given up less readily.
_GOOD_ENOUGH_ALONE, _LEAD_OF_ALL_TURNS = 7.0, 3.0
_DOUBT = 0.5

Matching = Callable[[Turn], Evidence]


class TurnSearch:
    """One frame is a noisy judge, so a turn that looks better is tried until that is clear."""

    def __init__(self) -> None:
        self.turn = self._former = STRAIGHT
        self._trial_ends = 0
        self._leads: dict[Turn, float] = {}
        self._sweep, self._frames = itertools.cycle([*_SWEEP, STRAIGHT]), 0

    def best(self, match: Matching, prior: Array, *, lost: bool, moving: bool) -> Evidence:
        """Try the held turn and a few others. `prior` is for each place."""
        known: dict[Turn, Evidence] = {}

        def once(turn: Turn) -> Evidence:
            return known.get(turn) or known.setdefault(turn, match(turn))

        held = self._held(once)
        if held.log_ratios.max() >= _GOOD_ENOUGH or not held.is_scene:
            self._leads = {}
            return held
        if lost:  # The belief may be wrong just because the turn is.
            prior = (1 - _DOUBT) * prior + _DOUBT * prior.mean()
        tried = {turn: once(turn) for turn in self._others(lost, moving)}
        to_beat, earlier = _merit(held, prior), self._leads if moving else {}
        leads = {
            turn: earlier.get(turn, 0) + _merit(tried[turn], prior) - to_beat for turn in tried
        }
        best = max(leads, key=leads.__getitem__)
        is_easy = not moving or (best == self._former and self._frames <= self._trial_ends)
        at_once = _LEAD_TO_GO_BACK if moving else _LEAD_IN_ONE_FRAME
        if leads[best] < (at_once if is_easy else _LEAD_OVER_FRAMES):
            self._leads = {best: leads[best]} if leads[best] > 0 else {}
            return held
        self._trial_ends = 0 if is_easy else self._frames + _TRIAL_FRAMES
        self._former, self.turn, self._leads = self.turn, best, {}
        return _discounted(tried[best])

    def told(self, match: Matching, turn: Turn) -> Evidence:
        """For a turn that is known, as from a verified pose."""
        self.turn, self._leads = turn, {}
        return self._held(match)

    def _held(self, match: Matching) -> Evidence:
        held = match(self.turn)
        if self.turn == STRAIGHT or held.log_ratios.max() >= _SURELY_A_SCENE:
            return held
        # Turned, a banner no longer looks fixed to the camera, and could pass for a scene.
        return held._replace(is_scene=held.is_scene and match(STRAIGHT).is_scene)

    def _others(self, lost: bool, moving: bool) -> list[Turn]:
        self._frames += 1
        neighbours = self.turn.neighbours()
        on_trial = [self._former] if self._frames <= self._trial_ends else []
        promising = list(dict.fromkeys([*on_trial, *self._leads])) if moving else []
        if not lost:
            return [turn for turn in promising if turn != self.turn] or [
                neighbours[self._frames % len(neighbours)]
            ]
        # A robot that turns as it searches soon leaves the held turn behind.
        back = [STRAIGHT] if moving and not promising and self._frames % 2 else []
        turns = (
            turn for turn in itertools.chain(promising, back, self._sweep) if turn != self.turn
        )
        return list(itertools.islice(turns, _TRIES_WHILE_LOST))


def best_of_all_turns(
    match: Matching, prior: Array, widened: Callable[[Evidence], Evidence]
) -> Evidence:
    chosen = straight = match(STRAIGHT)
    if not straight.is_scene:
        return straight
    if straight.log_ratios.max() < _GOOD_ENOUGH_ALONE:
        best = max(map(match, _SWEEP), key=lambda evidence: _merit(evidence, prior))
        if _merit(best, prior) > _merit(straight, prior) + _LEAD_OF_ALL_TURNS:
            chosen = best
    if chosen.log_ratios.max() < _GOOD_ENOUGH:
        chosen = widened(chosen)
    return straight if chosen is straight else _discounted(chosen)


def _merit(evidence: Evidence, prior: Array) -> float:
    return math.log(prior @ np.exp(evidence.ranking)) - _COST_PER_STEP * evidence.turn.size


def _discounted(evidence: Evidence) -> Evidence:
    """The best of several tries proves less than one try does."""
    return evidence._replace(
        log_ratios=np.maximum(evidence.log_ratios - math.log(len(_SWEEP)) / 2, MISS)
    )
