"""How much a frame speaks for each place, against the robot being off the map."""

from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.model.network import Observation

# Likeness beyond this is no more proof, so two equal places stay about equal.
_SATURATION = 15.0


class Calibration(NamedTuple):
    """The weights of a candidate's `features`, which sum to its log likelihood ratio."""

    similarity: float
    blandness: float
    vote: float
    bias: float
    miss: float
    """The log likelihood ratio of a place that is no candidate, and the least that any gets."""


# Fitted by `python -m benchmarks.calibration`.
CALIBRATIONS = {
    'robust': Calibration(similarity=219.28, blandness=-97.64, vote=0.57, bias=-1.03, miss=-2.7),
    'paper': Calibration(similarity=0.0, blandness=0.0, vote=1.0, bias=-1.0, miss=-1.0),
}


def features(observation: Observation) -> Array:
    """Each candidate's leads over the middle candidate, and a 1: (candidates, 4).

    Most candidates are the best of the wrong places. They score higher in a larger map or a more
    monotonous scene, so measuring against them allows for both. Blandness is how well a place fits
    at any shift at all, as long lines and bare walls do.
    """
    votes, candidates = observation.votes, observation.candidates
    values = np.zeros((4, len(candidates)))
    if observation.similarity is not None and observation.shift_fit is not None:
        values[0] = observation.similarity
        values[1] = np.sqrt(observation.shift_fit.sum(axis=0) / len(observation.shift_fit))
    values[2] = votes[candidates] / (votes.std() + 1e-9)
    values -= np.sort(values)[:, (len(candidates) - 1) // 2, None]
    values[3] = 1
    return values.T


def log_ratios(observation: Observation, calibration: Calibration) -> Array:
    """For every place."""
    raw = (features(observation) * calibration[:4]).sum(axis=1)
    ratios = np.full(len(observation.votes), calibration.miss)
    saturated = _SATURATION * np.tanh(raw / _SATURATION)
    ratios[observation.candidates] = np.maximum(saturated, calibration.miss)
    return ratios
