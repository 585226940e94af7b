"""Checking the likeliest places by their landmarks, and what the outcome says of each place."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import poses, rigid
from region_drosonet_ros.core.view import VIEW_WIDTH
from region_drosonet_ros.geometry.landmarks import Scene, contrast
from region_drosonet_ros.geometry.locating import Located, locate, spans_the_view
from region_drosonet_ros.maps.places import Survey
from region_drosonet_ros.maps.route_graph import NEAR
from region_drosonet_ros.maps.route_map import Map
from region_drosonet_ros.matching.matcher import MISS, Bearing, Evidence
from region_drosonet_ros.matching.turns import Turn

_CHECKS, _WORTH_CHECKING, _RIVAL_ODDS = 3, 1.0, 0.02
_ON_THE_WAY = 0.005
# The first finds nearly all that can be found, so the others are kept for a good match.
_SIDEWAYS_GUESSES, _WORTH_GUESSING_AGAIN = (0.0, 0.6, -0.6), 8.0
_VERIFIED_LOG_RATIO, _UNCHECKED_COST, _FAILURE_COST, _ENTRY_COST = 28.0, 4.0, 12.0, 4.0
# The mean difference of two views' `_light`: up to here it is the same, from there on another.
_SAME_LIGHT, _OTHER_LIGHT = 1.0, 1.6
_BANDS, _NO_MOTION = 8, np.eye(4)
# For the share of recent steps that were verified: up to here it is luck, from there on the rule.
_RECENCY_RATE, _BY_LUCK, _AS_A_RULE = 0.1, 0.15, 0.5
_STAND_IN_SPOTS, _METRES_PER_RADIAN, _FAR_SPACINGS = 2, 2.0, 0.75


class Fix(NamedTuple):
    place: int
    located: Located
    pose: Array
    """Of the base in the place's frame, as a 4x4 matrix."""
    survey: Survey

    @property
    def offset(self) -> float:
        """How far right the middle of the place's view has moved, at its landmarks' depth."""
        camera = self.survey.camera
        move = camera.move(self.located.motion)
        column, _ = camera.lens.project_parts(*move[:, 2] + self.located.nearness * move[:, 3])
        return float(column - camera.lens.centre[0]) / VIEW_WIDTH

    @property
    def turn(self) -> Turn:
        mount = self.survey.camera.mount[:3, :3]
        right, down, ahead = mount.T @ self.located.motion[:3, :3].T @ mount[:, 2]
        return Turn.nearest(math.atan2(right, ahead), math.atan2(-down, ahead))


class Verifier:
    def __init__(self, route_map: Map) -> None:
        self._site, self._graph = route_map.site, route_map.graph
        self._usable = np.array([len(place.landmarks) > 0 for place in self._site.places])
        self._surveyed = np.isin(self._site.route, self._site.route[self._usable])
        self._checkable = self._usable.copy()
        for place in np.flatnonzero(~self._usable) if self._usable.any() else ():
            self._checkable[place] = len(self._with_landmarks(place, _STAND_IN_SPOTS)) > 0
        self._prepared = lru_cache(16)(self._prepare)
        self._pose = lru_cache(16)(self._corrected_pose)
        self._reach = (NEAR - 1) * max(self._site.spacing, defaults.SPACING)
        self.can_verify = bool(self._usable.any())
        self.reset()

    def reset(self) -> None:
        self.fix: Fix | None = None
        self._last_motion = _NO_MOTION
        self._recency, self._image = 0.0, np.empty(0)
        self._light = np.zeros(_BANDS)

    def track(self, view: Array, motion: Array | None) -> Fix | None:
        """Take a new frame, and measure it from the last pose if there is one."""
        self._image, self._light = contrast(view), _light(view)
        if not self.fix:
            return None
        pose = self.fix.pose @ (self._last_motion if motion is None else motion)
        place = self._nearest(pose, self.fix.place)
        guesses = [rigid.between(self._pose(place), pose)]
        fix = self._locate(place, guesses, close=True) or self._locate(place, guesses)
        return self._at_nearest(fix, _FAR_SPACINGS * self._site.spacing)

    def verify(
        self,
        tracked: Fix | None,
        evidence: Evidence,
        prior: Array,
        bearing: Callable[[int], Bearing],
    ) -> tuple[Evidence, list[Fix]]:
        """After `track`: the evidence with landmarks counted, and the poses, likeliest first."""
        odds = prior * np.exp(evidence.ranking) * self._checkable
        odds[evidence.ranking <= _WORTH_CHECKING] = 0
        likeliest = int(odds.argmax() if odds.any() else evidence.ranking.argmax())

        def search(place: int) -> Fix | None:
            is_likely = evidence.ranking[place] > _WORTH_GUESSING_AGAIN
            sideways = _SIDEWAYS_GUESSES if is_likely else _SIDEWAYS_GUESSES[:1]
            return self._search(place, bearing(place).yaw, evidence.turn.pitch, sideways)

        fixes, failed = self._check(tracked, odds, search)
        if fixes:
            return self._confirmed(evidence, fixes, failed), fixes
        return self._doubted(evidence, likeliest, prior), fixes

    def entry_costs(self) -> Array:
        """For each spot: the log odds against a track that starts there without being verified.

        A light that hides the landmarks is rare but lasts, so a track pays for it once.
        """
        cost = _ENTRY_COST + _FAILURE_COST * self._lately_found()
        return cost * self._graph.best_of_spots(self._surveyed)

    def follow(self, fix: Fix | None, step_length: float) -> None:
        """Track from the pose that was accepted, if any."""
        self._last_motion = _NO_MOTION
        if fix and self.fix and self._site.origin[fix.place] == self._site.origin[self.fix.place]:
            self._last_motion = rigid.between(self.fix.pose, fix.pose)
        self.fix = fix
        self._recency += _RECENCY_RATE * step_length * (bool(fix) - self._recency)

    def coast(self, motion: Array | None) -> None:
        """Through a frame that shows nothing, odometry carries the pose to track from."""
        if not self.fix or motion is None:
            self.fix = None
            return
        pose = self.fix.pose @ motion
        self.fix = self.fix._replace(pose=pose, place=self._nearest(pose, self.fix.place))

    def _check(
        self, tracked: Fix | None, odds: Array, search: Callable[[int], Fix | None]
    ) -> tuple[list[Fix], list[int]]:
        """Search the likeliest places until one verifies, and then its close rivals."""
        fixes, failed, checks = [tracked] if tracked else [], [], _CHECKS
        least = _RIVAL_ODDS * self._take(odds, tracked.place) if tracked else 0.0
        while checks and odds[place := int(odds.argmax())] > least:
            fix, best, checks = search(place), self._take(odds, place), checks - 1
            if not fix:
                failed.append(place)
            elif not any(fix.place in self._graph.near(each.place) for each in fixes):
                checks = checks if fixes else _CHECKS - 1
                fixes.append(fix)
                least = max(least, _RIVAL_ODDS * best)
        return fixes, failed

    def _take(self, odds: Array, place: int) -> float:
        """Clear the odds around a place, and give the best that were there."""
        near = self._graph.near(place)
        best, odds[near] = float(odds[near].max()), 0
        return best

    def _confirmed(self, evidence: Evidence, fixes: list[Fix], failed: list[int]) -> Evidence:
        """The frame is on the map. Rivals that were not checked stay in the running."""
        ratios, ranking = evidence.log_ratios.copy(), evidence.ranking.copy()
        own = max(ratios[self._graph.near(fixes[0].place)].max(), 0)
        rivals = ratios > 0
        ratios[rivals] = _VERIFIED_LOG_RATIO - _UNCHECKED_COST + np.minimum(ratios[rivals] - own, 0)
        for place in failed:
            ratios[self._graph.near(place)] = ranking[self._graph.near(place)] = MISS
        top = max(ranking.max(), _VERIFIED_LOG_RATIO)
        for fix in fixes:
            ratios[fix.place], ranking[fix.place] = _VERIFIED_LOG_RATIO, top
        return evidence._replace(log_ratios=ratios, ranking=ranking)

    def _doubted(self, evidence: Evidence, place: int, prior: Array) -> Evidence:
        """Night and snow hide landmarks too, so a failure counts only where they were expected."""
        expected = self._lately_found()
        if self._checkable[place]:
            taught = self._prepared(int(self._with_landmarks(place, _STAND_IN_SPOTS)[0]))[1]
            expected = max(expected, _sameness(self._light, taught))
        # A place without landmarks is excused only on the robot's way, or the belief flees there.
        doubted = self._checkable | (self._surveyed & (prior < _ON_THE_WAY))
        ratios = evidence.log_ratios - _FAILURE_COST * expected * doubted
        return evidence._replace(log_ratios=ratios)

    def _lately_found(self) -> float:
        """Brightness also changes with what the camera faces, so it does not come into this."""
        return float(np.interp(self._recency, (_BY_LUCK, _AS_A_RULE), (0, 1)))

    def _search(
        self, place: int, yaw: float, pitch: float, sideways: Iterable[float]
    ) -> Fix | None:
        """`yaw` and `pitch` are how the camera seems turned against `place`."""
        pose = self._pose(place)
        place = int(self._with_landmarks(place, _STAND_IN_SPOTS)[0])
        start = rigid.between(self._pose(place), pose) if np.isfinite(pose).all() else np.eye(4)
        # The turn is the camera's, about its own axes, whichever way it faces on the robot.
        turned = self._survey(place).camera.mount[:3, :3] @ (-pitch, -yaw, 0)
        guesses = (start @ rigid.from_twist((0, y, 0, *turned)) for y in sideways)
        fix = self._at_nearest(self._locate(place, guesses), 0)
        # A tracked pose is spared this: there, what does not agree is just something in the way.
        return fix if fix and spans_the_view(self._prepared(fix.place)[0], fix.located) else None

    def _at_nearest(self, fix: Fix | None, beyond: float) -> Fix | None:
        """A firm fix, from the nearest place if this one is more than `beyond` from its own."""
        if not fix or (fix.located.is_firm and rigid.length(fix.located.motion) < beyond):
            return fix
        again = None
        if (nearest := self._nearest(fix.pose, fix.place)) != fix.place:
            again = self._locate(
                nearest, [rigid.between(self._pose(nearest), fix.pose)], close=True
            )
        return next((each for each in (again, fix) if each and each.located.is_firm), None)

    def _locate(self, place: int, guesses: Iterable[Array], close: bool = False) -> Fix | None:
        located = locate(self._prepared(place)[0], self._image, guesses, close=close)
        if not located or rigid.length(located.motion) > self._reach:
            return None
        return Fix(place, located, self._pose(place) @ located.motion, self._survey(place))

    def _nearest(self, pose: Array, around: int) -> int:
        places, row = self._graph.around(around, NEAR, NEAR), rigid.to_pose(pose)
        places = places[
            self._usable[places] & (self._site.origin[places] == self._site.origin[around])
        ]
        there = self._site.pose[places]
        apart = poses.distance(row, there) + _METRES_PER_RADIAN * poses.rotation_between(row, there)
        return int(places[apart.argmin()])

    def _with_landmarks(self, place: int, spots: int) -> Array:
        """The nearest first."""
        around = self._graph.around(place, spots, spots)
        around = around[self._usable[around]]
        return np.asarray(around[np.argsort(abs(around - place), kind='stable')])

    def _corrected_pose(self, place: int) -> Array:
        taught = self._site.places[place]
        return np.asarray(rigid.from_pose(taught.pose) @ rigid.planar(*taught.correction))

    def _survey(self, place: int) -> Survey:
        survey = self._site.route_at(place).survey
        assert survey
        return survey

    def _prepare(self, index: int) -> tuple[Scene, Array]:
        place = self._site.places[index]
        view = place.view()
        return Scene(self._survey(index).camera, contrast(view), place.landmarks), _light(view)


def _light(view: Array) -> Array:
    """The brightness of bands from top to bottom, which turning hardly changes."""
    pixels = view.reshape(_BANDS, -1)[:, ::7]
    return np.asarray(np.sqrt(pixels.sum(axis=1) / pixels.shape[1]))


def _sameness(light: Array, other: Array) -> float:
    return float(np.interp(abs(light - other).mean(), (_SAME_LIGHT, _OTHER_LIGHT), (1, 0)))
