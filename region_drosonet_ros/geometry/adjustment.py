"""Bundle adjustment around one place. Teaching, checking the camera and localizing all use it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.camera import Camera
from region_drosonet_ros.geometry.landmarks import Scene

PIXEL_NOISE = 0.5
FROM_AFAR, FROM_NEARBY = (8, 5, 3, 2, 1, 1), (3, 1.5, 1)
"""For each step, the error in pixels at which a sighting loses its weight."""
# In metres or radians: after a step this small, the slopes still hold.
_LINEAR_STEP = 0.01
_NUDGE, _NEARNESS, _MISS = 1e-6, 6, 7
# A nudge along each part of the twist, and two motions that are left as they are.
_NUDGED = np.array([rigid.from_twist(-_NUDGE * twist) for twist in np.eye(8, 6)])


class Adjusted(NamedTuple):
    motions: Array
    covariance: Array
    """Of all the motions' twists."""
    nearness: Array
    nearness_deviation: Array
    errors: Array
    """In pixels, for each view and landmark; infinite where it was not found."""


def adjust(
    scene: Scene,
    found: Array,
    motions: Array,
    expected: Array,
    deviations: Array,
    widths: Sequence[float],
) -> Adjusted:
    """Fit the views' motions and the landmarks' nearness to the pixels `found`.

    Each starts at `motions` and is held to `expected` by the `deviations` of its twist. Each
    nearness is held to the scene's.
    """
    (views, count, _), camera = found.shape, scene.camera
    found = found.transpose(0, 2, 1)
    seen = ~np.isnan(found[:, 0])
    found, trust = np.where(seen[:, None], found, 0), seen / PIXEL_NOISE**2
    known, certainty = scene.points[3], scene.landmarks[:, 3].astype(float) ** -2
    points, stiffness = scene.points.copy(), (deviations**-2.0).ravel()
    springs = np.diag(stiffness)
    to_camera, from_expected = (
        (rigid.inverse(camera.mount) @ _NUDGED)[:, :3],
        rigid.inverse(expected),
    )
    is_stale, twists = True, np.zeros((views, 6))
    for width in widths:
        if is_stale:
            motions, twists = _moved(motions, twists), np.zeros((views, 6))
            terms = _linearise(camera, to_camera, points, motions, found)
            strain = np.concatenate([rigid.to_twist(each) for each in from_expected @ motions])
        weights = trust / np.square(1 + np.square(terms[:, _MISS] / width).sum(axis=1))
        weighted = terms * weights[:, None, None]
        normal = weighted.reshape(views, 8, -1) @ terms.reshape(views, 8, -1).swapaxes(1, 2)
        system = springs.copy()
        for view in range(views):
            system[6 * view : 6 * view + 6, 6 * view : 6 * view + 6] += normal[view, :6, :6]
        pull = normal[:, :6, _MISS].ravel() - stiffness * (strain + twists.ravel())
        # Each nearness touches one landmark only, so it is solved for by itself.
        coupled = (weighted * terms[:, _NEARNESS, None]).sum(axis=2)
        shared, (own, own_pull) = (
            coupled[:, :6].reshape(6 * views, count),
            coupled[:, 6:].sum(axis=0),
        )
        own += certainty
        own_pull += certainty * (known - points[3])
        covariance = cv2.invert(system - (scaled := shared / own) @ shared.T)[1]
        step = covariance @ (pull - scaled @ own_pull)
        change = np.maximum((own_pull - step @ shared) / own, -points[3])
        points[3] += change
        twists += step.reshape(views, 6)
        moved = step.reshape(views, 1, 6) @ terms[:, :6].reshape(views, 6, -1)
        terms[:, _MISS] -= moved.reshape(found.shape) + terms[:, _NEARNESS] * change
        is_stale = abs(step).max() > _LINEAR_STEP
    errors = np.where(seen, np.hypot(terms[:, _MISS, 0], terms[:, _MISS, 1]), np.inf)
    return Adjusted(_moved(motions, twists), covariance, points[3], own**-0.5, errors)


def _moved(motions: Array, twists: Array) -> Array:
    return motions @ [rigid.from_twist(twist) for twist in twists] if twists.any() else motions


def _linearise(
    camera: Camera, to_camera: Array, points: Array, motions: Array, found: Array
) -> Array:
    """(views, 8, 2, landmarks): a pixel's slopes by the twist and the nearness, then its miss."""
    moves = to_camera @ (rigid.inverse(motions) @ camera.mount)[:, None]
    seen = (moves.reshape(-1, 4) @ points).reshape(len(motions), 8, 3, -1)
    seen[:, _NEARNESS] += _NUDGE * moves[:, _NEARNESS, :, 3:]
    terms = np.empty((len(motions), 8, 2, seen.shape[-1]))
    terms[:, :, 0], terms[:, :, 1] = camera.lens.project_parts(
        seen[:, :, 0], seen[:, :, 1], seen[:, :, 2]
    )
    terms[:, :_MISS] -= terms[:, _MISS:]
    terms[:, :_MISS] *= 1 / _NUDGE
    terms[:, _MISS] = found - terms[:, _MISS]
    return terms
