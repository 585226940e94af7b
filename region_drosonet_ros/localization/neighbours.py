"""Which places count as near an answer, and so add to its confidence."""

import math

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.model.places import PlaceTable
from region_drosonet_ros.recordings import poses

NEAR = 5
_TWIN_SPACINGS, _TWIN_MIN_METRES, _TWIN_ANGLE = 2, 0.5, math.radians(45)


class Neighbours:
    def __init__(self, places: PlaceTable) -> None:
        self._places = places
        self._radius = max(_TWIN_SPACINGS * places.spacing, _TWIN_MIN_METRES)
        self._x = np.ascontiguousarray(places.pose[:, 0])
        self._last: tuple[int, Array] = (-1, np.empty(0, int))

    def along_route(self, place: int) -> Array:
        window = np.arange(max(place - NEAR, 0), min(place + NEAR + 1, len(self._places)))
        return window.compress(self._places.route[window] == self._places.route[place])

    def near(self, place: int) -> Array:
        """Along its route, and along every other pass that the poses put at the same spot."""
        if place != self._last[0]:
            near = self.along_route(place)
            for twin in self._twins(place):
                if twin not in near:
                    near = np.union1d(near, self.along_route(twin))
            self._last = place, near
        return self._last[1]

    def _twins(self, place: int) -> list[int]:
        """Nearest first."""
        places = self._places
        if not places.has_pose[place]:
            return []
        others = np.flatnonzero(abs(self._x - self._x[place]) <= self._radius)
        here, there = places.pose[place], places.pose[others]
        distance = poses.distance(here, there)
        same_spot = (
            (distance <= self._radius)
            & (places.pose_frame[others] == places.pose_frame[place])
            & (poses.rotation_between(here, there) <= _TWIN_ANGLE)
        )
        return list(others[same_spot][np.argsort(distance[same_spot])].tolist())
