"""The route graph that a site's recordings and poses give."""

import math

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import poses
from region_drosonet_ros.maps.route_graph import NEAR, NO_PAIRS, RouteGraph
from region_drosonet_ros.maps.site import Site

_TWIN_SPACINGS, _TWIN_MIN_METRES, _TWIN_ANGLE = 2, 0.5, math.radians(45)


def connect(
    site: Site, twins_by_look: Array = NO_PAIRS, lookalikes: Array = NO_PAIRS
) -> RouteGraph:
    before = np.flatnonzero(site.leads_on)
    runs = RouteGraph(site.repeats, np.c_[before, before + 1])
    twins = np.concatenate([_twins_by_pose(site, runs), twins_by_look])
    return RouteGraph(site.repeats, np.concatenate([runs.links, _joins(site)]), twins, lookalikes)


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


def _twins_by_pose(site: Site, runs: RouteGraph) -> Array:
    """For each spot, the nearest place of every other pass."""
    by_x = np.argsort(site.pose[:, 0])[: site.has_pose.sum()]
    by_x = by_x[~site.repeats[by_x]]
    x, radius = site.pose[by_x, 0], _twin_radius(site)
    firsts, lasts = np.searchsorted(x, x - radius), np.searchsorted(x, x + radius, 'right')
    twins = []
    for place, first, last in zip(by_x.tolist(), firsts, lasts, strict=True):
        covered = set(runs.around(place, NEAR, NEAR).tolist())
        for other in same_spot(site, place, by_x[first:last]).tolist():
            if other not in covered:
                twins.append((place, other))
                covered.update(runs.around(other, NEAR, NEAR).tolist())
    return np.array(sorted(twins), int).reshape(-1, 2)


def _joins(site: Site) -> Array:
    """From each run's end to the nearest place in front of it, and likewise into its start."""
    run = np.r_[0, np.cumsum(~site.leads_on)]
    everywhere, joins = np.arange(len(site)), []
    for ends, way in (np.r_[~site.leads_on, True], 1), (np.r_[True, ~site.leads_on], -1):
        for end in np.flatnonzero(ends & site.has_pose).tolist():
            others = everywhere[(run != run[end]) | (abs(everywhere - end) > 2 * NEAR)]
            onward = (
                other
                for other in same_spot(site, end, others).tolist()
                if way * poses.ahead(site.pose[end], site.pose[other]) > 0
            )
            if (other := next(onward, None)) is not None:
                joins.append((end, other)[::way])
    return np.array(sorted(set(joins)), int).reshape(-1, 2)
