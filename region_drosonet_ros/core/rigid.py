"""Rigid motions as 4x4 matrices. A twist is (x, y, z) and then a rotation vector."""

import math

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array

_IDENTITY = np.eye(4)


def from_twist(twist: Array | tuple[float, ...]) -> Array:
    values = np.asarray(twist, float)
    motion = _IDENTITY.copy()
    motion[:3, :3], motion[:3, 3] = cv2.Rodrigues(values[3:])[0], values[:3]
    return motion


def to_twist(motion: Array) -> Array:
    return np.concatenate([motion[:3, 3], cv2.Rodrigues(motion[:3, :3])[0][:, 0]])


def planar(x: float, y: float, yaw: float) -> Array:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1.0]])


def to_planar(motion: Array) -> tuple[float, float, float]:
    return float(motion[0, 3]), float(motion[1, 3]), math.atan2(motion[1, 0], motion[0, 0])


def from_pose(pose: Array) -> Array:
    """From (x, y, z, qx, qy, qz, qw)."""
    sine = math.hypot(*pose[3:6])
    angle = 2 * math.atan2(sine, pose[6])
    return from_twist(np.concatenate([pose[:3], pose[3:6] * (angle / sine if sine else 0)]))


def to_pose(motion: Array) -> Array:
    # Half the angle from the trace loses digits near a half turn; the largest term does not.
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = motion[:3, :3].tolist()
    products = [
        [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
        [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
    ]
    row = products[max(range(4), key=lambda index: products[index][index])]
    return np.concatenate([motion[:3, 3], np.divide(row, math.copysign(math.hypot(*row), row[3]))])


def between(start: Array, end: Array) -> Array:
    """`end` as seen from `start`."""
    return np.asarray(inverse(start) @ end)


def inverse(motions: Array) -> Array:
    """Of one matrix or a stack. For one, OpenCV is several times faster."""
    if motions.size > 16:
        return np.linalg.inv(motions)
    return np.asarray(cv2.invert(motions.reshape(4, 4))[1].reshape(motions.shape))


def length(motion: Array) -> float:
    return math.hypot(*motion[:3, 3])


def angle(motion: Array) -> float:
    return math.acos(min(max((motion[0, 0] + motion[1, 1] + motion[2, 2] - 1) / 2, -1), 1))
