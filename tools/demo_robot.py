"""A simulated robot that talks to the real node: it sends images, and obeys cmd_vel."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import rclpy
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist
from rclpy.executors import SingleThreadedExecutor
from rclpy.time import Time
from sensor_msgs.msg import Image
from vision_msgs.msg import Classification

from region_drosonet_ros import defaults
from region_drosonet_ros.core import rigid
from region_drosonet_ros.ros.images import image_message
from tools.bag_writer import CAMERA
from tools.rendered_route import World

_PERIOD, _SEARCH_TURN, _MOST_STEPS, _PATIENCE, _RESEND = 0.2, -0.1, 2000, 30.0, 1.0


class Step(NamedTuple):
    seconds: float
    pose: tuple[float, float, float]
    """The true one."""
    place: str
    verified: bool
    error: float

    def __str__(self) -> str:
        x, y, _ = self.pose
        found = f'place {self.place:>3}, verified, {self.error:.3f} m from the truth'
        return f'{self.seconds:6.1f} s  at {x:5.1f}, {y:4.1f}  {found}'


class Robot(ExitStack):
    """It moves in step with the node, so the outcome does not depend on the machine's speed."""

    def __init__(self, world: World, x: float, y: float, yaw: float) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self._world, self._pose = world, rigid.planar(x, y, yaw)
        rclpy.init()
        self.callback(rclpy.shutdown)
        node, self._executor = rclpy.create_node('demo_robot'), SingleThreadedExecutor()
        self._executor.add_node(node)
        self._camera = node.create_publisher(Image, CAMERA, 1)
        self._heard: dict[str, Any] = {}
        topics = {
            '/vpr/match': Classification,
            '/vpr/pose': PoseWithCovarianceStamped,
            '/cmd_vel': Twist,
        }
        for topic, kind in topics.items():
            node.create_subscription(kind, topic, self._keeper(topic), 1)

    def find_pose(self) -> Step:
        while not (step := self._look()).verified:
            self._pose = self._pose @ rigid.planar(0, 0, _SEARCH_TURN)
        return step

    def follow(self) -> Iterator[Step]:
        """Until the follower stops it. Where it loses its pose, it turns to find it again."""
        has_moved = False
        while True:
            self._heard.pop('/cmd_vel', None)
            yield self.find_pose()
            self._until(lambda: '/cmd_vel' in self._heard)
            speed, turning = self._heard['/cmd_vel'].linear.x, self._heard['/cmd_vel'].angular.z
            if has_moved and not speed:
                return
            metres, turn, has_moved = speed * _PERIOD, turning * _PERIOD, has_moved or bool(speed)
            self._pose = self._pose @ rigid.planar(metres, metres * turn / 2, turn)

    def _look(self) -> Step:
        if len(self.steps) == _MOST_STEPS:
            raise SystemExit('The robot found no way to the end of the route.')
        seconds, (x, y, yaw) = _PERIOD * len(self.steps), rigid.to_planar(self._pose)
        frame = image_message(self._world.shot(seconds, x, y, yaw).image)
        frame.header.stamp = stamp = Time(nanoseconds=round(1e9 * (1 + seconds))).to_msg()

        def answer(topic: str) -> Any:
            message = self._heard.get(topic)
            return message if message and message.header.stamp == stamp else None

        def is_answered() -> bool:
            match = answer('/vpr/match')
            return bool(match and (not match.results or answer('/vpr/pose')))

        self._until(is_answered, lambda: self._camera.publish(frame))
        place, verified, error = '', False, math.nan
        if pose := answer('/vpr/pose'):
            point, place = pose.pose.pose.position, answer('/vpr/match').results[0].class_id
            verified = pose.pose.covariance[0] < defaults.MIN_POSITION_SIGMA**2
            error = math.dist((point.x, point.y), (x, y))
        self.steps.append(Step(seconds, (x, y, yaw), place, verified, error))
        return self.steps[-1]

    def _until(self, is_done: Callable[[], bool], ask: Callable[[], None] = lambda: None) -> None:
        deadline, asked_at = time.monotonic() + _PATIENCE, -math.inf
        while not is_done():
            if (now := time.monotonic()) > deadline:
                raise SystemExit('The node or the follower does not answer.')
            if now > asked_at + _RESEND:
                ask()
                asked_at = now
            self._executor.spin_once(0.05)

    def _keeper(self, topic: str) -> Callable[[Any], None]:
        return lambda message: self._heard.update({topic: message})
