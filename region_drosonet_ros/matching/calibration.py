"""How much a view speaks for each candidate, against the robot being off the map.

Most candidates are the best of the wrong places. Each block of a candidate is measured against
theirs, which allows for the map's size and monotony and cancels whatever is fixed to the camera.
No block can count for more than any other, so one object cannot carry a match.
"""

import math
from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.matching.dense_check import BlockFits

SATURATION = 6.0
_SMALL_MAP, _LARGE_MAP = 100, 1000
# A shortlist holds only likely places, whose votes differ more than those of a whole map do.
_SHORTLIST_SPREAD = 0.5
_GOOD_RIVAL, _FULL_LEAD, _CLEAR_WIN = 0.85, 0.1, 0.05


class Calibration(NamedTuple):
    """The weights of a candidate's features. Their sum, saturated, is its log likelihood ratio."""

    lead: float
    """The blocks' mean lead over a good rival's, from -1 to 1."""
    wins: float
    """The share of the blocks that clearly lead."""
    sharpness: float
    """How much better the blocks fit at their best shift than at any other. Lines have none."""
    fit: float
    """It counts against: a fit that is not sharp, and that the rivals share, proves nothing."""
    relative_fit: float
    """The fit as a share of what the place's own view gets."""
    vote: float
    """Its lead over the middle rival's."""
    small_map: float
    """In a small map the rivals are no lookalikes at all, so any lead over them means less."""
    bias: float


# Fitted by `python -m benchmarks.calibration`.
CALIBRATIONS = {
    'robust': Calibration(5.91, 19.59, 61.48, -120.26, 27.4, 0.52, -5.46, 4.28),
    'paper': Calibration(0.0, 0.0, 0.0, 0.0, 0.0, 0.79, -2.33, 0.57),
}


FIT = Calibration._fields.index('fit')


def features(
    votes: Array, shortlist: Array | None, candidates: Array, rivals: Array, fits: BlockFits | None
) -> Array:
    """A row for each candidate, in the order of Calibration. `rivals` picks the wrong ones."""
    values = np.zeros((len(Calibration._fields), len(candidates)))
    if fits:
        lead = fits.best - _quantile(fits.best.take(rivals, axis=1), _GOOD_RIVAL)[:, None]
        by_block = np.empty((3, *lead.shape), np.float32)
        np.minimum(np.maximum(lead, -_FULL_LEAD), _FULL_LEAD, out=by_block[0])
        np.minimum(np.maximum(lead, 0), _CLEAR_WIN, out=by_block[1])
        np.sqrt(np.maximum(fits.best - fits.elsewhere, 0), out=by_block[2])
        # Where a turn leaves fewer blocks, chance moves their mean further.
        trust = math.sqrt(fits.seen)
        values[:3] = np.full(len(lead), 1 / len(lead), np.float32) @ by_block
        values[0] *= trust / _FULL_LEAD
        values[1] *= trust / _CLEAR_WIN
        values[FIT], values[4] = fits.whole, fits.relative
    # In a large map most places get no vote, which shrinks the deviation but proves nothing.
    size = max(len(votes) / _LARGE_MAP, 1)
    if shortlist is None:
        deviation = _deviation(votes) * size**0.5
    else:
        deviation = _deviation(votes[shortlist]) * _SHORTLIST_SPREAD * size**0.15
    values[5] = votes[candidates] / (deviation + 1e-9)
    values[5] -= _quantile(values[5:6, rivals], 0.5)
    values[6] = max(math.log(_SMALL_MAP / len(votes)), 0)
    values[7] = 1
    return values.T


def log_ratios(values: Array, weights: Calibration | Array) -> Array:
    """Ever more of the same adds ever less proof, so two good lookalikes stay about equal."""
    return np.asarray(SATURATION * np.arcsinh(values @ np.asarray(weights) / SATURATION))


def _deviation(values: Array) -> float:
    centred = values - values.sum() / len(values)
    return math.sqrt(centred @ centred / len(values))


def _quantile(rows: Array, share: float) -> Array:
    return np.sort(rows)[:, round(share * (rows.shape[1] - 1))]
