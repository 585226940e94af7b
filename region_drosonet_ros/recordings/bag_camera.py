"""What a bag says of its camera's lens and mounting."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.camera import Lens
from region_drosonet_ros.recordings.bag_files import BagFiles, Topic
from region_drosonet_ros.recordings.bag_poses import static_topics
from region_drosonet_ros.recordings.recording import CameraHints
from region_drosonet_ros.recordings.transforms import Stream, Tree

_CAMERA_INFO = 'sensor_msgs/msg/CameraInfo'
_FISHEYE_MODELS = 'equidistant', 'fisheye', 'kannala_brandt'


def read_camera(
    bag: BagFiles, camera: Topic, base_frame: str, size: tuple[int, int]
) -> CameraHints:
    frame = camera_frame(bag, camera)
    namespace, _, name = camera.name.removesuffix('/compressed').rpartition('/')
    infos = {topic.name: bag.first(topic) for topic in bag.topics if topic.type == _CAMERA_INFO}
    of_frame = [
        info for info in infos.values() if info and info.header.frame_id.strip('/') == frame
    ]
    info = infos.get(f'{namespace}/camera_info') or (of_frame[0] if len(of_frame) == 1 else None)
    lens = lens_of(info, size, rectified='rect' in name.split('_')) if info else None
    return CameraHints(lens, 'CameraInfo', _mount(bag, camera, base_frame, frame))


def camera_frame(bag: BagFiles, camera: Topic) -> str:
    message = bag.first(camera)
    return str(message.header.frame_id.strip('/')) if message else ''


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


def _mount(bag: BagFiles, camera: Topic, base_frame: str, frame: str) -> Array | None:
    tree = Tree()
    for record in bag.records(static_topics(bag, camera.name)):
        if record.message:
            tree.add(record)
    above_base, above_camera = tree.above(base_frame), tree.above(frame)
    root = next((each for each in above_camera if each in above_base), None)
    if root is None or base_frame == frame:
        return None

    def from_root(links: list[Stream]) -> Array:
        return reduce(
            np.matmul, (rigid.from_pose(link.columns[2][-1]) for link in links), np.eye(4)
        )

    base, optical = from_root(above_base[root]), from_root(above_camera[root])
    return rigid.between(base, optical) if np.isfinite(base + optical).all() else None
