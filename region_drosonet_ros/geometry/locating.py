"""Measuring the robot's motion from a place, by finding the place's landmarks again."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.camera import in_view
from region_drosonet_ros.core.view import VIEW_WIDTH
from region_drosonet_ros.geometry.adjustment import FROM_AFAR, FROM_NEARBY, Adjusted, adjust
from region_drosonet_ros.geometry.landmarks import LEAST_LANDMARKS, MARGIN, Scene

# A robot may be anywhere near the place and face any way, but it stays on the ground.
_ON_THE_GROUND = np.array([[3, 3, 0.05, 0.03, 0.1, 1]])
_AT_THE_PLACE = np.eye(4)[None]
_ROUNDS, _SETTLED_PIXELS, _WORTH_ANOTHER_ROUND = 4, 2.0, 8
_OTHER_DEPTH, _ENOUGH_WITNESSES, _FLAT_INFLATION = 0.35, 5, 2
_SAMPLE_STRIDE, _PROMISING = 3, 0.25
_WORTH_A_FIT = 0.3
_INLIER_PIXELS, _LEAST_SHARE, _LEAST_SHARE_OF_FOUND = 1.2, 0.45, 0.75
_OBJECT_WIDTH, _ENOUGH_BESIDE, _LEAST_SHARE_BESIDE = 0.5 * VIEW_WIDTH, 6, 0.2
# The fit's deviation, in metres. The true error can be four times that.
_MOST_DEVIATION_PER_DEPTH, _TIGHTEST, _LOOSEST, _STILL_A_GUESS = 0.01, 0.06, 0.4, 4


class Located(NamedTuple):
    motion: Array
    covariance: Array
    """Of the twist in the robot's own frame."""
    found: Array
    """The pixels of the landmarks that agree with the motion; NaN for the others."""
    nearness: float
    """The mean of theirs."""
    is_firm: bool
    """If not, it is good only as a guess."""


def locate(
    scene: Scene, image: Array, guesses: Iterable[Array], *, close: bool = False
) -> Located | None:
    """From the first guess at which most landmarks agree. A `close` guess needs less work."""
    loose = None
    for guess in guesses:
        if (located := _from_guess(scene, image, guess, close)) and located.is_firm:
            return located
        loose = loose or located
    return loose


def _from_guess(scene: Scene, image: Array, motion: Array, close: bool) -> Located | None:
    expected = scene.project(motion)
    visible = np.count_nonzero(in_view(expected, MARGIN))
    if not close and not _is_promising(scene, image, motion, visible):
        return None
    for _ in range(_ROUNDS):
        found = scene.find(image, motion, 1 if close else 3)
        if _count(found) < max(LEAST_LANDMARKS, _WORTH_A_FIT * visible):
            return None
        fit, found = _fit(scene, found, motion, FROM_NEARBY if close else FROM_AFAR)
        motion, agrees = fit.motions[0], fit.errors[0] < _INLIER_PIXELS
        if (agreeing := np.count_nonzero(agrees)) < _WORTH_ANOTHER_ROUND:
            return None
        before, expected = expected, scene.project(motion)
        visible = np.count_nonzero(in_view(expected, MARGIN))
        # Many that are found and do not agree mean another lens, or a rearranged scene.
        is_convincing = agreeing >= max(
            LEAST_LANDMARKS, _LEAST_SHARE * visible, _LEAST_SHARE_OF_FOUND * _count(found)
        )
        was_close, close = close, abs(expected - before)[agrees].sum() < _SETTLED_PIXELS * agreeing
        # The pyramid's coarse levels are misled by a changed sky, so a fine round may find more.
        if close and (was_close or is_convincing):
            break
    # Landmarks that are all far away, or all in a line, agree with many poses.
    depth = agreeing / (scene.landmarks[agrees, 2].sum() + 1e-3)
    deviation = math.sqrt(fit.covariance[0, 0] + fit.covariance[1, 1])
    most = min(max(_MOST_DEVIATION_PER_DEPTH * depth, _TIGHTEST), _LOOSEST)
    if not is_convincing or deviation > _STILL_A_GUESS * most:
        return None
    return Located(
        motion,
        fit.covariance,
        np.where(agrees[:, None], found, np.nan),
        1 / depth,
        deviation <= most,
    )


def _fit(
    scene: Scene, found: Array, motion: Array, widths: Sequence[float]
) -> tuple[Adjusted, Array]:
    """The fit, and the sightings that it used.

    Before a wall, a turn looks like a step aside, and the landmarks at other depths decide between
    them. A few of those agree with the fit even if they are mismatches, so it does without them.
    """
    fit = adjust(scene, found[None], motion[None], _AT_THE_PLACE, _ON_THE_GROUND, widths)
    nearness, agrees = scene.points[3], fit.errors[0] < _INLIER_PIXELS
    if (count := np.count_nonzero(agrees)) < _WORTH_ANOTHER_ROUND:
        return fit, found
    usual = np.sort(nearness[agrees])[count // 2]
    stands_out = (abs(nearness - usual) > _OTHER_DEPTH * usual) & (fit.errors[0] < np.inf)
    if np.count_nonzero(stands_out & agrees) >= _ENOUGH_WITNESSES:
        return fit, found
    if stands_out.any():
        found = np.where(stands_out[:, None], np.nan, found)
        fit = adjust(scene, found[None], fit.motions, _AT_THE_PLACE, _ON_THE_GROUND, widths)
    # The noise in a wall's depths passes for relief, which makes the fit surer than it is.
    return fit._replace(covariance=_FLAT_INFLATION**2 * fit.covariance), found


def _count(found: Array) -> int:
    return len(found) - np.count_nonzero(np.isnan(found[:, 0]))


def _is_promising(scene: Scene, image: Array, motion: Array, visible: int) -> bool:
    """Most searches fail, which a sample of the landmarks shows sooner."""
    if (sample := visible / _SAMPLE_STRIDE) < LEAST_LANDMARKS:
        return True
    return _count(scene.find(image, motion, 3, _SAMPLE_STRIDE)) >= _PROMISING * sample


def spans_the_view(scene: Scene, located: Located) -> bool:
    """One object that has been moved agrees with itself, so what lies beside it must agree too."""
    expected, agrees = scene.project(located.motion), ~np.isnan(located.found[:, 0])
    visible = in_view(expected, MARGIN)
    columns = expected[visible, 0]
    beside = (columns < columns[:, None]) | (columns > columns[:, None] + _OBJECT_WIDTH)
    counts, agreeing = beside.sum(axis=1), (beside & agrees[visible]).sum(axis=1)
    return not ((counts >= _ENOUGH_BESIDE) & (agreeing < _LEAST_SHARE_BESIDE * counts)).any()
