"""The sequence filter: a hidden Markov model over the spots, with one state for off the map.

It steps when the view has changed, not when a frame arrives, so neither the frame rate nor the
speed matters. Until then each frame stands in for the one before, and adds nothing.

It runs twice over. `sharp` takes all the evidence, and names the place. `wary` gives the
confidence. A lookalike stays one for many frames, while only the true route keeps bringing up the
next place, so a track is credited only with what its spot had not shown already. Each step costs it
a toll, which a track that stays put under a changing view cannot pay.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.view import Glimpse
from region_drosonet_ros.localization.motion import STEPS, Motion
from region_drosonet_ros.maps.route_graph import REACH, RouteGraph

_EXPECTED_SPOTS, _EXPECTED_FROM = 8, 0.02
# The change of view that makes a step, and the share of a belief that crosses to another pass.
_STEP_CHANGE, _CROSSING = 0.05, 0.05
# For `sharp`: the chance of a new track, and the weight of its first frame.
_SHARP_JOIN, _FIRST_SIGHT = 0.0005, 0.7
# Log likelihood ratios: the most that a spot is remembered for, and the least that shows a place.
_MOST_SHOWN, _SHOWS_ITS_PLACE = 14, 1.0
_STANDING_SECONDS, _LOST, _FAIR_ODDS = 1.0, 0.9, 9
_LONGEST_UNSEEN_STEP = REACH / 3


@dataclass(frozen=True)
class Tuning:
    """`python -m benchmarks.trust --ablation` shows what each buys."""

    full_change: float = 0.45
    """A step is as long as the view's change, and from this change on a whole one."""
    on_map_at_start: float = 0.04
    leave: float = 0.0004
    """The chance of leaving the map, or of being carried off, in a step."""
    leave_abruptly: float = 0.05
    """The same, when the new view has nothing in common with the last."""
    join: float = 1e-5
    """The chance of turning up anywhere on the map."""
    sharpness: float = 0.45
    """The weight of a step's ranking, below 1 since frames in a row share their errors."""
    tie: float = 0.55
    """A lead this small does not tell two spots apart, however often it is seen."""
    gain: float = 0.9
    most_gain: float = 6.0
    """The weight of what a spot newly shows, and the most that one step can add."""
    loss: float = 0.075
    """The weight of what it no longer shows."""
    against: float = 0.17
    """The weight of evidence against it. Someone in the way looks the same as being lost."""
    insistence: float = 0.5
    """The weight, for this frame only, of its not showing the place."""
    toll: float = 0.37
    memory: float = 0.985
    memory_out_of_sight: float = 0.85
    """The share of what a spot has shown that is remembered a step later."""
    reshape: bool = True
    habituation: float = 0.0
    """How fast a spot's usual ranking is learnt and taken off. In a bare vote, some always win."""


TUNED, TUNED_FOR_VOTES = Tuning(), Tuning(habituation=0.1)


class Belief(NamedTuple):
    """For each spot. What is missing from a sum of 1 is off the map."""

    sharp: Array
    wary: Array


class _Step(NamedTuple):
    """What holds from one change of view to the next."""

    moved: Belief
    fresh: float
    """The chance that a new track starts."""
    length: float
    shown: Array
    """What each spot had shown before."""
    motion: Array


class SequenceFilter:
    def __init__(self, graph: RouteGraph, metres_per_spot: float, tuning: Tuning = TUNED) -> None:
        self._graph, self._tuning, self._motion = graph, tuning, Motion(metres_per_spot)
        nothing = np.zeros(graph.spots)
        self._belief, self._shown = Belief(nothing, nothing), nothing
        self._step = _Step(self._belief, tuning.on_map_at_start, 1, nothing, np.zeros(len(STEPS)))
        self._log_ratios = self._usual = nothing
        self._next: _Step | None = None
        self._glimpse: Glimpse | None = None
        self._stepped_at = self._stamp = 0.0
        self._metres: float | None = None
        self.step_length = 0.0
        """Of the step that the latest `update` took, if it took one."""

    def predict(self, glimpse: Glimpse, stamp: float, metres: float | None) -> None:
        """`metres` is the odometry since the last frame. Only `update` commits to a step."""
        self._stamp, self._metres = stamp, None if metres is None else (self._metres or 0) + metres
        if self._glimpse and abs(self._motion.spots_in(self._metres) or 0) > _LONGEST_UNSEEN_STEP:
            self._step = self._stepped(0)
            self._belief, self._metres = self._step.moved, 0.0
        change = glimpse.change_from(self._glimpse) if self._glimpse else 0
        self._next = self._stepped(change) if change >= _STEP_CHANGE else None
        if stamp - self._stepped_at > _STANDING_SECONDS and self._belief.wary.sum() < _LOST:
            # A lost robot that has come to rest is no worse off than one just switched on.
            self._step = self._step._replace(fresh=self._tuning.on_map_at_start)

    def prior(self) -> Array:
        """For each spot, before this frame's evidence."""
        step = self._next or self._step
        return np.asarray(step.moved.sharp + max(step.fresh, _SHARP_JOIN) / self._graph.spots)

    def expected_spots(self) -> Array:
        """These deserve the dense check, whatever their vote. The likeliest comes first."""
        spots = (self._next or self._step).moved.sharp
        likely = (spots > _EXPECTED_FROM).nonzero()[0]
        return np.asarray(likely[(-spots[likely]).argsort()[:_EXPECTED_SPOTS]])

    def update(
        self, glimpse: Glimpse, log_ratios: Array, ranking: Array, entry_costs: Array | float = 0.0
    ) -> Belief:
        """`entry_costs` are log odds against the confidence of a track that starts now."""
        step, tuning = self._next or self._step, self._tuning
        if tuning.habituation:
            ranking = ranking - self._usual
            self._usual = self._usual + bool(self._next) * tuning.habituation * ranking
        for_tracks = step.length * tuning.sharpness * ranking
        sharp = _weighed(
            step.moved.sharp, for_tracks, max(step.fresh, _SHARP_JOIN), _FIRST_SIGHT * ranking
        )
        proof = np.minimum(log_ratios, max(log_ratios.max() - tuning.tie, tuning.tie))
        shown = np.minimum(np.maximum(proof, 0), _MOST_SHOWN)
        news = shown - step.shown
        credit = np.minimum(
            np.maximum(tuning.gain * news, tuning.loss * news),
            tuning.most_gain * math.sqrt(step.length),
        )
        credit += step.length * (tuning.against * np.minimum(proof, 0) - tuning.toll)
        wary = _weighed(step.moved.wary, credit, step.fresh, proof - entry_costs)
        if tuning.reshape:
            self._reshape(wary, sharp)
        kept = np.where(
            proof > 0, tuning.memory**step.length, tuning.memory_out_of_sight**step.length
        )
        self._commit(glimpse, sharp)
        self._log_ratios = log_ratios
        self._belief, self._shown = Belief(sharp, wary), np.maximum(kept * step.shown, shown)
        return self._belief

    def confidence(self, near: Array) -> float:
        """That the robot is at one of the spots `near`, after `update`."""
        # A good track is no excuse for a frame that does not show its place.
        lack = np.minimum(self._log_ratios - _SHOWS_ITS_PLACE, 0)
        wary = self._belief.wary * np.exp(self._tuning.insistence * lack)
        odds = wary.sum() / max(1 - self._belief.wary.sum(), 1e-9)
        # Tracks that are not yet credited prove right more often than that: by about this root.
        odds = max(odds, math.sqrt(odds * _FAIR_ODDS))
        return min(float(wary[near].sum() / wary.sum() * odds / (1 + odds)), 1.0)

    def _stepped(self, change: float) -> _Step:
        tuning, motion = self._tuning, self._motion.chances(self._metres)
        sharp, wary = (self._graph.step(each, motion, _CROSSING) for each in self._belief)
        length = min(change / tuning.full_change, 1)
        # Many short steps near a dead end must lose no more of a track than one long step does.
        wary *= ((self._belief.wary.sum() + 1e-30) / (wary.sum() + 1e-30)) ** (1 - length)
        abruptness = min(max(2 * change - 1, 0), 1) ** 2
        staying = 1 - tuning.leave - tuning.leave_abruptly * abruptness
        moved = Belief((1 - 2 * _SHARP_JOIN) * sharp, staying * wary)
        return _Step(moved, tuning.join, length, self._shown, motion)

    def _reshape(self, wary: Array, sharp: Array) -> None:
        """One belief judges whether a track is real; the other knows better where on it."""
        best, shape = int(sharp.argmax()), np.full(len(STEPS), 1e-30)
        track, offsets = self._graph.along(best, REACH)
        shape[offsets + REACH] += sharp[track]
        for spot in self._graph.same_views(best):
            others, offsets = self._graph.along(spot, REACH)
            if spot == best or spot not in track:
                share = shape[offsets + REACH]
                wary[others] = share * (wary[others].sum() / share.sum())

    def _commit(self, glimpse: Glimpse, sharp: Array) -> None:
        self.step_length = self._next.length if self._next else 0.0
        if self._next:
            self._learn_motion(self._next, sharp)
        if self._next or not self._glimpse:
            self._step, self._next, self._glimpse = self._next or self._step, None, glimpse
            self._stepped_at, self._metres = self._stamp, None

    def _learn_motion(self, step: _Step, sharp: Array) -> None:
        """From the step that led to the best spot, as far as that step is certain."""
        best = int(sharp.argmax())
        origins, offsets = self._graph.along(best, REACH)
        came_by = np.zeros(len(STEPS))
        came_by[REACH - offsets] = self._belief.sharp[origins] * step.motion[REACH - offsets]
        total = came_by.sum() + 1e-30
        certainty = sharp[best] * total / (total + _SHARP_JOIN / self._graph.spots)
        self._motion.learn(came_by / total, certainty, self._metres)


def _weighed(moved: Array, for_tracks: Array, fresh: float, for_fresh: Array) -> Array:
    """Bayes' rule, where the evidence of being off the map is 1."""
    spots = moved * np.exp(for_tracks) + fresh / len(moved) * np.exp(for_fresh)
    return np.asarray(spots / (spots.sum() + max(1 - moved.sum() - fresh, 1e-9)))
