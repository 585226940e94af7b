"""The only code that knows the graph's outputs, and how the presets differ in them."""

import math
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.camera import Lens
from region_drosonet_ros.core.view import VIEW_WIDTH
from region_drosonet_ros.matching import dense_check
from region_drosonet_ros.matching.calibration import FIT, Calibration, features, log_ratios
from region_drosonet_ros.matching.network import Network
from region_drosonet_ros.matching.settings import Settings
from region_drosonet_ros.matching.turns import STRAIGHT, Turn, Turner, rotation

MISS = -3.0
"""The log likelihood ratio of a place that is no candidate, and the least that any gets."""
_CERTAIN = 1e9
_LEAST_RIVALS, _RAYS_A_SHIFT = 8, 2
_PLACES_A_ROUND, _MOST_ROUNDS, _OVERLOOKED = 500, 10, 8
_LEAST_FIT, _LEAST_SCENE, _FIXED_FIT, _BARE_BUT_SAME = 0.09, 0.3, 0.35, 0.6
# Which place is best is judged more sharply than whether any is right.
_FIT_TO_LOG_RATIO = 80
_VOTE_TO_LOG_RATIO = 1.6


@dataclass(frozen=True)
class Model:
    """The trained part of a map."""

    settings: Settings
    calibration: Calibration
    graph: bytes = field(repr=False)
    empty_blocks: tuple[int, ...] = ()
    """Those of the dense check that show only the backdrop of a monotonous route."""


class Layout(Protocol):
    """What a matcher must know of how places adjoin. Places are indices."""

    spare: Array
    """For each place: whether others that look the same can stand in for it."""

    def near(self, place: int) -> Array: ...


class Evidence(NamedTuple):
    """What one view says."""

    log_ratios: Array
    """For each place: how much likelier the view is there than off the map."""
    ranking: Array
    """For each place: the higher, the better it matches this view alone."""
    votes: Array
    is_scene: bool
    """False for a covered lens."""
    turn: Turn
    candidates: Array
    features: Array
    fit_by_shift: Array


class Bearing(NamedTuple):
    """Where the middle of a place's view lies in the camera's."""

    offset: float
    """To the right, as a share of the width."""
    yaw: float
    """The turn to the left that would put it there."""


class Matcher:
    def __init__(self, model: Model, layout: Layout, lens: Lens, threads: int = 1) -> None:
        self._network = Network(model.graph, model.settings, threads)
        self._settings, self._weights = model.settings, np.array(model.calibration)
        self._wanted = sorted(self._network.outputs - {'scores', 'codes'})
        self._empty_blocks = list(model.empty_blocks)
        self._layout, self._lens = layout, lens
        shifts = np.linspace(-1, 1, 2 * dense_check.REACH * _RAYS_A_SHIFT + 1) * dense_check.REACH
        self._rays = lens.rays(
            np.outer(shifts, (VIEW_WIDTH / dense_check.COLUMNS, 0)) + lens.centre
        )
        self._usual_boost = np.where(layout.spare, -_CERTAIN, 0).astype(np.float32)
        self._turned = cache(self._prepare_turn)
        self.has_dense_check = model.settings.measures_offset

    def match(
        self,
        view: Array,
        expected: Array | None = None,
        turn: Turn = STRAIGHT,
        barred: Array | None = None,
    ) -> Evidence:
        """The `expected` places are candidates whatever their vote; the `barred` are not."""
        turner, unit_weights, seen_blocks = self._turned(turn)
        boost = self._boost(expected, barred)
        results = self._network.run(
            turner(view), self._wanted, boost=boost, unit_weights=unit_weights
        )
        got = dict(zip(self._wanted, results, strict=True))
        votes, candidates, fits = got['votes'], got['candidates'], None
        if self.has_dense_check:
            fits = dense_check.summarise(
                got['block_fit'], got['own_fit'], seen_blocks, self._settings
            )
        rivals = self._rivals(candidates, fits.whole if fits else votes[candidates])
        values = features(votes, got.get('shortlist'), candidates, rivals, fits)
        ratios = np.full(len(votes), MISS)
        ratios[candidates] = np.maximum(log_ratios(values, self._weights), MISS)
        if barred is not None:
            ratios[barred] = MISS
        if not fits:
            ranking = _VOTE_TO_LOG_RATIO * (votes - votes.mean()) / (votes.std() + 1e-9)
            no_shift = np.zeros((1, 1, len(candidates)))
            return Evidence(
                ratios, ranking.astype(float), votes, True, turn, candidates, values, no_shift
            )
        ranking, lead = ratios.copy(), fits.whole - fits.whole[rivals].sum() / len(rivals)
        ranking[candidates] += _FIT_TO_LOG_RATIO * np.maximum(lead, 0)
        return Evidence(
            ratios, ranking, votes, _is_scene(fits, rivals), turn, candidates, values, fits.by_shift
        )

    def bearing(self, evidence: Evidence, place: int) -> Bearing:
        nearest = int(abs(evidence.candidates - place).argmin())
        shift = dense_check.best_shift(evidence.fit_by_shift[..., nearest])
        column, lens = self._lens.centre[0], self._lens
        ray = rotation(evidence.turn) @ self._ray_at(shift)
        if evidence.turn != STRAIGHT:
            shift = float(lens.project(ray)[0] - column) / VIEW_WIDTH
        return Bearing(shift, math.atan2(ray[0], ray[2]))

    def region_scores(self, view: Array) -> Array:
        """The summed scores of each region's units: (regions, places). Only a shortlist's count."""
        scores, *listed = self._network.run(
            view, sorted(self._network.outputs & {'scores', 'shortlist'})
        )
        summed = np.full((self._settings.regions, len(self._usual_boost)), -np.inf)
        columns = listed[0] if listed else slice(None)
        summed[:, columns] = scores.reshape(len(summed), -1, scores.shape[1]).sum(axis=1)
        return summed

    def widened(self, view: Array, first: Evidence) -> Evidence:
        """In a large map, look among several times the candidates for one that beats `first`."""
        if (rounds := min(len(self._usual_boost) // _PLACES_A_ROUND, _MOST_ROUNDS)) < 2:
            return first
        seen, fits = first.candidates, first.features[:, FIT]
        for _ in range(rounds - 1):
            evidence = self.match(view, turn=first.turn, barred=seen)
            seen, fits = np.r_[seen, evidence.candidates], np.r_[fits, evidence.features[:, FIT]]
        wider = self.match(view, seen[np.argsort(-fits)[:_OVERLOOKED]], first.turn)
        return first if wider.ranking.argmax() in first.candidates else wider

    def without_looking(self) -> Evidence:
        """Evidence for no place."""
        places, nothing = len(self._usual_boost), np.zeros((1, 1, 1))
        misses, first = np.full(places, MISS), np.zeros(1, int)
        return Evidence(misses, misses, np.zeros(places), True, STRAIGHT, first, nothing, nothing)

    def _ray_at(self, shift: float) -> Array:
        """Through the view's middle row. Undoing a lens's distortion each time would be slow."""
        at = (shift * dense_check.COLUMNS + dense_check.REACH) * _RAYS_A_SHIFT
        first = min(int(at), len(self._rays) - 2)
        return np.asarray(
            self._rays[first] + (at - first) * (self._rays[first + 1] - self._rays[first])
        )

    def _boost(self, expected: Array | None, barred: Array | None) -> Array:
        boost = self._usual_boost.copy()
        if expected is not None and self.has_dense_check:
            boost[expected] = _CERTAIN
        if barred is not None:
            boost[barred] = -2 * _CERTAIN
        return boost

    def _rivals(self, candidates: Array, scores: Array) -> Array:
        """The candidates that are wrong if the best is right; if those are too few, the worst."""
        is_near = np.zeros(len(self._usual_boost), bool)
        is_near[self._layout.near(int(candidates[scores.argmax()]))] = True
        is_near = is_near[candidates]
        order: Array = np.lexsort((scores, is_near))
        least = min(_LEAST_RIVALS, (len(order) + 1) // 2)
        return order[: max(len(order) - np.count_nonzero(is_near), least)]

    def _prepare_turn(self, turn: Turn) -> tuple[Turner, Array, Array]:
        turner = Turner(self._lens, turn)
        regions = np.concatenate([turner.seen(grid) for grid in self._settings.grids])
        units = np.repeat(regions, self._settings.units_per_region)[:, None].astype(np.float32)
        blocks = turner.seen(dense_check.BLOCK_GRID)
        blocks[self._empty_blocks] = False
        return turner, units, np.flatnonzero(blocks | ~blocks.any())


def _is_scene(fits: dense_check.BlockFits, rivals: Array) -> bool:
    """A good part of any real scene, even a wrong one, fits some place better than noise does.

    Blocks that fit every rival are fixed to the camera, and show just as well in the dark.
    """
    if fits.relative.max() >= _BARE_BUT_SAME:
        return True
    free = fits.best[fits.best[:, rivals].sum(axis=1) < _FIXED_FIT * len(rivals)]
    if len(free) < _LEAST_SCENE * len(fits.best):
        return True
    return bool((free >= _LEAST_FIT).sum(axis=0).max() >= round(_LEAST_SCENE * len(free)))
