"""Finding, by their look, the stretches that a site shows twice.

Two corridors can be built alike, so only a long overlap counts as one stretch driven again. The
others are lookalikes, between which only the way there can decide.
"""

from collections import defaultdict

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import poses
from region_drosonet_ros.maps.connections import connect
from region_drosonet_ros.maps.route_graph import NEAR, RouteGraph
from region_drosonet_ros.maps.site import Site
from region_drosonet_ros.matching.matcher import Matcher, Model
from region_drosonet_ros.work import parallel_map, progress

_LONG_OVERLAP, _MOST_OF_A_ROUTE, _SHORTEST_OVERLAP = 30, 0.7, 5
_SAME_VIEW_LOG_RATIO, _DRIFT = 9.0, 0.1
_STRIDE, _SEEDS_APART = 2, 8
# A spot's own pass, which is no second one.
_OWN_SPOTS = 10
_LEAST_LOG_RATIO, _USUAL_LOG_RATIO, _MOST_MISSES, _FASTEST = 4.0, 7.0, 3, 3

_Overlap = list[tuple[int, int, float]]
"""Spots, the earlier spots that they match, and how well."""


def seen_again(site: Site, model: Model) -> tuple[Array, Array]:
    """Pairs of places: twins, and lookalikes."""
    search = _Search(site, model)
    seeds = range(_OWN_SPOTS, search.graph.spots, _SEEDS_APART)
    found = list(progress(parallel_map(search.best_earlier, seeds), 'passes', len(seeds)))
    for seed, (earlier, ratio) in zip(seeds, found, strict=True):
        if ratio >= _USUAL_LOG_RATIO and seed > search.followed_to:
            search.note(search.follow(seed, earlier, -1)[:0:-1] + search.follow(seed, earlier, 1))
    return search.firsts[_closed(search.twins)], search.firsts[_closed(search.lookalikes)]


def _closed(pairs: set[tuple[int, int]]) -> Array:
    """With what follows from them: two passes that both repeat a third repeat each other."""
    partners = defaultdict(list)
    for spot, partner in sorted(pairs):
        partners[spot].append(partner)
    closed = []
    for spot, direct in partners.items():
        taken = [spot]
        for other in (*direct, *(each for partner in direct for each in partners.get(partner, ()))):
            if all(abs(other - each) > NEAR for each in taken):
                taken.append(other)
        closed += [(spot, other) for other in taken[1:]]
    return np.array(closed, int).reshape(-1, 2)


class _Search:
    def __init__(self, site: Site, model: Model) -> None:
        self._site = site
        self.graph: RouteGraph = connect(site)
        self.firsts = np.unique(self.graph.spot_of, return_index=True)[1]
        self._route = site.route[self.firsts]
        self._matcher = Matcher(model, self.graph, site.lens)
        self.twins: set[tuple[int, int]] = set()
        self.lookalikes: set[tuple[int, int]] = set()
        self.followed_to = 0

    def best_earlier(self, spot: int, among: Array | None = None) -> tuple[int, float]:
        graph, place = self.graph, self.firsts[spot]
        own = graph.around(place, _OWN_SPOTS, _OWN_SPOTS)
        expected = None if among is None else self.firsts[among]
        evidence = self._matcher.match(self._site.places[place].view(), expected, barred=own)
        among = np.arange(spot) if among is None else among[among < spot]
        if not len(among):
            return spot, 0.0
        best = among[graph.best_of_spots(evidence.ranking)[among].argmax()]
        return int(best), float(graph.best_of_spots(evidence.log_ratios)[best])

    def follow(self, spot: int, earlier: int, way: int) -> _Overlap:
        """From a match, on along both passes for as long as they go on matching."""
        overlap, misses = [(spot, earlier, _USUAL_LOG_RATIO)], 0
        while misses <= _MOST_MISSES:
            spot += way * _STRIDE
            if not 0 <= spot < self.graph.spots or self._route[spot] != self._route[overlap[0][0]]:
                break
            reach = min(_FASTEST * _STRIDE + 2 * misses, 12)
            around, offsets = self.graph.along(overlap[-1][1], reach)
            best, ratio = self.best_earlier(spot, around[offsets * way >= 0])
            misses = 0 if ratio >= _LEAST_LOG_RATIO else misses + 1
            overlap += [] if misses else [(spot, best, ratio)]
        return overlap

    def note(self, overlap: _Overlap) -> None:
        spots, earlier, ratios = map(np.array, zip(*overlap, strict=True))
        self.followed_to, length = spots[-1], min(np.ptp(spots), np.ptp(earlier)) + 1
        here, there = self.firsts[spots[len(spots) // 2]], self.firsts[earlier[len(spots) // 2]]
        if length < _SHORTEST_OVERLAP or there in self.graph.near(here):
            return
        if length >= self._long(here, there) and not self._are_apart(here, there):
            pairs, least = self.twins, _USUAL_LOG_RATIO
        else:
            pairs, least = self.lookalikes, _SAME_VIEW_LOG_RATIO
        if np.median(ratios) >= least:
            for start, end in (spots, earlier), (earlier, spots):
                # A stride beyond the ends too, as far as the route goes.
                inner = np.arange(max(start[0] - 1, 0), min(start[-1] + 2, self.graph.spots))
                inner = inner[self._route[inner] == self._route[start[0]]]
                partners = np.interp(inner, start, end).round().astype(int)
                pairs.update(zip(inner.tolist(), partners.tolist(), strict=True))

    def _long(self, here: int, there: int) -> float:
        routes = self._site.route[[here, there]]
        if routes[0] == routes[1]:
            return _LONG_OVERLAP
        return min(
            _LONG_OVERLAP, *(_MOST_OF_A_ROUTE * (self._route == each).sum() for each in routes)
        )

    def _are_apart(self, here: int, there: int) -> bool:
        """By their poses, allowing for the drift of odometry on the way between them."""
        site = self._site
        drifts = site.route_at(here).has_odometry_poses
        allowed = NEAR * site.spacing + drifts * _DRIFT * np.nansum(site.steps[there:here])
        apart = poses.distance(site.pose[here], site.pose[there])
        return bool(site.origin[here] == site.origin[there] and apart > allowed)
