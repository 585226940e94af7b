"""The node's work while it is active: from camera frames to published matches."""

import time
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Header

from region_drosonet_ros.core.view import Decoded
from region_drosonet_ros.errors import FrameError, VprError
from region_drosonet_ros.localization.localizer import Localizer
from region_drosonet_ros.localization.match import Match
from region_drosonet_ros.localization.seeding import why_not_seed
from region_drosonet_ros.maps.site import ASPECT_ADVICE
from region_drosonet_ros.recordings.pixels import decode_message, header_stamp
from region_drosonet_ros.ros.camera import Camera
from region_drosonet_ros.ros.diagnostics import Health
from region_drosonet_ros.ros.headers import ros_header
from region_drosonet_ros.ros.outputs import Outputs
from region_drosonet_ros.ros.parameters import Parameters
from region_drosonet_ros.ros.wheels import Wheels

_LOG_PERIOD = 10.0


class _Latest(NamedTuple):
    header: Header
    match: Match
    stamp: float
    arrival: float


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
        self._wheels = Wheels(node, parameters.odom_topic, publish_tf=parameters.publish_tf)
        self.camera = Camera(node, topic, parameters.image_reliability, self._on_image)
        self.reset()

    def close(self) -> None:
        self.camera.close()
        self._wheels.close()
        self.reset()

    def reset(self) -> None:
        self._localizer.reset()
        self._wheels.forget_correction()
        self._health.forget_match()
        self._outputs.show_label('')
        self._latest = None

    def status(self) -> DiagnosticStatus:
        silence = None
        if self._health.silent:
            silence = f'No frames on {self.camera.topic}: {self.camera.why_silent()}.'
            self._warn_sparingly(silence, silence)
            self._outputs.show_label('')
        if mixed := self.camera.why_mixed():
            self._warn_sparingly(mixed, mixed)
        return self._health.status(self.camera.topic, silence, mixed)

    def relocalize(self) -> str:
        """Seed another localizer, or raise a VprError that says why not."""
        header, match, stamp, arrival = self._latest or (None, None, 0.0, 0.0)
        # A stamp of 0 is no stamp. One that runs ahead must not hide a camera that has stopped.
        age = max(self._now() - arrival, self._now() - (stamp or arrival), key=abs)
        site, max_age = self._localizer.map.site, self._parameters.max_pose_age
        if refusal := why_not_seed(site, match, age, max_age):
            raise VprError(refusal)
        assert match
        return self._outputs.seed(header, match)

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
            frame = decode_message(message, self.camera.topic)
        except FrameError as error:
            self._drop(str(error))
            return
        match, header = self._localize(frame, stamp), ros_header(message)
        self._outputs.publish(header, match, frame.view)
        self._latest = _Latest(header, match, stamp, self._now())
        self._health.frame_matched(match, self._localizer.timeline, time.monotonic() - start)
        self._check_aspect(frame.width, frame.height)

    def _localize(self, frame: Decoded, stamp: float) -> Match:
        localizer, live = self._localizer, self._parameters
        localizer.min_confidence = live.min_confidence
        localizer.min_position_sigma, localizer.min_yaw_sigma = (
            live.min_position_sigma,
            live.min_yaw_sigma,
        )
        odometry = self._wheels.at(stamp)
        match = localizer.localize_decoded(frame, stamp, odometry)
        self._wheels.correct(match, odometry, stamp)
        return match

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
