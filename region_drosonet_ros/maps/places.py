"""Places and routes as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import earth, poses
from region_drosonet_ros.core.camera import Camera
from region_drosonet_ros.core.variety import set_variety
from region_drosonet_ros.core.view import VIEW_HEIGHT, VIEW_WIDTH, Glimpse

NO_LANDMARKS = np.empty((0, 4), np.float32)
NO_POSES = 'the recording has no poses'
_JPEG_QUALITIES = 95, 90, 85, 75, 60, 40, 20, 10
_MOST_JPEG_BYTES = 12_000
_SAME_LOOK, _SAME_SPOT_METRES = 0.1, 0.3


@dataclass(frozen=True)
class Survey:
    """The camera that a route's landmarks were measured with, and how exact that was."""

    camera: Camera
    source: str
    position_noise: float
    heading_noise: float
    """Of the route's poses, in metres and radians."""
    camera_noise: float
    """The share by which an estimated lens and mounting may misjudge a motion."""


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
    survey: Survey | None = None
    why_no_landmarks: str = ''
    """For the whole route or, if it has a survey, for some of its places."""
    gps_origin: earth.Degrees | None = None
    """Of its frame, if its poses are from GPS."""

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
    repeats: bool = False
    """It looks the same as the place before, so the two count as one."""
    landmarks: Array = field(default_factory=lambda: NO_LANDMARKS, repr=False)
    correction: tuple[float, ...] = (0.0, 0.0, 0.0)
    """x, y and yaw, from `pose` to where it and the neighbours' poses together put the place."""
    degrees: earth.Degrees = earth.NOWHERE
    variety: float = 1.0
    """The share of the view that changes from place to place here."""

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


def with_variety_and_repeats(places: Sequence[Place]) -> list[Place]:
    marked: list[Place] = []
    first: tuple[Place, Glimpse] | None = None
    glimpses = [Glimpse(place.view()) for place in places]
    set_variety(glimpses)
    for place, glimpse in zip(places, glimpses, strict=True):
        repeats = bool(
            first
            and first[0].route == place.route
            and glimpse.change_from(first[1]) < _SAME_LOOK
            and not poses.distance(first[0].pose, place.pose) > _SAME_SPOT_METRES
        )
        first = first if repeats else (place, glimpse)
        marked.append(replace(place, repeats=repeats, variety=glimpse.variety))
    return marked
