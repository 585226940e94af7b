"""Measuring the robot's motion from a place, by finding the place's landmarks again."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.camera import in_view
from region_drosonet_ros.core.view import VIEW_WIDTH
from region_drosonet_ros.geometry.adjustment import FROM_AFAR, FROM_NEARBY, adjust
from region_drosonet_ros.geometry.landmarks import LEAST_LANDMARKS, MARGIN, Scene

# A robot may be anywhere near the place and face any way, but it stays on the ground.
_ON_THE_GROUND = np.array([[3, 3, 0.05, 0.03, 0.1, 1]])
_AT_THE_PLACE = np.eye(4)[None]
_ROUNDS, _SETTLED_PIXELS, _WORTH_ANOTHER_ROUND = 4, 2.0, 8
_SAMPLE_STRIDE, _PROMISING = 3, 0.25
_WORTH_A_FIT, _NEARLY_ALL, _WIDE_SPREAD = 0.3, 0.8, VIEW_WIDTH / 6
_INLIER_PIXELS, _LEAST_SHARE, _LEAST_SHARE_OF_FOUND = 1.2, 0.45, 0.75
_OBJECT_WIDTH, _ENOUGH_BESIDE, _LEAST_SHARE_BESIDE = 0.5 * VIEW_WIDTH, 6, 0.2
_MOST_DEVIATION, _MOST_DEVIATION_PER_DEPTH = 0.1, 0.01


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
    if not close and not _is_promising(scene, image, motion, expected):
        return None
    for _ in range(_ROUNDS):
        found = scene.find(image, motion, 1 if close else 3)
        worth_a_fit = max(
            LEAST_LANDMARKS, _WORTH_A_FIT * np.count_nonzero(in_view(expected, MARGIN))
        )
        if np.count_nonzero(~np.isnan(found[:, 0])) < worth_a_fit:
            return None
        fit = adjust(
            scene,
            found[None],
            motion[None],
            _AT_THE_PLACE,
            _ON_THE_GROUND,
            FROM_NEARBY if close else FROM_AFAR,
        )
        motion, agrees = fit.motions[0], fit.errors[0] < _INLIER_PIXELS
        if agrees.sum() < _WORTH_ANOTHER_ROUND:
            return None
        before, expected = expected, scene.project(motion)
        was_close, close = (
            close,
            abs(expected - before)[agrees].sum() / agrees.sum() < _SETTLED_PIXELS,
        )
        # The pyramid's coarse levels are misled by a changed sky, so a fine round may find more.
        if close and (was_close or _is_convincing(expected, found, agrees)):
            break
    # Landmarks that are all far away, or all in a line, agree with many poses.
    depth = agrees.sum() / (scene.landmarks[agrees, 2].sum() + 1e-3)
    deviation = math.sqrt(fit.covariance[0, 0] + fit.covariance[1, 1])
    most = min(_MOST_DEVIATION + _MOST_DEVIATION_PER_DEPTH * depth, 0.5)
    if deviation > most or not _is_convincing(expected, found, agrees):
        return None
    # In a narrow part of the view, a turn can pass for a step aside, if some may disagree.
    spread = cv2.meanStdDev(found[agrees, 0])[1].item() / _WIDE_SPREAD
    do_all_agree = agrees.sum() >= _NEARLY_ALL * np.count_nonzero(in_view(expected, MARGIN))
    is_firm = bool(do_all_agree or deviation <= most * spread**4)
    return Located(
        motion, fit.covariance, np.where(agrees[:, None], found, np.nan), 1 / depth, is_firm
    )


def _is_promising(scene: Scene, image: Array, motion: Array, expected: Array) -> bool:
    """Most searches fail, which a sample of the landmarks shows sooner."""
    sample = np.count_nonzero(in_view(expected, MARGIN)) / _SAMPLE_STRIDE
    if sample < LEAST_LANDMARKS:
        return True
    found = scene.find(image, motion, 3, _SAMPLE_STRIDE)
    return bool(np.count_nonzero(~np.isnan(found[:, 0])) >= _PROMISING * sample)


def _is_convincing(expected: Array, found: Array, agrees: Array) -> bool:
    visible, count = in_view(expected, MARGIN), agrees.sum()
    if count < max(LEAST_LANDMARKS, _LEAST_SHARE * visible.sum()):
        return False
    # Many that are found and do not agree mean another lens, or a scene that has been rearranged.
    return bool(count >= _LEAST_SHARE_OF_FOUND * (~np.isnan(found[:, 0])).sum())


def spans_the_view(scene: Scene, located: Located) -> bool:
    """One object that has been moved agrees with itself, so what lies beside it must agree too."""
    expected, agrees = scene.project(located.motion), ~np.isnan(located.found[:, 0])
    visible = in_view(expected, MARGIN)
    columns = expected[visible, 0]
    beside = (columns < columns[:, None]) | (columns > columns[:, None] + _OBJECT_WIDTH)
    counts, agreeing = beside.sum(axis=1), (beside & agrees[visible]).sum(axis=1)
    return not ((counts >= _ENOUGH_BESIDE) & (agreeing < _LEAST_SHARE_BESIDE * counts)).any()
