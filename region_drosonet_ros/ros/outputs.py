"""The topics that the node publishes about its matches."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Pose, PoseStamped, PoseWithCovarianceStamped, Vector3Stamped
from nav_msgs.msg import Path
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String
from vision_msgs.msg import Classification, ObjectHypothesis

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.localization.localizer import Match
from region_drosonet_ros.localization.picture import draw_match
from region_drosonet_ros.localization.uncertainty import pose_variances
from region_drosonet_ros.maps.route_map import Map
from region_drosonet_ros.ros.parameters import Parameters


class Outputs:
    def __init__(self, node: Node, route_map: Map, parameters: Parameters) -> None:
        self._node, self._map, self._parameters = node, route_map, parameters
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
        for publisher in *publishers, self._route, self._label:
            self._node.destroy_publisher(publisher)

    def publish(self, header: Header, match: Match, view: Array) -> None:
        answer = Classification(header=header)
        if match.accepted:
            answer.results = [ObjectHypothesis(class_id=str(match.place), score=match.confidence)]
        self._match.publish(answer)
        self.show_label(match.label if match.accepted else '')
        index = self._map.site.index_of(match.place)
        if match.accepted and self._map.model.settings.measures_offset and _is_heard(self._offset):
            offset = Vector3Stamped(header=header)
            offset.vector.x = match.offset
            self._offset.publish(offset)
        if match.accepted and self._map.site.has_pose[index]:
            if _is_heard(self._pose):
                self._pose.publish(self.pose_of(header, match))
            self._show_route_of(index)
        if _is_heard(self._debug_image):
            from cv_bridge import CvBridge

            image = CvBridge().cv2_to_imgmsg(draw_match(view, match, self._map.site), 'bgr8')
            image.header = header
            self._debug_image.publish(image)

    def show_label(self, label: str) -> None:
        if label != self._shown_label:
            self._shown_label = label
            self._label.publish(String(data=label))

    def pose_of(self, header: Header, match: Match) -> PoseWithCovarianceStamped:
        place, floors = self._map.site.place(match.place), self._parameters
        message = PoseWithCovarianceStamped()
        message.header.stamp = header.stamp
        message.header.frame_id = self._map.site.routes[place.route].frame_id
        _fill(message.pose.pose, place.pose)
        variances = pose_variances(
            self._map, match, floors.min_position_sigma, floors.min_yaw_sigma
        )
        message.pose.covariance = np.diag(variances).ravel()
        return message

    def _show_route_of(self, place: int) -> None:
        """A path has one frame, so it shows the places that share this one's."""
        site = self._map.site
        if site.origin[place] == self._shown_origin:
            return
        self._shown_origin = site.origin[place]
        header = Header(frame_id=site.routes[site.route[place]].frame_id)
        path = Path(header=header)
        for pose in site.pose[site.has_pose & (site.origin == self._shown_origin)]:
            path.poses.append(PoseStamped(header=header))
            _fill(path.poses[-1].pose, pose)
        self._route.publish(path)


def _is_heard(publisher: Any) -> bool:
    return bool(publisher.get_subscription_count())


def _fill(message: Pose, pose: Array) -> None:
    point, turn = message.position, message.orientation
    point.x, point.y, point.z, turn.x, turn.y, turn.z, turn.w = pose.tolist()
