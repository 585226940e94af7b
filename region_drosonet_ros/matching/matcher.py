"""The only code that knows the graph's outputs, and how the presets differ in them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.matching import dense_check
from region_drosonet_ros.matching.calibration import Calibration, features, log_ratios
from region_drosonet_ros.matching.network import Network
from region_drosonet_ros.matching.settings import Settings

_CERTAIN_CANDIDATE = 1e9
# Any real scene, even a wrong one, fits some place better than a blur or noise does.
_LEAST_FIT, _LEAST_RELATIVE_FIT = 0.085, 0.3
_USUAL_RELATIVE_FIT = 0.85


@dataclass(frozen=True)
class Model:
    """The trained part of a map."""

    settings: Settings
    calibration: Calibration
    graph: bytes = field(repr=False)


class Evidence(NamedTuple):
    """What one view says. Places are indices."""

    log_ratios: Array
    """For each place: how much likelier the view is there than off the map."""
    ranking: Array
    """For each place: the higher, the better it matches this view alone."""
    votes: Array
    codes: Array
    is_scene: bool
    """False for a covered lens."""
    candidates: Array
    features: Array
    relative_fit: Array
    """For each candidate: its fit as a share of what its own view would get."""
    shift_fit: Array

    def nearest_candidate(self, place: int) -> int:
        return int(abs(self.candidates - place).argmin())

    def offset(self, place: int) -> float:
        return dense_check.best_shift(self.shift_fit[:, self.nearest_candidate(place)])


class Matcher:
    def __init__(self, model: Model, places: int, threads: int = 1) -> None:
        self._network = Network(model.graph, model.settings, threads)
        self._model, self._places = model, places
        self.has_dense_check = model.settings.candidates > 0

    def match(self, view: Array, expected: Array) -> Evidence:
        """The `expected` places get the dense check, whatever their vote."""
        boost = np.zeros(self._places, np.float32)
        outputs = ['codes', 'votes', 'candidates']
        if self.has_dense_check:
            boost[expected] = _CERTAIN_CANDIDATE
            outputs += ['fit', 'relative_fit', 'shift_fit']
        codes, votes, candidates, *checked = self._network.run(view, outputs, boost=boost)
        fit, relative_fit, shift_fit = checked or _unchecked(len(candidates))
        values = features(votes, candidates, fit, shift_fit)
        ratios = log_ratios(values, candidates, self._places, self._model.calibration)
        return Evidence(
            log_ratios=ratios,
            ranking=ratios if self.has_dense_check else votes,
            votes=votes,
            codes=codes,
            is_scene=bool(fit.max() >= _LEAST_FIT or relative_fit.max() >= _LEAST_RELATIVE_FIT),
            candidates=candidates,
            features=values,
            relative_fit=relative_fit,
            shift_fit=shift_fit,
        )

    def region_scores(self, view: Array) -> Array:
        """The summed scores of each region's units: (regions, places)."""
        (scores,) = self._network.run(view, ['scores'])
        return np.asarray(scores.reshape(self._model.settings.regions, -1, self._places).sum(1))


def _unchecked(candidates: int) -> list[Array]:
    """In place of the dense check's outputs: values that tell no candidate from another."""
    nothing = np.zeros(candidates)
    return [nothing, nothing + _USUAL_RELATIVE_FIT, nothing[None]]
