"""Measuring a place's landmarks, and its true motion to its neighbours, from their views."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.camera import Camera
from region_drosonet_ros.geometry.adjustment import FROM_AFAR, Adjusted, adjust
from region_drosonet_ros.geometry.landmarks import Scene, contrast, find_corners, fixed_to_camera
from region_drosonet_ros.maps.places import Place

_INLIER_PIXELS = 1.0
# Nearness times the distance between two views. Lucas-Kanade bridges the gap between the guesses.
_PARALLAX_GUESSES, _USUAL_PARALLAX, _PARALLAX_DEVIATION = (0.04, 0.2), 0.1, 1.0
_SHORTEST_BASELINE = 0.3
_SAMPLED_PLACES = 100


class Triangulated(NamedTuple):
    scene: Scene
    found: Array
    fit: Adjusted

    @property
    def inliers(self) -> Array:
        """For each view and corner."""
        return self.fit.errors < _INLIER_PIXELS


class Drive:
    """A route's places with poses, ready to be measured against each other."""

    def __init__(self, places: Sequence[Place]) -> None:
        self.poses = np.array([rigid.from_pose(place.pose) for place in places])
        self.image = lru_cache(64)(lambda index: contrast(places[index].view()))
        sample = range(0, len(places), -(-len(places) // _SAMPLED_PLACES))
        fixed = fixed_to_camera([self.image(index) for index in sample])
        self._corners = lru_cache(64)(lambda index: find_corners(self.image(index), fixed))

    def motions(self, place: int, others: Sequence[int]) -> Array:
        """As recorded."""
        return rigid.between(self.poses[place], self.poses[list(others)])

    def triangulate(
        self, camera: Camera, place: int, others: Sequence[int], deviations: Array
    ) -> Triangulated:
        """Find the place's corners in the others, and fit. `others` start with the nearest two."""
        corners, recorded = self._corners(place), self.motions(place, others)
        baseline = max(rigid.length(recorded[0]), _SHORTEST_BASELINE)
        deviations = np.tile(deviations, (len(others), 1))

        def scene(nearness: float | Array) -> Scene:
            guess = np.broadcast_to(nearness, len(corners))
            vague = np.full(len(corners), _PARALLAX_DEVIATION / baseline)
            return Scene(camera, self.image(place), np.c_[corners, guess, vague])

        guesses = [scene(parallax / baseline) for parallax in _PARALLAX_GUESSES]
        found = [self._search(guesses, *each) for each in zip(others[:2], recorded, strict=False)]
        start, widths = scene(_USUAL_PARALLAX / baseline), (30, 15, *FROM_AFAR)
        rough = adjust(start, np.array(found), recorded[:2], recorded[:2], deviations[:2], widths)
        sound = (rough.errors < _INLIER_PIXELS).any(axis=0)
        measured = np.c_[corners, rough.nearness, rough.nearness_deviation][sound]
        around = replace(start, landmarks=measured).nearness_around(corners)
        known = scene(np.where(sound, rough.nearness, around))
        motions = np.concatenate([rough.motions, recorded[2:]])
        found = [known.find(self.image(o), m, 2) for o, m in zip(others, motions, strict=True)]
        fit = adjust(known, np.array(found), motions, recorded, deviations, FROM_AFAR)
        return Triangulated(known, np.array(found), fit)

    def _search(self, guesses: list[Scene], other: int, motion: Array) -> Array:
        """Each corner by the first guess of its depth that finds it."""
        found = np.full((len(guesses[0].landmarks), 2), np.nan)
        for guess in guesses:
            missing = np.isnan(found[:, 0])
            rest = guess if missing.all() else replace(guess, landmarks=guess.landmarks[missing])
            found[missing] = rest.find(self.image(other), motion, 3)
        return found
