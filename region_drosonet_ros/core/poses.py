"""Poses as rows of (x, y, z, qx, qy, qz, qw), with NaN for a pose that is not known."""

import math
import re

import numpy as np

from region_drosonet_ros.arrays import Array

ROUTE_FRAME = 'vpr_route'
"""The frame of poses from odometry, whose own frame starts anew at each boot."""
UNKNOWN = np.full(7, np.nan)
_HOLD_SECONDS, _HOLD_METRES = 0.2, 0.1
_MAX_GAP_SECONDS, _MAX_GAP_METRES, _MAX_GAP_RADIANS = 2.0, 1.0, 0.5


def odometry_frame(origin: int) -> str:
    return f'{ROUTE_FRAME}_{origin}' if origin else ROUTE_FRAME


def is_odometry_frame(frame_id: str | None) -> bool:
    return bool(re.fullmatch(rf'{ROUTE_FRAME}(_\d+)?', frame_id or ''))


def compose(outer: Array, inner: Array) -> Array:
    """Poses given relative to `outer`, in the frame that `outer` is given in."""
    axis, scalar = outer[:, 3:6], outer[:, 6:]
    twist = 2 * np.cross(axis, inner[:, :3])
    position = outer[:, :3] + inner[:, :3] + scalar * twist + np.cross(axis, twist)
    inner_axis, inner_scalar = inner[:, 3:6], inner[:, 6:]
    return np.hstack(
        [
            position,
            scalar * inner_axis + inner_scalar * axis + np.cross(axis, inner_axis),
            scalar * inner_scalar - (axis * inner_axis).sum(axis=1, keepdims=True),
        ]
    )


def interpolate(times: Array, poses: Array, at: Array) -> Array:
    """The poses at the times `at`; unknown beyond the samples, and where they have a hole."""
    if len(times) < 2:
        return np.tile(UNKNOWN, (len(at), 1))
    after = np.clip(np.searchsorted(times, at), 1, len(times) - 1)
    start, end = poses[after - 1], poses[after]
    gap = np.maximum(times[after] - times[after - 1], 1e-9)
    share = np.clip((at - times[after - 1]) / gap, 0, 1)[:, None]
    metres, radians = distance(start, end), rotation_between(start, end)
    hole = (gap > _MAX_GAP_SECONDS) & ((metres > _MAX_GAP_METRES) | (radians > _MAX_GAP_RADIANS))
    # q and -q are one rotation: take the short way round.
    end[(start[:, 3:] * end[:, 3:]).sum(axis=1) < 0, 3:] *= -1
    result: Array = start + share * (end - start)
    result[:, 3:] /= np.linalg.norm(result[:, 3:], axis=1, keepdims=True)
    away = np.minimum(abs(at - times[after - 1]), abs(at - times[after]))
    is_far = (away > _HOLD_SECONDS) | (away * metres / gap > _HOLD_METRES)
    result[((at < times[0]) | (at > times[-1]) | hole) & is_far] = np.nan
    return result


def headed(positions: Array, baseline: float) -> Array:
    """Poses that face along the way, judged over `baseline` metres. Unknown if it is shorter."""
    marks: list[int] = []
    points = positions[:, :2].tolist()
    for index in np.flatnonzero(~np.isnan(positions[:, 0])).tolist():
        if not marks or math.dist(points[index], points[marks[-1]]) >= baseline:
            marks.append(index)
    if len(marks) < 2:
        return np.tile(UNKNOWN, (len(positions), 1))
    east, north = np.gradient(positions[marks, :2], axis=0).T
    half = np.interp(np.arange(len(points)), marks, np.unwrap(np.arctan2(north, east))) / 2
    return np.column_stack([positions, 0 * half, 0 * half, np.sin(half), np.cos(half)])


def distance(first: Array, second: Array) -> Array:
    return np.asarray(np.linalg.norm(first[..., :3] - second[..., :3], axis=-1))


def rotation_between(first: Array, second: Array) -> Array:
    """In radians, about any axis."""
    alignment = np.abs((first[..., 3:] * second[..., 3:]).sum(axis=-1))
    return np.asarray(2 * np.arccos(np.minimum(alignment, 1)))


def yaw(poses: Array | tuple[float, ...]) -> Array:
    x, y, z, w = np.asarray(poses)[..., 3:].T
    return np.asarray(np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)))


def ahead(pose: Array, other: Array) -> float:
    """Metres that `other` lies in front of `pose`."""
    heading = yaw(pose)
    return float((other[:2] - pose[:2]) @ (np.cos(heading), np.sin(heading)))
