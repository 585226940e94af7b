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
from region_drosonet_ros.matching.calibration import Calibration, features, log_ratios
from region_drosonet_ros.matching.network import Network
from region_drosonet_ros.matching.settings import Settings
from region_drosonet_ros.matching.turns import STRAIGHT, Turn, Turner, rotation

MISS = -3.0
"""The log likelihood ratio of a place that is no candidate, and the least that any gets."""
_CERTAIN = 1e9
_LEAST_RIVALS = 8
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
        self._empty_blocks = list(model.empty_blocks)
        self._layout, self._lens = layout, lens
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
        votes, candidates, *checked = self._network.run(
            turner(view),
            ['votes', 'candidates', *(['block_fit', 'own_fit'] if self.has_dense_check else [])],
            boost=self._boost(expected, barred),
            unit_weights=unit_weights,
        )
        fits = None
        if checked:
            fits = dense_check.summarise(checked[0], checked[1], seen_blocks, self._settings)
        rivals = self._rivals(candidates, fits.whole if fits else votes[candidates])
        values = features(votes, candidates, rivals, fits)
        ratios = np.full(len(votes), MISS)
        ratios[candidates] = np.maximum(log_ratios(values, self._weights), MISS)
        if barred is not None:
            ratios[barred] = MISS
        if not fits:
            ranking = _VOTE_TO_LOG_RATIO * (votes - votes.mean()) / (votes.std() + 1e-9)
            no_shift = np.zeros((1, len(candidates)))
            return Evidence(
                ratios, ranking.astype(float), votes, True, turn, candidates, values, no_shift
            )
        ranking, lead = ratios.copy(), fits.whole - fits.whole[rivals].mean()
        ranking[candidates] += _FIT_TO_LOG_RATIO * np.maximum(lead, 0)
        return Evidence(
            ratios, ranking, votes, _is_scene(fits, rivals), turn, candidates, values, fits.by_shift
        )

    def bearing(self, evidence: Evidence, place: int) -> Bearing:
        nearest = int(abs(evidence.candidates - place).argmin())
        shift = dense_check.best_shift(evidence.fit_by_shift[:, nearest])
        (column, row), lens = self._lens.centre, self._lens
        ray = rotation(evidence.turn) @ lens.rays(np.array([column + shift * VIEW_WIDTH, row]))
        if evidence.turn != STRAIGHT:
            shift = float(lens.project(ray)[0] - column) / VIEW_WIDTH
        return Bearing(shift, math.atan2(ray[0], ray[2]))

    def region_scores(self, view: Array) -> Array:
        """The summed scores of each region's units: (regions, places)."""
        (scores,) = self._network.run(view, ['scores'])
        return np.asarray(scores.reshape(self._settings.regions, -1, scores.shape[1]).sum(axis=1))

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
        return order[: max((~is_near).sum(), least)]

    def _prepare_turn(self, turn: Turn) -> tuple[Turner, Array, Array]:
        turner = Turner(self._lens, turn)
        regions = np.concatenate([turner.seen(grid) for grid in self._settings.grids])
        units = np.repeat(regions, self._settings.units_per_region)[:, None].astype(np.float32)
        blocks = turner.seen(dense_check.BLOCK_GRID)
        blocks[self._empty_blocks] = False
        return turner, units, blocks | ~blocks.any()


def _is_scene(fits: dense_check.BlockFits, rivals: Array) -> bool:
    """A good part of any real scene, even a wrong one, fits some place better than noise does.

    Blocks that fit every rival are fixed to the camera, and show just as well in the dark.
    """
    free = np.sort(fits.best[fits.best[:, rivals].mean(axis=1) < _FIXED_FIT], axis=0)
    if len(free) < _LEAST_SCENE * len(fits.best) or fits.relative.max() >= _BARE_BUT_SAME:
        return True
    return bool(free[-round(_LEAST_SCENE * len(free))].max() >= _LEAST_FIT)
