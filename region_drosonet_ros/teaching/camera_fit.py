"""The lens and mounting under which a recording's images move as its poses say.

Each round measures the motion between neighbours from their images. A wrong focal length shows as
turns of the wrong size, and a wrong mounting as travel in the wrong direction.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.camera import Camera
from region_drosonet_ros.geometry.adjustment import FROM_NEARBY, adjust
from region_drosonet_ros.teaching.processes import forked_map
from region_drosonet_ros.teaching.triangulation import Drive

_PAIRS, _PAIRS_FOR_CHOOSING, _ROUNDS = 48, 6, 8
_LEAST_TRAVEL, _LEAST_TURN, _MOST_TURN = 0.3, math.radians(8), math.radians(40)
_LEAST_INLIERS = 15
_CLEARLY_BETTER, _MOST_OF_THEM = 1.1, 0.6
# Deviations of the unknowns: the base's twist, then the focal length's logarithm.
_PRIOR = np.array([0.3, 0.05, 0.01, 0.05, 0.5, 0.5, 1.0])
_LEAST_NOISE = np.array([0.005] * 3 + [math.radians(0.1)] * 3)
_WOBBLE = math.radians(0.3)
_OUTLYING, _ZOOM_NUDGE = 10, 0.03
_LARGEST_ZOOM_STEP, _SETTLED = 0.3, 0.004


class CameraFit(NamedTuple):
    camera: Camera
    focal_deviation: float
    """As a share of the focal length."""
    direction_deviation: float


class _Motion(NamedTuple):
    """Twists between two places. Images fix some directions of theirs far better than others."""

    recorded: Array
    seen: Array
    covariance: Array
    by_zoom: Array
    """How much less would be seen with a longer lens."""


def best_fitting(drive: Drive, cameras: list[Camera]) -> Camera:
    """The first, if it explains most of the images or no other explains clearly more."""
    pairs, held = _pairs(drive, _PAIRS_FOR_CHOOSING), np.array([0.03] * 6)

    def explained(camera: Camera) -> tuple[int, int]:
        inliers = [drive.triangulate(camera, a, [b], held).inliers for a, b in pairs]
        return sum(each.sum() for each in inliers), sum(each.size for each in inliers)

    first, corners = explained(cameras[0])
    if first >= _MOST_OF_THEM * corners:
        return cameras[0]
    counts = [first * _CLEARLY_BETTER, *(count for count, _ in forked_map(explained, cameras[1:]))]
    return cameras[int(np.argmax(counts))]


def fit_camera(drive: Drive, camera: Camera, *, lens: bool, mount: bool) -> CameraFit | None:
    """Adjust the parts that are named. None if the images show no motion that can be measured."""
    pairs, moved = _pairs(drive, _PAIRS), np.zeros(7)
    prior = np.where([mount] * 6 + [lens], _PRIOR, 1e-6)
    for _ in range(_ROUNDS):
        motions = _measure(drive, camera, pairs)
        if len(motions) < max(len(pairs) / 4, 1):
            return None
        step, deviation = _solve(motions, moved, prior)
        step[6] = np.clip(step[6], -_LARGEST_ZOOM_STEP, _LARGEST_ZOOM_STEP)
        zoomed = camera.lens.zoomed(math.exp(step[6]))
        camera, moved = Camera(zoomed, rigid.from_twist(step[:6]) @ camera.mount), moved + step
        if (abs(step[3:]) < np.maximum(_SETTLED, deviation[3:] / 2)).all():
            break
    # Without recorded turns, an ever longer lens explains any wobble away.
    turning = np.linalg.norm([motion.recorded[5] for motion in motions]) + 1e-9
    return CameraFit(
        camera, max(deviation[6], lens * float(_WOBBLE / turning)), math.hypot(*deviation[4:6])
    )


def _pairs(drive: Drive, count: int) -> list[tuple[int, int]]:
    """Half from the sharpest bends, which show the lens, and half from all along the route."""
    pairs, start = [], 0
    for place in range(1, len(drive.poses)):
        (motion,) = drive.motions(start, [place])
        if rigid.length(motion) >= _LEAST_TRAVEL or rigid.angle(motion) >= _LEAST_TURN:
            pairs += [(start, place)] if rigid.angle(motion) <= _MOST_TURN else []
            start = place

    def bend(pair: tuple[int, int]) -> float:
        # By the poses around the pair, so that its own noise does not choose it.
        before, after = max(pair[0] - 1, 0), min(pair[1] + 1, len(drive.poses) - 1)
        return rigid.angle(drive.motions(before, [after])[0])

    evenly = pairs[:: max(2 * len(pairs) // count, 1)]
    return sorted({*sorted(pairs, key=bend)[-count // 2 :], *evenly})


def _measure(drive: Drive, camera: Camera, pairs: list[tuple[int, int]]) -> list[_Motion]:
    def measure(pair: tuple[int, int]) -> _Motion | None:
        (recorded,) = drive.motions(pair[0], pair[1:])
        slack = np.array([[0.03 + 0.15 * rigid.length(recorded)] * 3 + [0.2] * 3])
        scene, found, fit = result = drive.triangulate(camera, pair[0], pair[1:], slack)
        if result.inliers.sum() < _LEAST_INLIERS:
            return None

        def seen_with(zoom: float) -> Array:
            zoomed = replace(scene, camera=replace(camera, lens=camera.lens.zoomed(zoom)))
            refit = adjust(zoomed, found, fit.motions, recorded[None], slack, FROM_NEARBY)
            return rigid.to_twist(refit.motions[0])

        seen = seen_with(1)
        by_zoom = (seen - seen_with(1 + _ZOOM_NUDGE)) / _ZOOM_NUDGE
        return _Motion(rigid.to_twist(recorded), seen, fit.covariance, by_zoom)

    return [motion for motion in forked_map(measure, pairs) if motion]


def _solve(motions: list[_Motion], moved: Array, prior: Array) -> tuple[Array, Array]:
    """Robust least squares for a step of the unknowns, and their deviations."""
    recorded, seen, uncertainty, by_zoom = map(np.array, zip(*motions, strict=True))
    by_travel, by_turn = (np.cross(np.eye(3), recorded[:, None, at : at + 3]) for at in (0, 3))
    slopes = np.zeros((len(seen), 6, 7))
    slopes[:, :3, :3], slopes[:, :3, 3:6], slopes[:, 3:, 3:6] = by_turn, by_travel, by_turn
    slopes[:, :, 6] = by_zoom
    misses, step = seen - recorded, np.zeros(7)
    for _ in range(5):
        left = misses - slopes @ step
        noise = np.maximum(1.5 * np.median(abs(left), axis=0), _LEAST_NOISE)
        weights = np.linalg.inv(uncertainty + np.diag(noise**2))
        weights /= 1 + (left[:, None] @ weights @ left[..., None]) / _OUTLYING
        weighted = (weights @ slopes).reshape(-1, 7).T
        covariance = np.linalg.inv(weighted @ slopes.reshape(-1, 7) + np.diag(prior**-2))
        step = covariance @ (weighted @ misses.ravel() - moved / prior**2)
    return step, np.sqrt(np.diag(covariance))
