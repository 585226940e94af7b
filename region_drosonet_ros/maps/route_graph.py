"""Which places adjoin. Nothing else assumes that a neighbour is the next index.

A spot is one place, or several in a row that look the same. A run is a stretch of spots that was
driven without a break. A link may join the end of a run to any other spot, and twins are passes
of one spot. Lookalikes are different spots that no view tells apart.
"""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from region_drosonet_ros.arrays import Array

NEAR = 5
"""How many spots from the truth an answer may lie."""
REACH = 12
"""The longest step, in spots."""
NO_PAIRS = np.empty((0, 2), int)
_ROW = 2 * REACH
# Which step leads from each place in two rows to each in one; -1 for none.
_BANDS = (np.arange(_ROW) + _ROW - np.arange(2 * _ROW)[:, None]).reshape(2, _ROW, _ROW)
_BANDS[(_BANDS < 0) | (_BANDS > _ROW)] = -1


class RouteGraph:
    """Places and spots are indices here."""

    def __init__(
        self, repeats: Array, links: Array, twins: Array = NO_PAIRS, lookalikes: Array = NO_PAIRS
    ) -> None:
        """`repeats` marks places that look like the one before. The rest are pairs of places."""
        self.links, self.twins, self.lookalikes = links, twins, lookalikes
        follows = np.zeros(len(repeats), bool)
        follows[links[links[:, 1] == links[:, 0] + 1, 1]] = True
        starts_spot = ~(repeats & follows)
        self.spot_of, self._firsts = np.cumsum(starts_spot) - 1, np.flatnonzero(starts_spot)
        self._ends = np.append(self._firsts[1:], len(repeats))
        self.spots = len(self._firsts)
        stride = ((self._ends - self._firsts + 1) // 2)[self.spot_of]
        self.spare = (np.arange(len(repeats)) - self._firsts[self.spot_of]) % stride != stride // 2
        self._lane, self._position = self._lay_out(follows[self._firsts], self.spot_of[links])
        self._twin_spots = np.unique(self.spot_of[twins], axis=0)
        self._twins_of, self._lookalikes_of = (
            _partners(self.spot_of[each]) for each in (twins, lookalikes)
        )
        self.near = lru_cache(64)(self._near)
        self.along = lru_cache(64)(self._along)
        self.near_spots = lru_cache(64)(self._near_spots)

    def _along(self, spot: int, steps: int) -> tuple[Array, Array]:
        """The spots up to `steps` from this one, and how many steps ahead each lies."""
        middle = int(self._position[spot])
        window = self._lane[middle - steps : middle + steps + 1]
        on_map = (window < self.spots).nonzero()[0]
        return window[on_map], on_map - steps

    def passes(self, spot: int) -> list[int]:
        """This spot, and then its twins."""
        return [spot, *self._twins_of.get(spot, ())]

    def same_views(self, spot: int) -> list[int]:
        """Its passes, and then its lookalikes."""
        return [*self.passes(spot), *self._lookalikes_of.get(spot, ())]

    def _near_spots(self, spot: int) -> Array:
        """Within NEAR steps, on every pass."""
        passes = [self.along(each, NEAR)[0] for each in self.passes(spot)]
        return np.array(sorted({spot for each in passes for spot in each.tolist()}))

    def around(self, place: int, back: int, ahead: int) -> Array:
        """The places from `back` spots before this one's to `ahead` spots after it."""
        spots, offsets = self.along(self.spot_of[place], max(back, ahead))
        return self.places_of(spots[(offsets >= -back) & (offsets <= ahead)])

    def places_of(self, spots: Array | list[int]) -> Array:
        if self.spots == len(self.spot_of):
            return np.asarray(spots, int)
        bounds = zip(self._firsts[spots].tolist(), self._ends[spots].tolist(), strict=True)
        return np.array([place for each in bounds for place in range(*each)], int)

    def best_of_spots(self, values: Array) -> Array:
        """From a value for each place, the highest in each spot."""
        if self.spots == len(self.spot_of):
            return values
        return np.asarray(np.maximum.reduceat(values, self._firsts))

    def tied(self, values: Array) -> Array:
        """From a value for each place, the highest among it and its lookalikes."""
        return _highest(values, self.lookalikes)

    def pooled(self, values: Array) -> Array:
        """The same, and among its twins too."""
        return _highest(self.tied(values), self.twins)

    def step(self, belief: Array, motion: Array, crossing: float) -> Array:
        """Move by `motion`, the chances of steps from -REACH to REACH. Dead ends leak.

        A share `crossing` changes to each other pass, which is how junctions are taken.
        """
        # A convolution, as one product of matrices: several times faster in a large map.
        lane = np.zeros((len(self._lane) // _ROW + 2, _ROW))
        lane.ravel()[REACH:][self._position] = belief
        first, second = np.append(motion, 0)[_BANDS]
        spread = (lane[:-1] @ first + lane[1:] @ second).ravel()[: len(self._lane)]
        moved = np.bincount(self._lane, spread)[: self.spots]
        if len(self._twin_spots):
            spots, twins = self._twin_spots.T
            flow = crossing * moved[spots] / np.bincount(spots)[spots]
            moved += np.bincount(twins, flow, self.spots) - np.bincount(spots, flow, self.spots)
        return moved

    def _near(self, place: int) -> Array:
        return self.places_of(self.near_spots(int(self.spot_of[place])))

    def _lay_out(self, follows: Array, links: Array) -> tuple[Array, Array]:
        """All runs in one row, each between the spots that its ends lead to, or "off the map"."""
        links = links[links[:, 0] != links[:, 1]]
        # Where a spot has a choice, it stays on its run.
        links = links[np.argsort(links[:, 1] == links[:, 0] + 1, kind='stable')].tolist()
        forward, backward = dict(links), {after: before for before, after in links}

        def beyond(spot: int, way: dict[int, int]) -> list[int]:
            return [spot := way.get(spot, self.spots) for _ in range(REACH)]

        lane: list[int] = []
        position: list[int] = []
        starts = np.flatnonzero(~follows).tolist()
        for start, end in zip(starts, [*starts[1:], self.spots], strict=True):
            lane += beyond(start, backward)[::-1]
            position += range(len(lane), len(lane) + end - start)
            lane += [*range(start, end), *beyond(end - 1, forward)]
        return np.array(lane), np.array(position)


def _partners(pairs: Array) -> dict[int, list[int]]:
    partners = defaultdict(list)
    for spot, partner in np.unique(pairs, axis=0).tolist():
        partners[spot].append(partner)
    return partners


def _highest(values: Array, pairs: Array) -> Array:
    if not len(pairs):
        return values
    result = values.copy()
    np.maximum.at(result, pairs[:, 0], values[pairs[:, 1]])
    return result
