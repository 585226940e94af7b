"""A subscription that follows its camera's message type and reliability."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node, SubscriptionEventCallbacks  # Their own module has changed its name.
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from region_drosonet_ros.recordings.messages import deserialize_cdr

_TYPES = {'sensor_msgs/msg/Image': Image, 'sensor_msgs/msg/CompressedImage': CompressedImage}
_RELIABLE, _BEST_EFFORT = ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT


class Camera:
    """A reliable subscriber hears no best-effort camera; a best-effort one loses large frames."""

    def __init__(
        self, node: Node, topic: str, reliability: str, on_image: Callable[[Any], None]
    ) -> None:
        self._node, self._given_topic, self._on_image = node, topic, on_image
        self._forced = None if reliability == 'auto' else ReliabilityPolicy[reliability.upper()]
        # Graph queries ignore remapping.
        self.topic: str = node.resolve_topic_name(topic)
        likely_type = CompressedImage if self.topic.endswith('/compressed') else Image
        self._subscribe(likely_type, self._forced or _RELIABLE)
        self.follow()

    def follow(self) -> None:
        """Subscribe anew if the publishers have changed."""
        publishers = [each for each in self._publishers() if each.topic_type in _TYPES]
        if not publishers:
            return
        offered = [_TYPES[each.topic_type] for each in publishers]
        kind = self._kind if self._kind in offered else offered[0]
        reliability = self._forced or (_BEST_EFFORT if _any_best_effort(publishers) else _RELIABLE)
        if (kind, reliability) != (self._kind, self._reliability):
            self.close()
            self._subscribe(kind, reliability)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def why_mixed(self) -> str | None:
        """Frames of two cameras in turn would look like a robot that jumps about."""
        names = sorted(f'{p.node_namespace.rstrip("/")}/{p.node_name}' for p in self._publishers())
        if len(names) < 2:
            return None
        return (
            f'{self.topic} has {len(names)} publishers ({", ".join(names)}). '
            'Give each camera a topic of its own.'
        )

    def why_silent(self) -> str:
        """The likely reason that no frames arrive."""
        publishers = self._publishers()
        if not publishers:
            others = [
                name
                for name, types in self._node.get_topic_names_and_types()
                if _TYPES.keys() & types
                and not name.endswith('/debug_image')
                and self._node.count_publishers(name)
            ]
            advice = (
                f'set image_topic to one of {", ".join(others)}' if others else 'start the camera'
            )
            return f'nothing publishes it (no publisher); {advice}'
        if not any(each.topic_type in _TYPES for each in publishers):
            return f'its type is {publishers[0].topic_type}, not Image or CompressedImage'
        if self._reliability == _RELIABLE and _any_best_effort(publishers):
            return 'the camera is best-effort, but image_reliability is reliable; set it to auto'
        if self._reliability == _BEST_EFFORT:
            return (
                'large best-effort frames are probably lost in transport; make the camera '
                'reliable, or start it with the Fast DDS profile config/large_images.xml'
            )
        return 'the camera is there but sends nothing; check its driver'

    def _publishers(self) -> list[Any]:
        return list(self._node.get_publishers_info_by_topic(self.topic))

    def _subscribe(self, kind: type, reliability: ReliabilityPolicy) -> None:
        self._kind, self._reliability = kind, reliability
        type_name = f'sensor_msgs/msg/{kind.__name__}'
        # A depth of one: a slow node takes the newest frame, and never a backlog.
        self._subscription = self._node.create_subscription(
            kind,
            self._given_topic,
            lambda data: self._on_image(deserialize_cdr(data, type_name)),
            QoSProfile(depth=1, reliability=reliability),
            # rclpy's own deserialization copies the pixels, which takes longer than matching them.
            raw=True,
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )
        self._node.get_logger().info(
            f'Listening to {self.topic} ({kind.__name__}, {reliability.name.lower()})'
        )


def _any_best_effort(publishers: list[Any]) -> bool:
    return any(each.qos_profile.reliability == _BEST_EFFORT for each in publishers)
