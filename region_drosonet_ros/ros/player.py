"""Publishing a recording as a camera."""

import threading
import time
from array import array
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from region_drosonet_ros import defaults
from region_drosonet_ros.recordings.frame import Frame
from region_drosonet_ros.recordings.pixels import is_compressed
from region_drosonet_ros.recordings.recording import Recording
from region_drosonet_ros.ros.headers import ros_header
from region_drosonet_ros.ros.images import image_message
from region_drosonet_ros.ros.session import ros_session

_PATIENCE_SECONDS = 10.0
_SETTLE_SECONDS = 0.6
_LONGEST_PAUSE = 2.0


def play(
    recording: Recording,
    topic: str,
    ros_arguments: list[str],
    *,
    rate: float | None,
    best_effort: bool,
) -> None:
    reliability = ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE
    with ros_session(ros_arguments) as stop:
        node = rclpy.create_node('vpr_play')
        publisher, last_stamp, due, count = None, None, 0.0, 0
        for frame, _ in recording.decoded():
            message = _message(frame)
            if publisher is None:
                qos = QoSProfile(depth=5, reliability=reliability)
                publisher = node.create_publisher(type(message), topic, qos)
                _wait_for_subscriber(node, publisher, stop)
                due = time.monotonic()
            else:
                due += 1 / rate if rate else _recorded_pause(last_stamp, frame.stamp)
            if stop.wait(max(due - time.monotonic(), 0)):
                break
            if recording.topic is None:
                message.header.stamp = node.get_clock().now().to_msg()
            publisher.publish(message)
            if count == 0 and not best_effort:
                # Only an acknowledgement shows that the subscriber has discovered us too.
                publisher.wait_for_all_acked(Duration(seconds=4))
                due = time.monotonic()
            last_stamp, count = frame.stamp, count + 1
        if publisher is not None and not stop.is_set():
            publisher.wait_for_all_acked(Duration(seconds=2))
            stop.wait(_SETTLE_SECONDS)
        node.get_logger().info(f'Published {count} frames.')
        node.destroy_node()


def _recorded_pause(earlier: float | None, later: float | None) -> float:
    if earlier is None or later is None or later <= earlier:
        return defaults.FRAME_PERIOD
    return min(later - earlier, _LONGEST_PAUSE)


def _wait_for_subscriber(node: Node, publisher: Any, stop: threading.Event) -> None:
    node.get_logger().info(f'Playing on {publisher.topic_name} once something subscribes.')
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not publisher.get_subscription_count() and not stop.wait(0.05):
        if time.monotonic() > deadline:
            node.get_logger().warning('Nothing subscribes. Playing anyway.')
            return
    stop.wait(_SETTLE_SECONDS)  # The subscriber may learn of the match later than we do.


def _message(frame: Frame) -> Image | CompressedImage:
    pixels = frame.pixels()
    if pixels is not None:
        message = image_message(pixels)
        message.header.frame_id = 'camera'
        return message
    recorded = frame.content
    if is_compressed(recorded):
        message = CompressedImage(format=recorded.format)
    else:
        layout = ('height', 'width', 'encoding', 'is_bigendian', 'step')
        message = Image(**{name: getattr(recorded, name) for name in layout})
    message.data = array('B', recorded.data.tobytes())
    message.header = ros_header(recorded)
    return message
