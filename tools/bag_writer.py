"""Writing real ROS 2 bags without ROS, for the demo, the tests and the benchmarks."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.camera import FORWARD
from tools.rendered_route import NOON, Pass, Shot

TYPES = get_typestore(Stores.ROS2_HUMBLE)
CAMERA = '/camera/image_raw'
START = 1_700_000_000.0

Entry = tuple[str, float, Any]
"""A topic, the time of recording and a message."""


def message(type_name: str, *fields: Any) -> Any:
    return TYPES.types[type_name.replace('/', '/msg/')](*fields)


def header(stamp: float, frame_id: str = 'camera') -> Any:
    time = message('builtin_interfaces/Time', *divmod(round(stamp * 1e9), 10**9))
    return message('std_msgs/Header', time, frame_id)


def raw_image(stamp: float, pixels: Array, encoding: str = 'bgr8') -> Any:
    height, width = pixels.shape[:2]
    data = np.ascontiguousarray(pixels).view(np.uint8).ravel()
    step = len(data) // height
    return message('sensor_msgs/Image', header(stamp), height, width, encoding, 0, step, data)


def jpeg_image(stamp: float, pixels: Array) -> Any:
    data = cv2.imencode('.jpg', pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].ravel()
    return message('sensor_msgs/CompressedImage', header(stamp), 'bgr8; jpeg compressed bgr8', data)


def turn(yaw: float) -> Any:
    return message('geometry_msgs/Quaternion', 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))


def pose(x: float, y: float, yaw: float) -> Any:
    return message('geometry_msgs/Pose', message('geometry_msgs/Point', x, y, 0.0), turn(yaw))


def odometry(stamp: float, x: float, y: float, yaw: float, frame_id: str = 'odom') -> Any:
    still = message('geometry_msgs/Vector3', 0.0, 0.0, 0.0)
    twist = message('geometry_msgs/Twist', still, still)
    return message(
        'nav_msgs/Odometry',
        header(stamp, frame_id),
        'base_link',
        message('geometry_msgs/PoseWithCovariance', pose(x, y, yaw), np.zeros(36)),
        message('geometry_msgs/TwistWithCovariance', twist, np.zeros(36)),
    )


def gps_fix(stamp: float, east: float, north: float, status: int = 0) -> Any:
    """Metres from 48 degrees north, 11 east."""
    fix, degrees = (
        message('sensor_msgs/NavSatStatus', status, 1),
        (48 + north / 111_190, 11 + east / 74_625),
    )
    return message(
        'sensor_msgs/NavSatFix', header(stamp, 'gps'), fix, *degrees, math.nan, np.zeros(9), 0
    )


def link(stamp: float, parent: str, child: str, motion: Array) -> Any:
    values = rigid.to_pose(motion).tolist()
    shift, rotation = (
        message('geometry_msgs/Vector3', *values[:3]),
        message('geometry_msgs/Quaternion', *values[3:]),
    )
    moved = message('geometry_msgs/Transform', shift, rotation)
    stamped = message('geometry_msgs/TransformStamped', header(stamp, parent), child, moved)
    return message('tf2_msgs/TFMessage', [stamped])


def transform(stamp: float, parent: str, child: str, x: float, y: float, yaw: float) -> Any:
    return link(stamp, parent, child, rigid.planar(x, y, yaw))


def camera_info(
    stamp: float,
    size: tuple[int, int],
    focal: float,
    model: str = 'plumb_bob',
    distortion: Sequence[float] = (),
) -> Any:
    """For the renderer's camera, whose middle column is half a pixel off centre."""
    width, height = size
    matrix = np.array([[focal, 0, width / 2, 0], [0, focal, (height - 1) / 2, 0], [0, 0, 1, 0]])
    matrices = np.array(distortion, float), matrix[:, :3].ravel(), np.eye(3).ravel(), matrix.ravel()
    area = message('sensor_msgs/RegionOfInterest', 0, 0, 0, 0, False)
    return message(
        'sensor_msgs/CameraInfo', header(stamp), height, width, model, *matrices, 0, 0, area
    )


def mounting(mount: Array = FORWARD) -> Entry:
    return '/tf_static', START, link(START, 'base_link', 'camera', mount)


def calibration(trip: Pass = NOON, mount: Array = FORWARD) -> list[Entry]:
    """What a calibrated robot records besides `drive_entries`."""
    info = camera_info(START, trip.size, trip.size[0] / 2 / math.tan(trip.field_of_view / 2))
    return [mounting(mount), ('/camera/camera_info', START, info)]


def drive_entries(
    shots: Iterable[Shot], *, poses: str | None = 'odom', jpeg: bool = False
) -> Iterator[Entry]:
    """What a robot records: its camera, and its poses on /odom (`odom`) or /tf (`map`)."""
    for time, x, y, yaw, image in shots:
        stamp = START + time
        if poses == 'odom':
            yield '/odom', stamp, odometry(stamp, x, y, yaw)
        elif poses == 'map':
            yield '/tf', stamp, transform(stamp, 'map', 'odom', 0.0, 0.0, 0.0)
            yield '/tf', stamp, transform(stamp, 'odom', 'base_link', x, y, yaw)
        if jpeg:
            yield f'{CAMERA}/compressed', stamp, jpeg_image(stamp, image)
        else:
            yield CAMERA, stamp, raw_image(stamp, image)


def write_bag(
    path: Path, entries: Iterable[Entry], *, storage: str = 'mcap', compression: str | None = None
) -> Path:
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, logged, content in entries:
            kind = content.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=TYPES)
            writer.write(
                connections[topic], round(logged * 1e9), TYPES.serialize_cdr(content, kind)
            )
    return path
