"""Which places adjoin. Nothing else assumes that a neighbour is the next index."""

import math
from collections import defaultdict

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import poses
from region_drosonet_ros.maps.site import Site

NEAR = 5
_TWIN_SPACINGS, _TWIN_MIN_METRES, _TWIN_ANGLE = 2, 0.5, math.radians(45)


class RouteGraph:
    """Places are indices here. A run is a stretch that was driven without a break."""

    def __init__(self, places: int, links: Array, twins: Array) -> None:
        """Each row of `links` leads from a place to the next; one of `twins` is one spot twice."""
        self.links, self.twins = links, twins
        starts_run = np.ones(places, bool)
        starts_run[links[links[:, 1] == links[:, 0] + 1, 1]] = False
        starts = np.flatnonzero(starts_run).tolist()
        self._runs = [slice(*ends) for ends in zip(starts, [*starts[1:], places], strict=True)]
        self._run_of = (np.cumsum(starts_run) - 1).tolist()
        self._twins_of: dict[int, list[int]] = defaultdict(list)
        for place, twin in twins.tolist():
            self._twins_of[place].append(twin)

    @classmethod
    def of(cls, site: Site) -> 'RouteGraph':
        before = np.flatnonzero(site.leads_on)
        links = np.c_[before, before + 1]
        alone = cls(len(site), links, np.empty((0, 2), int))
        return cls(len(site), links, _twins_by_pose(site, alone))

    def __len__(self) -> int:
        return len(self._run_of)

    def along(self, place: int, steps: int) -> tuple[Array, Array]:
        """The places up to `steps` from this one, and how many steps ahead each lies."""
        run = self._runs[self._run_of[place]]
        places = np.arange(max(place - steps, run.start), min(place + steps + 1, run.stop))
        return places, places - place

    def ahead(self, place: int, steps: int) -> Array:
        """This place and those up to `steps` ahead of it, or behind if that is negative."""
        places, offsets = self.along(place, abs(steps))
        return np.asarray(places[offsets * steps >= 0])

    def near(self, place: int) -> Array:
        """Within NEAR steps, on this pass of the spot and on every other."""
        passes = [self.along(each, NEAR)[0] for each in (place, *self._twins_of.get(place, ()))]
        return np.unique(np.concatenate(passes)) if len(passes) > 1 else passes[0]

    def step(self, beliefs: Array, motion: Array) -> Array:
        """Move each row by `motion`, the chances of steps from -n to n. Ends of runs leak."""
        kernel = np.ascontiguousarray(motion[None, ::-1])
        moved = [
            cv2.filter2D(beliefs[:, run], -1, kernel, borderType=cv2.BORDER_CONSTANT)
            for run in self._runs
        ]
        return np.concatenate(moved, axis=1)


def same_spot(site: Site, place: int, others: Array) -> Array:
    """Those of `others` that the poses put at this place's spot, nearest first."""
    here, there = site.pose[place], site.pose[others]
    distance = poses.distance(here, there)
    same = (
        (distance <= _twin_radius(site))
        & (site.origin[others] == site.origin[place])
        & (poses.rotation_between(here, there) <= _TWIN_ANGLE)
    )
    return np.asarray(others[same][np.argsort(distance[same])])


def _twin_radius(site: Site) -> float:
    return max(_TWIN_SPACINGS * site.spacing, _TWIN_MIN_METRES)


def _twins_by_pose(site: Site, graph: RouteGraph) -> Array:
    """For each place, the nearest place of every other pass."""
    by_x = np.argsort(site.pose[:, 0])[: site.has_pose.sum()]
    x, radius = site.pose[by_x, 0], _twin_radius(site)
    firsts, lasts = np.searchsorted(x, x - radius), np.searchsorted(x, x + radius, 'right')
    twins = []
    for place, first, last in zip(by_x.tolist(), firsts, lasts, strict=True):
        covered = set(graph.along(place, NEAR)[0].tolist())
        for other in same_spot(site, place, by_x[first:last]).tolist():
            if other not in covered:
                twins.append((place, other))
                covered.update(graph.along(other, NEAR)[0].tolist())
    return np.array(sorted(twins), int).reshape(-1, 2)
