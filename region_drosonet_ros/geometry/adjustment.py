"""Bundle adjustment around one place. Teaching, checking the camera and localizing all use it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import rigid
from region_drosonet_ros.geometry.landmarks import Scene

PIXEL_NOISE = 0.5
FROM_AFAR, FROM_NEARBY = (8, 5, 3, 2, 1, 1), (3, 1.5, 1)
"""For each step, the error in pixels at which a sighting loses its weight."""
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(3, 9)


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
    (views, count, _), mount = found.shape, scene.camera.mount
    seen, found = ~np.isnan(found[..., 0]), np.nan_to_num(found)
    directions = scene.rays @ mount[:3, :3].T
    known, certainty = scene.landmarks[:, 2], scene.landmarks[:, 3].astype(float) ** -2
    nearness, stiffness = known.astype(float), (deviations**-2.0).ravel()
    for width in widths:
        misses, by_motion, by_nearness = _linearise(scene, directions, nearness, motions, found)
        weights = seen / (1 + np.square(misses).sum(-1) / width**2) ** 2 / PIXEL_NOISE**2
        rows = by_motion * weights[..., None, None]
        flat = rows.reshape(views, 2 * count, 6).swapaxes(1, 2)
        system = np.diag(stiffness)
        for view, block in enumerate(flat @ by_motion.reshape(views, 2 * count, 6)):
            system[6 * view : 6 * view + 6, 6 * view : 6 * view + 6] += block
        strain = [rigid.to_twist(each) for each in np.linalg.solve(expected, motions)]
        pull = (flat @ misses.reshape(views, 2 * count, 1)).ravel() - stiffness * np.ravel(strain)
        # Each nearness touches one landmark only, so it is solved for by itself.
        own = (weights * np.square(by_nearness).sum(-1)).sum(0) + certainty
        own_pull = (weights * (by_nearness * misses).sum(-1)).sum(0) + certainty * (
            known - nearness
        )
        shared = np.einsum('vnpk,vnp->vkn', rows, by_nearness).reshape(6 * views, count)
        covariance = np.linalg.inv(system - (shared / own) @ shared.T)
        step = covariance @ (pull - shared @ (own_pull / own))
        change = (own_pull - step @ shared) / own
        nearness = np.maximum(nearness + change, 0)
        motions = motions @ [rigid.from_twist(twist) for twist in step.reshape(views, 6)]
    misses -= (by_motion @ step.reshape(views, 1, 6, 1))[..., 0] + by_nearness * change[:, None]
    errors = np.where(seen, np.hypot(misses[..., 0], misses[..., 1]), np.inf)
    return Adjusted(motions, covariance, nearness, own**-0.5, errors)


def _linearise(
    scene: Scene, directions: Array, nearness: Array, motions: Array, found: Array
) -> tuple[Array, Array, Array]:
    """How far each sighting lies from its landmark, and how that landmark's pixel would move."""
    turn, offset = scene.camera.mount[:3, :3], scene.camera.mount[:3, 3]
    # Points are scaled by their nearness, which keeps the farthest finite.
    origins = (offset - motions[:, None, :3, 3]) @ motions[:, :3, :3]
    in_base = directions @ motions[:, :3, :3] + nearness[:, None] * origins
    pixels, slope = scene.camera.lens.linearised((in_base - nearness[:, None] * offset) @ turn)
    slope = slope @ turn.T
    by_turn = slope @ (in_base @ -_CROSS).reshape(*in_base.shape, 3)
    by_motion = np.concatenate([slope * -nearness[:, None, None], by_turn], axis=-1)
    return found - pixels, by_motion, (slope @ (origins - offset)[..., None])[..., 0]
