"""The node's latency, CPU and memory, beside a bare subscriber that only replies."""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rclpy
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.time import Time
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Classification

from benchmarks.data import map_of, print_table
from benchmarks.speed import posed_bags, query_shots, rendered_views
from region_drosonet_ros import Localizer
from region_drosonet_ros.maps.map_file import save_map
from region_drosonet_ros.recordings.pixels import header_stamp
from region_drosonet_ros.ros.images import image_message
from tools.processes import command, loopback_profile, node_command, running, stay_on_loopback
from tools.rendered_route import Shot

_BARE = """
import rclpy
from sensor_msgs.msg import Image
from vision_msgs.msg import Classification
rclpy.init()
node = rclpy.create_node('bare')
out = node.create_publisher(Classification, '/vpr/match', 10)
node.create_subscription(
    Image, '/camera/image_raw', lambda image: out.publish(Classification(header=image.header)), 1)
executor = rclpy.executors.SingleThreadedExecutor()
executor.add_node(node)
executor.spin()
"""


class Load(NamedTuple):
    median_ms: float
    worst_ms: float
    answered: float
    cpu: float
    megabytes: float


def usage(pid: int) -> tuple[float, float]:
    """CPU seconds so far, and resident megabytes."""
    fields = Path(f'/proc/{pid}/stat').read_text().rpartition(')')[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf('SC_CLK_TCK')
    return seconds, int(fields[21]) * os.sysconf('SC_PAGE_SIZE') / 2**20


class Robot:
    """A camera, and wheels that report at 50 Hz."""

    def __init__(self) -> None:
        self._count = 0
        self._sent: dict[int, float] = {}
        self._delays: list[float] = []
        self.node = rclpy.create_node('robot')
        self._camera = self.node.create_publisher(Image, '/camera/image_raw', 5)
        self._wheels = self.node.create_publisher(Odometry, '/odom', 10)
        self.node.create_subscription(Classification, '/vpr/match', self._answered, 100)
        self.links: list[object] = []
        self.node.create_subscription(TFMessage, '/tf', self.links.append, 100, raw=True)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)

    def load(self, pid: int, shots: list[Shot], rate: float, count: int) -> Load:
        """The stamps are those of 30 Hz at any rate, so that the odometry stays the same."""
        while not self._camera.get_subscription_count():
            self._spin(time.perf_counter() + 0.1)
        self._spin(time.perf_counter() + 1)
        self._delays.clear()
        self.links.clear()
        frames = [image_message(shot.image) for shot in shots]
        start, busy = time.perf_counter(), usage(pid)[0]
        for index in range(count):
            self._count += 1
            self._send(frames[index % len(shots)], shots[index % len(shots)])
            self._executor.spin_once(0)
            self._spin(start + (index + 1) / rate)
        self._spin(time.perf_counter() + (0.1 if count else 10))
        seconds, megabytes = usage(pid)
        median, worst = 1000 * np.percentile(self._delays or [np.nan], [50, 99])
        share = (seconds - busy) / (time.perf_counter() - start)
        return Load(median, worst, len(self._delays) / max(count, 1), share, megabytes)

    def _send(self, frame: Image, shot: Shot) -> None:
        for early in (0.0165, 0.0)[self._count % 3 == 0 :]:
            odometry = Odometry(child_frame_id='base_link')
            odometry.header.frame_id, odometry.header.stamp = (
                'odom',
                _stamp(self._count / 30 - early),
            )
            point, turn = odometry.pose.pose.position, odometry.pose.pose.orientation
            point.x, point.y, turn.z, turn.w = (
                shot.x,
                shot.y,
                math.sin(shot.yaw / 2),
                math.cos(shot.yaw / 2),
            )
            self._wheels.publish(odometry)
        frame.header.stamp = _stamp(self._count / 30)
        self._sent[self._count] = time.perf_counter()
        # Under overload, a reliable publisher gives up on a frame. It counts as not answered.
        with suppress(rclpy_implementation.RCLError):
            self._camera.publish(frame)

    def _answered(self, message: Any) -> None:
        self._delays.append(time.perf_counter() - self._sent[round(30 * header_stamp(message))])

    def _spin(self, until: float) -> None:
        while (left := until - time.perf_counter()) > 0:
            self._executor.spin_once(left)


def _stamp(seconds: float) -> Any:
    return Time(nanoseconds=round(seconds * 1e9)).to_msg()


def there_and_back(metres_apart: float, count: int) -> list[Shot]:
    """So that it can be repeated without a jump."""
    shots = query_shots(metres_apart, count)
    return shots + shots[-2:0:-1]


def own_ms(path: Path, shots: list[Shot], pause: float) -> float:
    """`Localizer.localize` alone. A pause between frames lets the processor's caches go cold."""
    localizer, start = Localizer.load(path), time.process_time()
    for index, shot in enumerate(shots):
        localizer.localize(shot.image, index / 30, shot[1:4])
        time.sleep(pause)
    return 1000 * (time.process_time() - start) / len(shots)


def overheads(robot: Robot, path: Path, shots: list[Shot]) -> list[list[float]]:
    """The node's CPU above a bare subscriber's, over `own_ms`. In turns, since speeds drift."""
    ratios = []
    for _ in range(5):
        shares = []
        for program in [sys.executable, '-c', _BARE], node_command(model=path, publish_tf=True):
            with running(program, stderr=subprocess.DEVNULL) as process:
                shares.append(robot.load(process.pid, shots, 30, 180).cpu)
        above = (shares[1] - shares[0]) * 1000 / 30
        ratios.append([round(above / own_ms(path, shots[:180], pause), 2) for pause in (0, 0.03)])
    return sorted(ratios)


def rows(folder: Path, *, brief: bool) -> Iterator[list[object]]:
    views, posed = rendered_views(1000 if brief else 10_000), folder / 'posed.onnx'
    subprocess.check_output(command('train', *posed_bags(folder, 5), '--every-frame', '-o', posed))
    sizes = [1000] if brief else [1000, 10_000]
    for places in sizes:
        save_map(map_of(views[:places]), folder / f'{places}.onnx')
    jumps, drive = there_and_back(0.5, 200), there_and_back(1 / 30, 300)
    rclpy.init()
    robot = Robot()
    with running([sys.executable, '-c', _BARE], stderr=subprocess.DEVNULL) as process:
        bare = robot.load(process.pid, drive, 30, 600)
    yield ['Bare subscriber, 30 Hz', *bare]

    with running(node_command(model=posed, publish_tf=True), stderr=subprocess.DEVNULL) as node:
        yield ['Poses and TF, a new place each frame', *robot.load(node.pid, jumps, 30, 600)]
        assert robot.links
        yield ['Poses and TF, driving at 1 m/s', *robot.load(node.pid, drive, 30, 600)]
        yield ['No frames', *robot.load(node.pid, [], 30, 0)]
        if not brief:
            yield ['1,000 Hz', *robot.load(node.pid, jumps, 1000, 5000)]
            yield ['10,000 more frames at 200 Hz', *robot.load(node.pid, jumps, 200, 10_000)]
    for places in sizes:
        path = folder / f'{places}.onnx'
        with running(node_command(model=path), stderr=subprocess.DEVNULL) as node:
            yield [f'{places:,} places without poses', *robot.load(node.pid, jumps, 30, 600)]
    print(
        '\nCPU above bare, over own time [back to back, at 30 Hz]:', overheads(robot, posed, jumps)
    )
    robot.node.destroy_node()
    rclpy.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--profile', action='store_true', help='use config/large_images.xml')
    parser.add_argument('--brief', action='store_true', help='leave out the long loads')
    arguments = parser.parse_args()
    stay_on_loopback()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.profile:
            os.environ.update(loopback_profile(Path(folder)))
        header = [
            'Load',
            'Median ms',
            '99th percentile ms',
            'Answered',
            'CPU',
            'MB',
        ]
        print_table(header, rows(Path(folder), brief=arguments.brief))


if __name__ == '__main__':
    main()
