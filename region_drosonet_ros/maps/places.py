"""Places and routes as plain data."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import poses
from region_drosonet_ros.core.view import VIEW_HEIGHT, VIEW_WIDTH

NO_LANDMARKS = np.empty((0, 4), np.float32)
_JPEG_QUALITIES = 95, 90, 85, 75, 60, 40, 20, 10
_MOST_JPEG_BYTES = 12_000


@dataclass(frozen=True)
class Route:
    """One recording, and its camera."""

    source: str
    topic: str | None
    width: int
    height: int
    frames: int
    undecodable: int
    blank: int
    pose_source: str | None
    frame_id: str | None

    @property
    def has_odometry_poses(self) -> bool:
        return poses.is_odometry_frame(self.frame_id)

    def has_aspect_of(self, width: int, height: int) -> bool:
        return abs(width * self.height / (height * self.width) - 1) < 0.05


@dataclass(frozen=True, eq=False)
class Place:
    frame: int
    stamp: float | None
    file: str
    pose: Array
    jpeg: bytes = field(repr=False)
    """The view. It is compressed once, so that edits lose nothing."""
    number: int = 0
    route: int = 0
    label: str = ''
    lookalikes: int = 0
    """How many places in a row, before and after, look the same as this one."""
    landmarks: Array = field(default_factory=lambda: NO_LANDMARKS, repr=False)

    def view(self) -> Array:
        stored = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        return cv2.resize(np.asarray(stored), (VIEW_WIDTH, VIEW_HEIGHT))


def compress(view: Array) -> bytes:
    """The best JPEG that keeps a map within its size."""
    for quality in _JPEG_QUALITIES:
        options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        jpeg = cv2.imencode('.jpg', view, options)[1]
        if len(jpeg) <= _MOST_JPEG_BYTES:
            break
    return jpeg.tobytes()
