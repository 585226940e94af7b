"""A bag's camera topic as a recording."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from region_drosonet_ros.core.odometry import OdometryLog
from region_drosonet_ros.errors import FrameError
from region_drosonet_ros.recordings.bag_camera import read_camera
from region_drosonet_ros.recordings.bag_files import BagFiles, Topic
from region_drosonet_ros.recordings.bag_poses import read_poses
from region_drosonet_ros.recordings.messages import ODOMETRY, planar_pose
from region_drosonet_ros.recordings.pixels import header_stamp
from region_drosonet_ros.recordings.recording import (
    CameraHints,
    Frame,
    FramePoses,
    PoseOptions,
    Recording,
)
from region_drosonet_ros.recordings.topics import choose_camera


class Bag(Recording):
    def __init__(self, path: Path, files: BagFiles, topic: str | None) -> None:
        self._files = files
        self._camera = choose_camera(path, files, topic)
        self.topic = self._camera.name
        super().__init__(path, self._camera.messages)

    def frames(self) -> Iterator[Frame]:
        log, indices = OdometryLog(), itertools.count()
        topics = [self._camera, *(self._odometry() if self.with_odometry else ())]
        for topic, logged, message in self._files.records(topics):
            if topic != self.topic:
                if message:
                    log.add(header_stamp(message), planar_pose(message))
            elif message is None:
                yield Frame(next(indices), None, FrameError('the message is corrupt'), logged)
            else:
                stamp = header_stamp(message)
                yield Frame(next(indices), stamp, message, logged, log.at(stamp))

    def _odometry(self) -> list[Topic]:
        """What a node would hear: `odom` in the camera's namespace, else the bag's only one."""
        topics = [topic for topic in self._files.topics if topic.type == ODOMETRY]
        own = [
            t
            for t in topics
            if t.name.endswith('/odom') and self._camera.name.startswith(t.name[:-4])
        ]
        return sorted(own, key=lambda topic: len(topic.name))[-1:] or topics[: len(topics) == 1]

    def poses(self, options: PoseOptions) -> FramePoses | None:
        return read_poses(self._files, self._camera, options)

    def camera(self, base_frame: str, size: tuple[int, int]) -> CameraHints:
        return read_camera(self._files, self._camera, base_frame, size)
