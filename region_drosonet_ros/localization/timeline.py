"""What lies between two frames: time, odometry, and whether the camera is still alive."""

import math

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.odometry import Odometry
from region_drosonet_ros.errors import VprError

# After this long with neither a usable frame nor odometry, the robot could be anywhere.
_LONGEST_GAP_SECONDS = 5.0
_FROZEN_METRES, _FROZEN_RADIANS = 0.1, math.radians(3)


class Timeline:
    def __init__(self) -> None:
        self.is_frozen = False
        """The robot has moved, and not one pixel has changed."""
        self.is_repeat = False
        """The view is the last one, to the bit."""
        self.stamp = self._known_at = -math.inf
        self._view = b''
        self._pose: Array | None = None
        self._pose_at_view: Array | None = None

    def advance(
        self, view: Array, stamp: float | None, odometry: Odometry | None
    ) -> tuple[bool, Array | None]:
        """Whether this frame continues the earlier ones, and the motion since the last."""
        pose = _pose_of(odometry)
        stamp = max(self.stamp + defaults.FRAME_PERIOD, 0.0) if stamp is None else stamp
        is_continuous = self.stamp <= stamp <= self._known_at + _LONGEST_GAP_SECONDS
        motion = None
        if is_continuous and pose is not None and self._pose is not None:
            motion, self._known_at = rigid.between(self._pose, pose), stamp
        self.stamp, self._pose = stamp, pose
        self._watch_camera(view)
        return is_continuous, motion

    @property
    def has_odometry(self) -> bool:
        return self._pose is not None

    def mark_usable(self) -> None:
        self._known_at = self.stamp

    def _watch_camera(self, view: Array) -> None:
        self.is_repeat = (pixels := view.tobytes()) == self._view
        if not self.is_repeat:
            self._view, self._pose_at_view = pixels, self._pose
            self.is_frozen = False
        elif self._pose_at_view is None or self._pose is None:
            self._pose_at_view = self._pose
        else:
            moved = rigid.between(self._pose_at_view, self._pose)
            self.is_frozen |= (
                rigid.length(moved) > _FROZEN_METRES or rigid.angle(moved) > _FROZEN_RADIANS
            )


def _pose_of(odometry: Odometry | None) -> Array | None:
    if odometry is None:
        return None
    try:
        x, y, yaw = map(float, odometry)
    except (TypeError, ValueError) as error:
        raise VprError(f'odometry must be (x, y, yaw), not {odometry!r}.') from error
    return rigid.planar(x, y, yaw) if math.isfinite(x + y + yaw) else None
