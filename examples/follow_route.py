"""Drives along the taught route by vpr/pose and vpr/route, and stops at its end.

It sees no obstacles. Run it beside the node, on a map of one route.
"""

import math
import time

import rclpy
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist
from nav_msgs.msg import Path
from rclpy.qos import DurabilityPolicy, QoSProfile

SPEED, LOOKAHEAD, ARRIVED = 0.5, 0.8, 0.15
MAX_SIGMA, MAX_SILENCE = 0.25, 0.5


class Follower:
    def __init__(self) -> None:
        self.node = rclpy.create_node('follower')
        self.route: list[tuple[float, float]] = []
        self.goal: int | None = None
        self.seen = 0.0
        self.wheels = self.node.create_publisher(Twist, 'cmd_vel', 1)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.node.create_subscription(Path, 'vpr/route', self.on_route, latched)
        self.node.create_subscription(PoseWithCovarianceStamped, 'vpr/pose', self.on_pose, 1)
        self.node.create_timer(0.1, self.stop_if_blind)

    def on_route(self, path: Path) -> None:
        self.route = [(each.pose.position.x, each.pose.position.y) for each in path.poses]
        self.goal = None

    def on_pose(self, message: PoseWithCovarianceStamped) -> None:
        # A pose that is not verified has a deviation of 0.5 m or more.
        if not self.route or message.pose.covariance[0] > MAX_SIGMA**2:
            return
        self.seen = time.monotonic()
        point, turn = message.pose.pose.position, message.pose.pose.orientation
        here, last = (point.x, point.y), len(self.route) - 1
        if self.goal is None:
            self.goal = min(range(last + 1), key=lambda index: math.dist(here, self.route[index]))
        while self.goal < last and math.dist(here, self.route[self.goal]) < LOOKAHEAD:
            self.goal += 1
        (x, y), command = self.route[self.goal], Twist()
        distance = math.dist(here, (x, y))
        bearing = math.atan2(y - point.y, x - point.x) - 2 * math.atan2(turn.z, turn.w)
        if self.goal < last or distance * math.cos(bearing) > ARRIVED:
            command.linear.x = SPEED  # Pure pursuit: the arc that meets the goal.
            command.angular.z = SPEED * 2 * math.sin(bearing) / distance
        self.wheels.publish(command)

    def stop_if_blind(self) -> None:
        if time.monotonic() - self.seen > MAX_SILENCE:
            self.wheels.publish(Twist())


if __name__ == '__main__':
    rclpy.init()
    rclpy.spin(Follower().node)
