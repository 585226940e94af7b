"""The robot's odometry, and the transform that ties it to the map."""

import math

from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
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
_VALID_SECONDS = 0.2
_BROADCAST_PERIOD, _LEAST_BROADCAST_STEP, _READ_PERIOD = 0.045, 0.025, 0.2


class _Unscheduled(ReentrantCallbackGroup):  # type: ignore[misc]
    """Waking the executor costs far more than an odometry message does, so none may wake it."""

    def can_execute(self, entity: object) -> bool:
        return False


class Wheels:
    def __init__(self, node: Node, topic: str, *, publish_tf: bool) -> None:
        self._node, self._log, self._correction = node, OdometryLog(), Correction()
        self._frame_id, self._stamp, self._sent_at = '', 0.0, -math.inf
        self._subscription = self._timer = None
        self._tf = node.create_publisher(TFMessage, '/tf', 100) if publish_tf else None
        if topic:
            # Best effort hears both kinds of publisher.
            qos = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
            self._subscription = node.create_subscription(
                OdometryMessage,
                topic,
                self._on_odometry,
                qos,
                raw=True,
                callback_group=_Unscheduled(),
            )
            period, steady = (
                _BROADCAST_PERIOD if publish_tf else _READ_PERIOD,
                Clock(clock_type=ClockType.STEADY_TIME),
            )
            self._timer = node.create_timer(period, self._read, clock=steady)

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_timer(self._timer)
            self._node.destroy_subscription(self._subscription)
        if self._tf:
            self._node.destroy_publisher(self._tf)

    def forget_correction(self) -> None:
        self._correction = Correction()

    def at(self, stamp: float) -> Odometry | None:
        if self._timer:
            self._timer.reset()  # It is needed only where frames are further apart.
            self._read()
        return self._log.at(stamp)

    def correct(self, match: Match, odometry: Odometry | None, stamp: float) -> None:
        if self._tf and match.verified and odometry and match.frame_id != self._frame_id:
            self._correction.update(match, odometry, stamp)

    def _read(self) -> None:
        assert self._subscription
        with (handle := self._subscription.handle):
            while taken := handle.take_message(OdometryMessage, True):
                self._on_odometry(taken[0])
        if abs(self._stamp - self._sent_at) >= _LEAST_BROADCAST_STEP:
            self._broadcast(self._stamp)

    def _on_odometry(self, data: bytes) -> None:
        if (message := deserialize_cdr(data, ODOMETRY)) is None:
            return
        self._stamp, restarts = header_stamp(message), self._log.restarts
        self._log.add(self._stamp, planar_pose(message))
        self._frame_id = message.header.frame_id.strip('/')
        if self._log.restarts != restarts:
            self.forget_correction()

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
