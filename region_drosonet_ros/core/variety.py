"""How much of the view changes along a route. On an open road, sky and tarmac never do."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.view import Glimpse

_FAR = np.array([8, 12, 16, 24, 32, 48])
# The change between views that lie far apart, and the variety that it stands for.
_CHANGES, _VARIETIES = (0.04, 0.15, 0.3), (0.03, 0.11, 1.0)
_NOISE, _STEPS_TO_FAR, _NEIGHBOURS = 0.005, 10, 15


def set_variety(glimpses: Sequence[Glimpse]) -> None:
    """Of each of a drive's glimpses: 1 in an ordinary scene, and less in a monotonous one."""
    for glimpse, share in zip(glimpses, variety(glimpses).tolist(), strict=True):
        glimpse.variety = share


def variety(glimpses: Sequence[Glimpse]) -> Array:
    outlines, ordinary = np.array([glimpse.outline for glimpse in glimpses]), np.ones(len(glimpses))
    if len(kept := _distinct(outlines, _NOISE)) < 2 * _FAR[0]:
        return ordinary
    # Counted in steps of the view, "far" depends on neither the speed nor the frame rate.
    usual_change = 1 - np.square(outlines[kept].mean(axis=0)).sum()
    step = np.clip(usual_change, _STEPS_TO_FAR * _NOISE, _CHANGES[-1]) / _STEPS_TO_FAR
    if len(kept := _distinct(outlines, step)) < 2 * _FAR[0]:
        return ordinary
    outlines, changes = outlines[kept], np.full((2, len(_FAR), len(kept)), np.nan)
    for row, far in enumerate(_FAR):
        change = 1 - np.einsum('ij,ij->i', outlines[far:], outlines[:-far])
        changes[0, row, far:] = changes[1, row, :-far] = change
    # One bridge does not end a monotonous stretch, even at the start of the drive.
    reach = min(_NEIGHBOURS, (len(kept) - 1) // 2)
    windows = sliding_window_view(np.nanmedian(changes, axis=(0, 1)), 2 * reach + 1)
    around = np.pad(np.median(windows, axis=1), reach, 'edge')
    return np.asarray(
        np.interp(range(len(glimpses)), kept, np.interp(around, _CHANGES, _VARIETIES))
    )


def _distinct(outlines: Array, change: float) -> list[int]:
    kept: list[int] = []
    for index, outline in enumerate(outlines):
        if not kept or 1 - outline @ outlines[kept[-1]] >= change:
            kept.append(index)
    return kept
