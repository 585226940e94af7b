"""Standard ROS messages from their bytes, without ROS and without copying their pixels."""

import math
import re
from functools import cache
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from region_drosonet_ros.core import poses
from region_drosonet_ros.core.odometry import Odometry

TF_MESSAGE = 'tf2_msgs/msg/TFMessage'
ODOMETRY = 'nav_msgs/msg/Odometry'


def deserialize_cdr(data: bytes, type_name: str) -> Any:
    """None if the bytes do not fit the type."""
    return _or_none(_types(Stores.ROS2_HUMBLE).deserialize_cdr, data, type_name)


def deserialize_ros1(data: bytes, type_name: str) -> Any:
    """None if the bytes do not fit the type."""
    return _or_none(_types(Stores.ROS1_NOETIC).deserialize_ros1, data, type_name)


DECODERS = {'cdr': deserialize_cdr, 'ros1': deserialize_ros1}


def standard_name(type_name: str) -> str:
    """Writers leave out `/msg/`, and old ROS 1 bags have TF under its first name."""
    name = re.sub(r'^(\w+)/(\w+)$', r'\1/msg/\2', type_name.replace('::', '/'))
    return TF_MESSAGE if name == 'tf/msg/tfMessage' else name


def pose_row(position: Any, rotation: Any) -> tuple[float, ...]:
    return position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w


def planar_pose(odometry: Any) -> Odometry:
    pose = odometry.pose.pose
    row = pose_row(pose.position, pose.orientation)
    # A quaternion of zeros means "lost".
    return row[0], row[1], float(poses.yaw(row)) if any(row[3:]) else math.nan


def _or_none(deserialize: Any, data: bytes, type_name: str) -> Any:
    try:
        return deserialize(data, type_name)
    except Exception:  # The generated decoders raise whatever the bad bytes lead to.
        return None


@cache
def _types(store: Stores) -> Typestore:
    """The types that we read are the same in every ROS 2 distribution."""
    types = get_typestore(store)
    if TF_MESSAGE not in types.fielddefs:
        types.register(
            get_types_from_msg('geometry_msgs/TransformStamped[] transforms', TF_MESSAGE)
        )
    return types
