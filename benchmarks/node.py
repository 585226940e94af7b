"""The node's latency, CPU and memory, beside a bare subscriber that only replies."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image
from vision_msgs.msg import Classification

from benchmarks.data import map_of, print_table
from benchmarks.speed import queries, rendered_views
from region_drosonet_ros.maps.map_file import save_map
from tools.processes import loopback_profile, node_command, running, stay_on_loopback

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


def usage(pid: int) -> tuple[float, float]:
    """CPU seconds so far, and resident megabytes."""
    fields = Path(f'/proc/{pid}/stat').read_text().rpartition(')')[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf('SC_CLK_TCK')
    return seconds, int(fields[21]) * os.sysconf('SC_PAGE_SIZE') / 2**20


class Camera:
    def __init__(self) -> None:
        self._count = 0
        self._sent: dict[int, float] = {}
        self._delays: list[float] = []
        self.node = rclpy.create_node('camera')
        self._publisher = self.node.create_publisher(Image, '/camera/image_raw', 5)
        self.node.create_subscription(Classification, '/vpr/match', self._answered, 100)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)

    def load(self, pid: int, frames: list[Image], rate: float, count: int) -> list[object]:
        while not self._publisher.get_subscription_count():
            self._spin(time.perf_counter() + 0.1)
        self._spin(time.perf_counter() + 1)
        self._delays.clear()
        start, busy = time.perf_counter(), usage(pid)[0]
        for index in range(count):
            self._count += 1
            frame = frames[index % len(frames)]
            frame.header.stamp.sec = self._count
            self._sent[self._count] = time.perf_counter()
            self._publisher.publish(frame)
            self._executor.spin_once(0)
            self._spin(start + (index + 1) / rate)
        self._spin(time.perf_counter() + (0.1 if count else 20))
        seconds, megabytes = usage(pid)
        cost = [f'{(seconds - busy) / (time.perf_counter() - start):.1%}', f'{megabytes:.1f}']
        if not count:
            return ['', '', '', *cost]
        delays = 1000 * np.percentile(self._delays, [50, 99])
        return [*delays, f'{len(self._delays) / count:.1%}', *cost]

    def _answered(self, message: Any) -> None:
        self._delays.append(time.perf_counter() - self._sent[message.header.stamp.sec])

    def _spin(self, until: float) -> None:
        while (left := until - time.perf_counter()) > 0:
            self._executor.spin_once(left)


def rows(folder: Path, *, brief: bool) -> Iterator[list[object]]:
    save_map(map_of(rendered_views(1000)), folder / 'map.onnx')
    layout = {'height': 480, 'width': 640, 'encoding': 'bgr8', 'step': 1920}
    jumps, drive = (
        [Image(data=array('B', image.tobytes()), **layout) for image in images]
        for images in (queries((640, 480)), queries((640, 480), 1 / 30, 600))
    )
    rclpy.init()
    camera = Camera()
    with running([sys.executable, '-c', _BARE], stderr=subprocess.DEVNULL) as bare:
        yield ['Bare subscriber, 30 Hz', *camera.load(bare.pid, drive, 30, 600)]
    time.sleep(2)
    with running(node_command(model=folder / 'map.onnx'), stderr=subprocess.DEVNULL) as node:
        yield ['30 Hz, driving at 1 m/s', *camera.load(node.pid, drive, 30, 600)]
        yield ['30 Hz, a new place each frame', *camera.load(node.pid, jumps, 30, 600)]
        yield ['No frames', *camera.load(node.pid, [], 30, 0)]
        if not brief:
            yield ['1,000 Hz', *camera.load(node.pid, jumps, 1000, 5000)]
            yield ['20,000 more frames at 200 Hz', *camera.load(node.pid, jumps, 200, 20_000)]
    camera.node.destroy_node()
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
        header = ['Load', 'Median ms', '99th percentile ms', 'Answered', 'CPU', 'MB']
        print_table(header, rows(Path(folder), brief=arguments.brief))


if __name__ == '__main__':
    main()
