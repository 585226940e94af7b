"""The rest of a robot: a real rclpy node that plays camera, subscriber and service client."""

import signal
import subprocess
import time
from contextlib import ExitStack

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from vision_msgs.msg import Classification

from region_drosonet_ros.recordings.pixels import header_stamp
from region_drosonet_ros.ros import images
from tools.bag_writer import CAMERA
from tools.processes import node_command, running


def image_message(pixels, second):
    message = images.image_message(pixels)
    message.header.frame_id = 'lens'
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(second * 1e9), 10**9)
    return message


class Robot(ExitStack):
    def __init__(self, folder):
        super().__init__()
        context = rclpy.Context()
        rclpy.init(context=context)
        self.callback(context.shutdown)
        self.node = rclpy.create_node('robot', context=context)
        self.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self.callback(self._executor.shutdown)
        self._log = folder / 'log.txt'
        self.second = 1000
        self.matches = self.listen(Classification, '/vpr/match')
        self._diagnostics = self.listen(DiagnosticArray, '/diagnostics')

    @property
    def log(self):
        return self._log.read_text()

    @property
    def reported_at(self):
        """The node's time at its latest status."""
        return header_stamp(self._diagnostics[-1]) if self._diagnostics else -1

    def start(self, arguments, **options):
        log = self.enter_context(self._log.open('a'))
        return self.enter_context(
            running(arguments, stdout=log, stderr=subprocess.STDOUT, **options)
        )

    def start_node(self, *ros_arguments, **parameters):
        self.process = self.start(node_command(*ros_arguments, **parameters))

    def stop(self, ending=signal.SIGINT):
        self.process.send_signal(ending)
        assert self.process.wait(20) == 0
        assert 'Traceback' not in self.log

    def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, f'Timed out. The log:\n{self.log}'
            self._executor.spin_once(0.02)
        return result

    def listen(self, kind, topic, qos=1000):
        received = []
        self.node.create_subscription(kind, topic, received.append, qos)
        return received

    def camera(self, topic=CAMERA, kind=Image, reliability=ReliabilityPolicy.RELIABLE):
        camera = self.node.create_publisher(
            kind, topic, QoSProfile(depth=5, reliability=reliability)
        )
        self.until(camera.get_subscription_count)
        return camera

    def show(self, camera, image, matches=None):
        """Send a frame, again if need be, and give its answer."""
        matches = self.matches if matches is None else matches
        self.second += 1
        message = image if hasattr(image, 'header') else image_message(image, self.second)
        message.header.stamp.sec = self.second
        resend = [0]

        def answer():
            if matches and matches[-1].header == message.header:
                return matches[-1]
            if time.monotonic() > resend[0]:
                camera.publish(message)
                resend[0] = time.monotonic() + 1
            return None

        return self.until(answer)

    def place(self, camera, image, matches=None):
        results = self.show(camera, image, matches).results
        return int(results[0].class_id) if results else None

    def diagnosis(self, wanted=''):
        """The next status whose message has this text, as a dictionary."""
        now = self.node.get_clock().now().nanoseconds / 1e9
        self.until(
            lambda: self.reported_at > now and wanted in self._diagnostics[-1].status[0].message
        )
        status = self._diagnostics[-1].status[0]
        return {'message': status.message} | {each.key: each.value for each in status.values}

    def call(self, kind, name, request=None):
        client = self.node.create_client(kind, f'/vpr/{name}')
        self.until(client.service_is_ready)
        future = client.call_async(request or kind.Request())
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def trigger(self, name):
        return self.call(Trigger, name)

    def set(self, name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(SetParameters, 'set_parameters', request).results[0]

    def change(self, label='', number=0):
        request = ChangeState.Request()
        request.transition.label, request.transition.id = label, number
        return self.call(ChangeState, 'change_state', request).success

    def state(self):
        return self.call(GetState, 'get_state').current_state.label
