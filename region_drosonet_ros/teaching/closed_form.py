"""Training every unit's W in one solve, in time linear in the number of places."""

from collections.abc import Iterable

import numpy as np

from region_drosonet_ros.arrays import Array

_RIDGE = 0.3


def fit_units(batches: Iterable[Array]) -> Iterable[tuple[Array, Array]]:
    """Each unit's weights and mean code, from binary codes of (places, views, units, hidden).

    W = (C + ridge I)^-1 M, where M holds each place's mean centred code and C is the covariance
    of all codes. Each column is then scaled so that no place is favoured.
    """
    counts, moments, views = [], np.zeros(()), 1
    for batch in batches:
        _, views, units, hidden = batch.shape
        counts.append(batch.sum(axis=1, dtype=np.uint8))
        codes = batch.reshape(-1, units, hidden).swapaxes(0, 1).astype(np.float32, order='C')
        moments = moments + codes.swapaxes(1, 2) @ codes
    for unit, unit_moments in enumerate(moments):
        means = np.concatenate([count[:, unit] for count in counts]).T / np.float32(views)
        centre = means.mean(axis=1, keepdims=True)
        covariance = unit_moments / (views * means.shape[1]) - centre @ centre.T
        means -= centre
        weights = np.linalg.inv(covariance + _RIDGE * np.eye(len(means))).astype(np.float32) @ means
        yield weights / np.sqrt((weights * means).sum(axis=0) + 1e-6), centre[:, 0]
