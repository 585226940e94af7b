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
        self._verifier = Verifier(route_map)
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
        return cls(
            route_map, single_frame=single_frame, min_confidence=min_confidence, threads=threads
        )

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
        evidence = self._look(frame.view, glimpse)
        if glimpse.blank or not evidence.is_scene or self.timeline.is_frozen:
            return self._refusal(evidence)
        evidence, fixes = self._verify(frame, evidence, motion)
        belief = self._believe(glimpse, evidence)
        place, fix = self._choose(belief, evidence, fixes)
        self._variety = self._site.places[place].variety
        self._latest = place, evidence, None if self.single_frame else belief
        match = self._answer(place, belief, evidence)
        self._follow(place if match.accepted else None, fix if match.accepted else None)
        return self._with_pose(match, place, fix, evidence)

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
        self._searches_left = 0

    def _predict(
        self, view: Array, glimpse: Glimpse, stamp: float | None, odometry: Odometry | None
    ) -> Array | None:
        """Move the belief on. Gives the motion since the last frame, by odometry."""
        is_continuous, motion = self.timeline.advance(view, stamp, odometry)
        if self.single_frame or not is_continuous:
            self._forget()
        self._filter.predict(glimpse, self.timeline.stamp, None if motion is None else motion[0, 3])
        return motion

    def _look(self, view: Array, glimpse: Glimpse) -> Evidence:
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
        prior = self._filter.prior()[self._graph.spot_of]
        if not self.matcher.has_dense_check:
            evidence = match()
        elif self.single_frame:
            evidence = best_of_all_turns(match, prior)
        elif fix := self._verifier.fix:
            evidence = self._turns.told(match, fix.turn)
        else:
            evidence = self._turns.best(
                match, prior, lost=lost, moving=self._searches_left == _FRAMES_OF_A_SEARCH
            )
        evidence = evidence._replace(log_ratios=self._graph.pooled(evidence.log_ratios))
        self._seen = glimpse, evidence
        return evidence

    def _refusal(self, evidence: Evidence) -> Match:
        self._follow(None, None)
        self._latest = int(evidence.votes.argmax()), evidence, None
        place = self._site.places[self._latest[0]]
        return Match(place.number, 0.0, vote=float(evidence.votes.max()), label=place.label)

    def _verify(
        self, frame: Decoded, evidence: Evidence, motion: Array | None
    ) -> tuple[Evidence, list[Fix]]:
        # Landmarks hold only for the lens that taught them.
        if not self._verifier.can_verify or self._site.aspect_mismatch(frame.width, frame.height):
            return evidence, []
        prior = self._filter.prior()[self._graph.spot_of]
        bearing = partial(self.matcher.bearing, evidence)
        return self._verifier.verify(frame.view, evidence, prior, motion, bearing)

    def _believe(self, glimpse: Glimpse, evidence: Evidence) -> Belief:
        self.timeline.mark_usable()
        best_of = self._graph.best_of_spots
        return self._filter.update(
            glimpse, best_of(evidence.log_ratios), best_of(self._graph.tied(evidence.ranking))
        )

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
        if self._tracked is not None:
            track, _ = self._graph.along(self._graph.spot_of[self._tracked], REACH)
            for spot in self._graph.passes(best):
                if spot in track:
                    around, _ = self._graph.along(spot, 1)
                    return int(around[belief.sharp[around].argmax()])
        return best

    def _answer(self, index: int, belief: Belief, evidence: Evidence) -> Match:
        place, spot = self._site.places[index], self._graph.spot_of[index]
        sure = self._filter.confidence(self._graph.near_spots(spot))
        window, offsets = self._graph.along(spot, NEAR)
        weights = belief.sharp[window]
        return Match(
            place=place.number,
            confidence=sure,
            accepted=sure >= self.min_confidence,
            offset=self.matcher.bearing(evidence, index).offset,
            spread=math.sqrt(weights @ offsets**2 / weights.sum()),
            vote=float(evidence.votes[index]),
            label=place.label,
        )

    def _follow(self, place: int | None, fix: Fix | None) -> None:
        self._tracked = place
        self._verifier.follow(fix)

    def _with_pose(self, match: Match, place: int, fix: Fix | None, evidence: Evidence) -> Match:
        if not match.accepted or not self._site.has_pose[place]:
            return match
        if fix:
            row, covariance = pose.measured(fix)
        else:
            yaw = self.matcher.bearing(evidence, place).yaw
            floors = self.min_position_sigma, self.min_yaw_sigma
            row, covariance = pose.remembered(self.map, place, yaw, match.spread, floors)
        return replace(
            match,
            verified=fix is not None,
            pose=tuple(row.tolist()),
            frame_id=self._site.route_at(place).frame_id or '',
            covariance=covariance,
            landmarks=fix.located.found if fix else None,
        )
