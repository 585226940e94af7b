"""The topics that the node publishes about its matches."""

from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import Pose, PoseStamped, PoseWithCovarianceStamped, Vector3Stamped
from nav_msgs.msg import Path
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String
from vision_msgs.msg import Classification, ObjectHypothesis

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.localization.match import Match
from region_drosonet_ros.localization.picture import draw_match
from region_drosonet_ros.maps.route_map import Map
from region_drosonet_ros.ros.images import image_message
from region_drosonet_ros.ros.parameters import Parameters


class Outputs:
    def __init__(self, node: Node, route_map: Map, parameters: Parameters) -> None:
        self._node, self._map = node, route_map
        self._seed = node.create_publisher(
            PoseWithCovarianceStamped, parameters.initialpose_topic, 1
        )
        self._match = node.create_publisher(Classification, '~/match', 10)
        self._pose = node.create_publisher(PoseWithCovarianceStamped, '~/pose', 10)
        self._offset = node.create_publisher(Vector3Stamped, '~/offset', 10)
        self._debug_image = node.create_publisher(Image, '~/debug_image', 1)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._route = node.create_publisher(Path, '~/route', latched)
        self._label = node.create_publisher(String, '~/label', latched)
        self._shown_origin = -1
        self._shown_label: str | None = None
        self.show_label('')
        if route_map.site.has_pose.any():
            self._show_route_of(int(route_map.site.has_pose.argmax()))

    def close(self) -> None:
        publishers = self._match, self._pose, self._offset, self._debug_image
        for publisher in *publishers, self._route, self._label, self._seed:
            self._node.destroy_publisher(publisher)

    def publish(self, header: Header, match: Match, view: Array) -> None:
        answer = Classification(header=header)
        if match.accepted:
            answer.results = [ObjectHypothesis(class_id=str(match.place), score=match.confidence)]
        self._match.publish(answer)
        self.show_label(match.label if match.accepted else '')
        if match.accepted and self._map.model.settings.measures_offset and _is_heard(self._offset):
            offset = Vector3Stamped(header=header)
            offset.vector.x = match.offset
            self._offset.publish(offset)
        if match.pose:
            if _is_heard(self._pose):
                self._pose.publish(_pose_message(header, match))
            self._show_route_of(self._map.site.index_of(match.place))
        if _is_heard(self._debug_image):
            image = image_message(draw_match(view, match, self._map.site))
            image.header = header
            self._debug_image.publish(image)

    def show_label(self, label: str) -> None:
        if label != self._shown_label:
            self._shown_label = label
            self._label.publish(String(data=label))

    def seed(self, header: Header, match: Match) -> str:
        if not _is_heard(self._seed):
            raise VprError(
                f'Nothing subscribes to {self._seed.topic_name}. Start the localizer first.'
            )
        self._seed.publish(_pose_message(header, match))
        assert match.pose
        return f'Published x {match.pose[0]:.2f}, y {match.pose[1]:.2f} in {match.frame_id}.'

    def _show_route_of(self, place: int) -> None:
        """A path has one frame, so it shows the places that share this one's."""
        site = self._map.site
        if site.origin[place] == self._shown_origin:
            return
        self._shown_origin = site.origin[place]
        header = Header(frame_id=site.route_at(place).frame_id)
        path = Path(header=header)
        for pose in site.pose[site.has_pose & (site.origin == self._shown_origin)]:
            path.poses.append(PoseStamped(header=header))
            _fill(path.poses[-1].pose, pose.tolist())
        self._route.publish(path)


def _pose_message(header: Header, match: Match) -> PoseWithCovarianceStamped:
    assert match.pose and match.covariance is not None
    message = PoseWithCovarianceStamped()
    message.header.stamp, message.header.frame_id = header.stamp, match.frame_id
    _fill(message.pose.pose, match.pose)
    message.pose.covariance = match.covariance.ravel()
    return message


def _is_heard(publisher: Any) -> bool:
    return bool(publisher.get_subscription_count())


def _fill(message: Pose, pose: Sequence[float]) -> None:
    point, turn = message.position, message.orientation
    point.x, point.y, point.z, turn.x, turn.y, turn.z, turn.w = pose
