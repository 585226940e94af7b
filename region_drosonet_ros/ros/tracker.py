"""The node's work while it is active: from camera frames to published matches."""

import time
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.node import Node
from std_msgs.msg import Header

from region_drosonet_ros.errors import FrameError, VprError
from region_drosonet_ros.localization.localizer import Localizer, Match
from region_drosonet_ros.localization.seeding import why_not_seed
from region_drosonet_ros.maps.site import ASPECT_ADVICE
from region_drosonet_ros.recordings.pixels import decode_message, header_stamp
from region_drosonet_ros.ros.camera import Camera
from region_drosonet_ros.ros.diagnostics import Health
from region_drosonet_ros.ros.headers import ros_header
from region_drosonet_ros.ros.outputs import Outputs
from region_drosonet_ros.ros.parameters import Parameters

_LOG_PERIOD = 10.0
# A stamp further than this from the node's clock comes from another clock, such as a bag's.
_SAME_CLOCK_SECONDS = 60.0


class _Latest(NamedTuple):
    header: Header
    match: Match
    seen: float


class Tracker:
    def __init__(
        self, node: Node, topic: str, localizer: Localizer, outputs: Outputs, parameters: Parameters
    ) -> None:
        self._node, self._localizer, self._outputs = node, localizer, outputs
        self._parameters = parameters
        self._health = Health()
        self._latest: _Latest | None = None
        self._last_slot = -float('inf')
        self._warned_of_aspect = False
        self._checked_size = (0, 0)
        self._logged: dict[str, float] = {}
        self.camera = Camera(node, topic, parameters.image_reliability, self._on_image)
        self.reset()

    def close(self) -> None:
        self.camera.close()
        self.reset()

    def reset(self) -> None:
        self._localizer.reset()
        self._health.forget_match()
        self._outputs.show_label('')
        self._latest = None

    def status(self) -> DiagnosticStatus:
        silence = None
        if self._health.silent:
            silence = f'No frames on {self.camera.topic}: {self.camera.why_silent()}.'
            self._warn_sparingly(silence, silence)
            self._outputs.show_label('')
        return self._health.status(self.camera.topic, silence)

    def current_pose(self) -> PoseWithCovarianceStamped:
        """A pose that is safe to seed a localizer with, or a VprError that says why not."""
        header, match, seen = self._latest or (None, None, 0.0)
        site, max_age = self._localizer.map.site, self._parameters.max_pose_age
        if refusal := why_not_seed(site, match, self._now() - seen, max_age):
            raise VprError(refusal)
        assert match
        return self._outputs.pose_of(header, match)

    def _on_image(self, message: Any) -> None:
        if message is None:
            self._drop('the message is corrupt')
            return
        start, stamp = time.monotonic(), header_stamp(message)
        self._health.frame_arrived(start, stamp)
        if not self._take_slot(start):
            self._health.skipped += 1
            return
        try:
            view, width, height = decode_message(message, self.camera.topic)
        except FrameError as error:
            self._drop(str(error))
            return
        self._localizer.min_confidence = self._parameters.min_confidence
        match = self._localizer.localize(view, stamp)
        header = ros_header(message)
        self._outputs.publish(header, match, view)
        now = self._now()
        seen = stamp if 0 < now - stamp < _SAME_CLOCK_SECONDS else now
        self._latest = _Latest(header, match, seen)
        self._health.frame_matched(match, time.monotonic() - start)
        self._check_aspect(width, height)

    def _drop(self, reason: str) -> None:
        self._health.frame_failed(reason)
        self._warn_sparingly('frame', f'Dropping frames on {self.camera.topic}: {reason}.')

    def _take_slot(self, now: float) -> bool:
        period = 1 / self._parameters.max_rate if self._parameters.max_rate else 0
        if now < self._last_slot + period:
            return False
        # Slots keep their rhythm, or a camera at just max_rate would lose every second frame.
        self._last_slot = max(self._last_slot + period, now - period / 2)
        return True

    def _check_aspect(self, width: int, height: int) -> None:
        if self._warned_of_aspect or (width, height) == self._checked_size:
            return
        self._checked_size = width, height
        if warning := self._localizer.map.site.aspect_mismatch(width, height):
            self._node.get_logger().warning(f'On {self.camera.topic}, {warning}. {ASPECT_ADVICE}')
            self._warned_of_aspect = True

    def _now(self) -> float:
        """ROS time, unless that is simulated and has not started."""
        return float(self._node.get_clock().now().nanoseconds / 1e9 or time.monotonic())

    def _warn_sparingly(self, kind: str, text: str) -> None:
        now = time.monotonic()
        if now - self._logged.get(kind, -_LOG_PERIOD) >= _LOG_PERIOD:
            self._logged[kind] = now
            self._node.get_logger().warning(text)
