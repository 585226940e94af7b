"""Changing a map without the recordings that it was made from."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from region_drosonet_ros.core import poses
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.localization.localizer import Localizer
from region_drosonet_ros.maps.connections import same_spot
from region_drosonet_ros.maps.route_graph import NEAR
from region_drosonet_ros.maps.route_map import FORMAT_VERSION, Map
from region_drosonet_ros.maps.site import Site
from region_drosonet_ros.teaching.teacher import Reading, Warn, check_recordings, map_of, read_route

_Passed = list[tuple[int, int]]
"""Pairs of an old place that a new route passes and a new one that takes over. By number."""


class Label(NamedTuple):
    name: str
    first: int
    last: int


@dataclass(frozen=True)
class Changes:
    remove: Sequence[int] = ()
    add: Sequence[Path] = ()
    replace: bool = False
    labels: Sequence[Label] = ()


def edit(old: Map, changes: Changes, reading: Reading, warn: Warn) -> Map:
    check_recordings(changes.add, reading)
    site = old.site
    for route in dict.fromkeys(changes.remove):
        site = site.without_route(route)
    for path in changes.add:
        site = _added(site, path, reading, warn)
        if changes.replace:
            site = _without_passed(site, old, path, warn)
    if not site.places:
        raise VprError('That would remove the last route. --add another in the same edit.')
    for label in changes.labels:
        labelled = site.number[site.index_of(label.first) : site.index_of(label.last) + 1]
        site = site.with_labels(dict.fromkeys(labelled.tolist(), label.name))
    if np.array_equal(site.number, old.site.number):
        return replace(old, site=site, version=FORMAT_VERSION)
    return map_of(site, old.model.settings, warn)


def _added(site: Site, path: Path, reading: Reading, warn: Warn) -> Site:
    route, places = read_route(path, reading, site, warn)
    if mismatch := site.aspect_mismatch(route.width, route.height):
        raise VprError(f'Cannot add {path}: {mismatch}. Train a map of its own for that camera.')
    return site.with_route(route, places)


def _without_passed(site: Site, old: Map, path: Path, warn: Warn) -> Site:
    """Drop the old places that the newest route passes. It inherits their labels."""
    passed = _passed_by_appearance(site, old) + _passed_by_pose(site, old)
    if not passed:
        warn(
            f'{path} passes no old place, by its poses or by its look, so it replaces none. '
            'To drop a whole route, use --remove.'
        )
    labels = {new: site.place(gone).label for gone, new in passed if site.place(gone).label}
    return site.with_labels(labels).without_places({gone for gone, _ in passed})


def _passed_by_pose(site: Site, old: Map) -> _Passed:
    new = np.flatnonzero(site.route == site.next_route - 1)
    # Half a step past the route's ends and no more, or the map would get a hole there.
    reach = 0.6 * np.nanmax([site.spacing, *site.steps[new[:-1]]])
    passed = []
    for place in np.flatnonzero(site.number < old.site.next_place).tolist():
        for nearest in same_spot(site, place, new)[:1]:
            if abs(poses.ahead(site.pose[nearest], site.pose[place])) <= reach:
                passed.append((place, nearest))
    # New places that lie between those get the label of theirs too.
    gone = np.array([place for place, _ in passed], int)
    between = [(nearest, place) for place in new for nearest in same_spot(site, place, gone)[:1]]
    return [(site.places[a].number, site.places[b].number) for a, b in passed + between]


def _passed_by_appearance(site: Site, old: Map) -> _Passed:
    """Where poses cannot say: the old places between two that the new route is accepted at."""
    new = np.flatnonzero(site.route == site.next_route - 1)
    by_pose = site.has_pose & (site.origin == site.origin[new[0]]) & site.has_pose[new].any()
    undecided = set(site.number[~by_pose].tolist())
    if undecided.isdisjoint(old.site.number.tolist()):
        return []
    localizer = Localizer(old)
    seen = [(site.places[i].number, localizer.localize(site.places[i].view())) for i in new]
    passed = []
    for (earlier, before), (later, after) in itertools.pairwise(seen):
        start, end = old.site.index_of(before.place), old.site.index_of(after.place)
        if before.accepted and after.accepted:
            between = np.intersect1d(
                old.graph.around(start, 0, NEAR), old.graph.around(end, NEAR, 0)
            )
            for number in undecided.intersection(old.site.number[between].tolist()):
                passed.append((number, later if number == after.place else earlier))
    return passed
