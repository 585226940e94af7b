"""How much a frame speaks for each place, against the robot being off the map."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array

# Beyond this, a better fit adds ever less proof, so two good lookalikes stay about equal.
_SATURATION = 10.0
_SMALL_MAP, _LARGE_MAP = 100, 1000


class Calibration(NamedTuple):
    """The weights of a candidate's `features`, which sum to its log likelihood ratio."""

    fit: float
    fit_at_any_shift: float
    vote: float
    small_map: float
    bias: float
    miss: float
    """The log likelihood ratio of a place that is no candidate, and the least that any gets."""


# Fitted by `python -m benchmarks.calibration`.
CALIBRATIONS = {
    'robust': Calibration(218.97, -122.37, 0.62, -2.41, -0.67, -3.41),
    'paper': Calibration(0.0, 0.0, 0.82, -1.68, 1.28, -2.45),
}


def features(votes: Array, candidates: Array, fit: Array, shift_fit: Array) -> Array:
    """Each candidate's leads over the middle candidate, the map's smallness and a 1.

    Most candidates are the best of the wrong places. They score higher in a larger map or a more
    monotonous scene, so measuring against them allows for both. Long lines and bare walls fit at
    any shift, which counts against. In a small map the middle candidate is no
    lookalike at all, so any lead over it means less.
    """
    values = np.zeros((5, len(candidates)))
    values[0] = fit
    values[1] = np.sqrt(shift_fit.sum(axis=0) / len(shift_fit))
    # In a large map most places get no vote, which shrinks the deviation but proves nothing.
    deviation = cv2.meanStdDev(votes)[1].item() * max(len(votes) / _LARGE_MAP, 1) ** 0.5
    values[2] = votes[candidates] / (deviation + 1e-9)
    values -= np.sort(values)[:, (len(candidates) - 1) // 2, None]
    values[3] = max(math.log(_SMALL_MAP / len(votes)), 0)
    values[4] = 1
    return values.T


def log_ratios(values: Array, candidates: Array, places: int, calibration: Calibration) -> Array:
    """For every place, from the candidates' features."""
    raw = (values * calibration[:-1]).sum(axis=1)
    ratios = np.full(places, calibration.miss)
    saturated = _SATURATION * np.arcsinh(raw / _SATURATION)
    ratios[candidates] = np.maximum(saturated, calibration.miss)
    return ratios
