"""What a bag says of its camera's lens and mounting."""

from dataclasses import replace
from typing import Any

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.camera import Lens
from region_drosonet_ros.recordings.bag_files import BagFiles, Topic
from region_drosonet_ros.recordings.messages import TF_MESSAGE, pose_row
from region_drosonet_ros.recordings.recording import CameraHints

_CAMERA_INFO = 'sensor_msgs/msg/CameraInfo'
_FISHEYE_MODELS = 'equidistant', 'fisheye', 'kannala_brandt'


def read_camera(
    bag: BagFiles, camera: Topic, base_frame: str, size: tuple[int, int]
) -> CameraHints:
    frame = _first(bag, camera).header.frame_id.strip('/')
    namespace, _, name = camera.name.removesuffix('/compressed').rpartition('/')
    infos = {topic.name: _first(bag, topic) for topic in bag.topics if topic.type == _CAMERA_INFO}
    of_frame = [
        info for info in infos.values() if info and info.header.frame_id.strip('/') == frame
    ]
    info = infos.get(f'{namespace}/camera_info') or (of_frame[0] if len(of_frame) == 1 else None)
    lens = lens_of(info, size, rectified='rect' in name.split('_')) if info else None
    return CameraHints(lens, 'CameraInfo', _mount(bag, base_frame, frame))


def lens_of(info: Any, size: tuple[int, int], *, rectified: bool) -> Lens | None:
    """None for an uncalibrated camera."""
    # ROS 1 has these fields in capitals.
    k, p, d = (getattr(info, name if hasattr(info, name) else name.upper()) for name in 'kpd')
    matrix = p.reshape(3, 4) if rectified and p[0] else k.reshape(3, 3)
    if not (np.isfinite([*matrix.ravel(), *d]).all() and min(matrix[0, 0], matrix[1, 1]) > 0):
        return None
    area = info.roi
    width, height = area.width or info.width or size[0], area.height or info.height or size[1]
    centre = float(matrix[0, 2] - area.x_offset), float(matrix[1, 2] - area.y_offset)
    lens = Lens.of_image(width, height, (float(matrix[0, 0]), float(matrix[1, 1])), centre)
    if rectified:
        return lens
    if info.distortion_model in _FISHEYE_MODELS:
        return replace(lens, distortion=tuple(d[:4].tolist()), fisheye=True)
    return replace(lens, distortion=(*d.tolist(), *[0.0] * 8)[:8]) if d.any() else lens


def _first(bag: BagFiles, topic: Topic) -> Any:
    return next((record.message for record in bag.records([topic]) if record.message), None)


def _mount(bag: BagFiles, base_frame: str, camera_frame: str) -> Array | None:
    topics = [each for each in bag.topics if each.type == TF_MESSAGE and 'static' in each.name]
    links = {
        link.child_frame_id.strip('/'): link
        for record in bag.records(topics)
        for link in (record.message.transforms if record.message else ())
    }

    def from_root(frame: str) -> tuple[str, Array]:
        pose, unused = np.eye(4), dict(links)
        while link := unused.pop(frame, None):
            row = pose_row(link.transform.translation, link.transform.rotation)
            frame, pose = link.header.frame_id.strip('/'), rigid.from_pose(np.array(row)) @ pose
        return frame, pose

    (base_root, base), (camera_root, camera) = from_root(base_frame), from_root(camera_frame)
    joined = base_root == camera_root and base_frame != camera_frame
    return rigid.between(base, camera) if joined and np.isfinite(base + camera).all() else None
