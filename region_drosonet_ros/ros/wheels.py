"""The robot's odometry, and the transform that ties it to the map."""

import math
from typing import Any

from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from tf2_msgs.msg import TFMessage

from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.odometry import Odometry, OdometryLog
from region_drosonet_ros.localization.correction import Correction
from region_drosonet_ros.localization.match import Match
from region_drosonet_ros.recordings.messages import ODOMETRY, deserialize_cdr, planar_pose
from region_drosonet_ros.recordings.pixels import header_stamp

# Dated ahead, as AMCL's is, so that a lookup at the present time need not wait.
_VALID_SECONDS, _BROADCAST_PERIOD = 0.2, 0.045


class Wheels:
    def __init__(self, node: Node, topic: str, *, publish_tf: bool) -> None:
        self._node, self._log, self._correction = node, OdometryLog(), Correction()
        self._frame_id, self._sent_at = '', -math.inf
        # Best effort hears both kinds of publisher.
        qos = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._subscription = (
            node.create_subscription(OdometryMessage, topic, self._on_odometry, qos, raw=True)
            if topic
            else None
        )
        self._tf = node.create_publisher(TFMessage, '/tf', 100) if publish_tf else None

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        if self._tf:
            self._node.destroy_publisher(self._tf)

    def forget_correction(self) -> None:
        self._correction = Correction()

    def at(self, stamp: float) -> Odometry | None:
        # The executor takes one message a turn, so under load odometry would fall behind.
        while self._subscription and (taken := self._take(self._subscription)):
            self._on_odometry(taken[0])
        return self._log.at(stamp)

    def correct(self, match: Match, odometry: Odometry | None, stamp: float) -> None:
        if self._tf and match.verified and odometry and match.frame_id != self._frame_id:
            self._correction.update(match, odometry, stamp)

    def _take(self, subscription: Any) -> Any:
        with subscription.handle:
            return subscription.handle.take_message(OdometryMessage, True)

    def _on_odometry(self, data: bytes) -> None:
        if (message := deserialize_cdr(data, ODOMETRY)) is None:
            return
        stamp, restarts = header_stamp(message), self._log.restarts
        self._log.add(stamp, planar_pose(message))
        self._frame_id = message.header.frame_id.strip('/')
        if self._log.restarts != restarts:
            self.forget_correction()
        if abs(stamp - self._sent_at) >= _BROADCAST_PERIOD:
            self._broadcast(stamp)

    def _broadcast(self, stamp: float) -> None:
        if not self._tf or self._correction.transform is None or not self._frame_id:
            return
        link = TransformStamped(child_frame_id=self._frame_id)
        link.header.frame_id = self._correction.frame_id
        link.header.stamp = Time(nanoseconds=round((stamp + _VALID_SECONDS) * 1e9)).to_msg()
        shift, turn = link.transform.translation, link.transform.rotation
        values = rigid.to_pose(self._correction.transform).tolist()
        shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w = values
        self._tf.publish(TFMessage(transforms=[link]))
        self._sent_at = stamp
