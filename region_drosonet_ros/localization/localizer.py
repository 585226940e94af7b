"""The place recogniser that the node, the commands and users' programs all run."""

import math
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.odometry import Odometry
from region_drosonet_ros.core.view import Decoded, Glimpse, view_of
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.localization import pose
from region_drosonet_ros.localization.match import Match
from region_drosonet_ros.localization.sequence_filter import (
    TUNED,
    TUNED_FOR_VOTES,
    Belief,
    SequenceFilter,
)
from region_drosonet_ros.localization.timeline import Timeline
from region_drosonet_ros.localization.turn_search import TurnSearch, best_of_all_turns
from region_drosonet_ros.localization.verifier import Fix, Verifier
from region_drosonet_ros.maps.map_file import load_map
from region_drosonet_ros.maps.route_graph import NEAR, REACH
from region_drosonet_ros.maps.route_map import Map
from region_drosonet_ros.matching.matcher import Evidence, Matcher

# Below this change of its glimpse a view is the same but for noise, and keeps its evidence.
_SAME_VIEW = 0.03
_FRAMES_OF_A_SEARCH, _MOST_EXPECTED = 20, 12
_BEYOND_DOUBT, _LOOK_ROUND_EVERY = 0.999, 8


class Localizer:
    """Not thread-safe: give each camera its own."""

    def __init__(
        self,
        route_map: Map,
        *,
        single_frame: bool = False,
        min_confidence: float = defaults.MIN_CONFIDENCE,
        threads: int = 1,
    ) -> None:
        if not 0 <= min_confidence <= 1:
            raise VprError(f'min_confidence must be from 0 to 1, not {min_confidence}.')
        self.map, self.single_frame, self.min_confidence = route_map, single_frame, min_confidence
        self.min_position_sigma = defaults.MIN_POSITION_SIGMA
        self.min_yaw_sigma = defaults.MIN_YAW_SIGMA
        self._site, self._graph = route_map.site, route_map.graph
        self.matcher = Matcher(route_map.model, self._graph, self._site.lens, threads)
        self._verifier, self._nothing = Verifier(route_map), self.matcher.without_looking()
        self.reset()

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        single_frame: bool = False,
        min_confidence: float = defaults.MIN_CONFIDENCE,
        threads: int = 1,
    ) -> 'Localizer':
        route_map = load_map(Path(path).expanduser())
        localizer = cls(
            route_map, single_frame=single_frame, min_confidence=min_confidence, threads=threads
        )
        # onnxruntime has its own copy of the graph, which is over half of the map.
        localizer.map = replace(route_map, model=replace(route_map.model, graph=b''))
        return localizer

    def reset(self) -> None:
        """Forget the earlier frames."""
        self.timeline = Timeline()
        self._variety = 1.0
        self._latest: tuple[int, Evidence, Belief | None] | None = None
        self._forget()

    def localize(
        self, image: Array, stamp: float | None = None, odometry: Odometry | None = None
    ) -> Match:
        """Match a uint8 grey or BGR image, taken at `stamp` seconds.

        `odometry` is the base's x, y and yaw at that time, from any origin.
        """
        return self.localize_decoded(Decoded(view_of(image), *image.shape[1::-1]), stamp, odometry)

    def localize_decoded(
        self, frame: Decoded, stamp: float | None = None, odometry: Odometry | None = None
    ) -> Match:
        glimpse = Glimpse(frame.view, self._variety)
        motion = self._predict(frame.view, glimpse, stamp, odometry)
        is_usable = not (glimpse.blank or self.timeline.is_frozen)
        can_verify = is_usable and self._can_verify(frame)
        tracked = self._verifier.track(frame.view, motion) if can_verify else None
        prior = self._filter.prior()[self._graph.spot_of]
        evidence = self._look(frame.view, glimpse, prior, tracked)
        if not (is_usable and evidence.is_scene):
            return self._refusal(evidence, motion)
        fixes: list[Fix] = []
        if can_verify:
            bearing = partial(self.matcher.bearing, evidence)
            evidence, fixes = self._verifier.verify(tracked, evidence, prior, bearing)
        entry_costs = self._verifier.entry_costs() if can_verify and not fixes else 0.0
        belief = self._believe(glimpse, evidence, entry_costs)
        place, fix = self._choose(belief, evidence, fixes)
        match = self._answer(place, fix, belief, evidence)
        self._remember(place, match, fix, len(fixes))
        self._latest = place, evidence, None if self.single_frame else belief
        return match

    def top(self, count: int) -> list[int]:
        """The best places for the latest frame, starting with its match's."""
        if not (count and self._latest):
            return []
        place, evidence, belief = self._latest
        merit = evidence.ranking if belief is None else belief.sharp[self._graph.spot_of]
        least = np.partition(merit, -min(count, len(merit)))[-min(count, len(merit))]
        best = np.flatnonzero(merit >= least)
        best = best[np.lexsort((evidence.votes[best], evidence.ranking[best], merit[best]))[::-1]]
        return list(self._site.number[np.r_[place, best[best != place]][:count]].tolist())

    def _forget(self) -> None:
        spacing = self._site.spacing * len(self._site) / self._graph.spots
        tuning = TUNED if self.matcher.has_dense_check else TUNED_FOR_VOTES
        self._filter = SequenceFilter(self._graph, spacing, tuning)
        self._turns = TurnSearch()
        self._verifier.reset()
        self._seen: tuple[Glimpse, Evidence] | None = None
        self._tracked: int | None = None
        self._searches_left = self._carried = 0
        self._is_beyond_doubt = False

    def _predict(
        self, view: Array, glimpse: Glimpse, stamp: float | None, odometry: Odometry | None
    ) -> Array | None:
        """Move the belief on. Gives the motion since the last frame, by odometry."""
        is_continuous, motion = self.timeline.advance(view, stamp, odometry)
        if self.single_frame or not is_continuous:
            self._forget()
        self._filter.predict(glimpse, self.timeline.stamp, None if motion is None else motion[0, 3])
        return motion

    def _look(self, view: Array, glimpse: Glimpse, prior: Array, tracked: Fix | None) -> Evidence:
        # A pose that the landmarks carry on needs no search, but for a look round now and then.
        is_carried = tracked and self._is_beyond_doubt
        self._carried = (self._carried + 1) % _LOOK_ROUND_EVERY if is_carried else 0
        if self._carried:
            return self._nothing
        lost = self._tracked is None
        if not self._seen or glimpse.blank or glimpse.change_from(self._seen[0]) >= _SAME_VIEW:
            self._searches_left = _FRAMES_OF_A_SEARCH
        elif lost and self._searches_left:
            self._searches_left, glimpse = self._searches_left - 1, self._seen[0]
        else:
            return self._seen[1]
        expected = self._graph.places_of(self._filter.expected_spots())
        match = partial(
            self.matcher.match, view, expected[~self._graph.spare[expected]][:_MOST_EXPECTED]
        )
        if not self.matcher.has_dense_check:
            evidence = match()
        elif self.single_frame:
            evidence = best_of_all_turns(match, prior, partial(self.matcher.widened, view))
        elif fix := self._verifier.fix:
            evidence = self._turns.told(match, fix.turn)
        else:
            evidence = self._turns.best(
                match, prior, lost=lost, moving=self._searches_left == _FRAMES_OF_A_SEARCH
            )
        if (pooled := self._graph.pooled(evidence.log_ratios)) is not evidence.log_ratios:
            evidence = evidence._replace(log_ratios=pooled)
        self._seen = glimpse, evidence
        return evidence

    def _refusal(self, evidence: Evidence, motion: Array | None) -> Match:
        self._tracked, self._is_beyond_doubt = None, False
        self._verifier.coast(motion)
        self._latest = int(evidence.votes.argmax()), evidence, None
        place = self._site.places[self._latest[0]]
        return Match(place.number, 0.0, vote=float(evidence.votes.max()), label=place.label)

    def _can_verify(self, frame: Decoded) -> bool:
        """Landmarks hold only for the lens that taught them."""
        return self._verifier.can_verify and not self._site.aspect_mismatch(
            frame.width, frame.height
        )

    def _believe(self, glimpse: Glimpse, evidence: Evidence, entry_costs: Array | float) -> Belief:
        self.timeline.mark_usable()
        best_of = self._graph.best_of_spots
        ranking = best_of(self._graph.tied(evidence.ranking))
        return self._filter.update(glimpse, best_of(evidence.log_ratios), ranking, entry_costs)

    def _choose(
        self, belief: Belief, evidence: Evidence, fixes: list[Fix]
    ) -> tuple[int, Fix | None]:
        if self.single_frame:
            place = int(evidence.ranking.argmax())
        else:
            members = self._graph.places_of([self._on_tracked_route(belief)])
            place = int(members[evidence.ranking[members].argmax()])
        fix = next((fix for fix in fixes if fix.place in self._graph.near(place)), None)
        return fix.place if fix else place, fix

    def _on_tracked_route(self, belief: Belief) -> int:
        """The best spot or, if that is on another pass, its twin on the pass being followed."""
        best = int(belief.sharp.argmax())
        if self._tracked is not None and len(self._graph.passes(best)) > 1:
            track, _ = self._graph.along(self._graph.spot_of[self._tracked], REACH)
            for spot in self._graph.passes(best):
                if spot in track:
                    around, _ = self._graph.along(spot, 1)
                    return int(around[belief.sharp[around].argmax()])
        return best

    def _answer(self, index: int, fix: Fix | None, belief: Belief, evidence: Evidence) -> Match:
        place, spot = self._site.places[index], int(self._graph.spot_of[index])
        sure = self._filter.confidence(self._graph.near_spots(spot))
        window, offsets = self._graph.along(spot, NEAR)
        weights = belief.sharp[window]
        spread = math.sqrt(weights @ offsets**2 / weights.sum())
        offset, yaw = (fix.offset, 0.0) if fix else self.matcher.bearing(evidence, index)
        is_accepted, vote = sure >= self.min_confidence, float(evidence.votes[index])
        known = place.number, sure, is_accepted, offset, spread, vote, place.label
        if not is_accepted or not self._site.has_pose[index]:
            return Match(*known)
        floors = self.min_position_sigma, self.min_yaw_sigma
        row, covariance = (
            pose.measured(fix) if fix else pose.remembered(self.map, index, yaw, spread, floors)
        )
        return Match(
            *known,
            verified=fix is not None,
            pose=tuple(row.tolist()),
            frame_id=self._site.route_at(index).frame_id or '',
            covariance=covariance,
            landmarks=fix.located.found if fix else None,
        )

    def _remember(self, place: int, match: Match, fix: Fix | None, fixes: int) -> None:
        self._tracked = place if match.accepted else None
        self._is_beyond_doubt = match.verified and fixes == 1 and match.confidence >= _BEYOND_DOUBT
        self._verifier.follow(fix if match.accepted else None, self._filter.step_length)
        self._variety = self._site.places[place].variety
