"""A bag's camera topic as a recording."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

from region_drosonet_ros.core.odometry import OdometryLog
from region_drosonet_ros.errors import FrameError
from region_drosonet_ros.recordings.bag_camera import camera_frame, read_camera
from region_drosonet_ros.recordings.bag_files import BagFiles, Record, Topic
from region_drosonet_ros.recordings.bag_poses import PoseSources
from region_drosonet_ros.recordings.frame import Frame
from region_drosonet_ros.recordings.frame_poses import FramePoses, PoseOptions
from region_drosonet_ros.recordings.messages import ODOMETRY, planar_pose
from region_drosonet_ros.recordings.namespaces import of_one_robot
from region_drosonet_ros.recordings.pixels import header_stamp
from region_drosonet_ros.recordings.recording import CameraHints, Recording
from region_drosonet_ros.recordings.sightings import Sightings
from region_drosonet_ros.recordings.topics import choose_camera
from region_drosonet_ros.work import progress


class Bag(Recording):
    def __init__(self, path: Path, files: BagFiles, topic: str | None) -> None:
        self._files = files
        self._camera = choose_camera(path, files, topic)
        self.topic = self._camera.name
        super().__init__(path, self._camera.messages, files.notes)

    def frames(self) -> Iterator[Frame]:
        log = OdometryLog()

        def on_odometry(record: Record) -> None:
            log.add(header_stamp(record.message), planar_pose(record.message))

        return self._frames(self._odometry() if self.with_odometry else [], on_odometry, log)

    def poses(self, options: PoseOptions) -> FramePoses | None:
        if options.file or options.source == 'none':
            return super().poses(options)
        sources = PoseSources(self._files, self._camera.name, options)
        if not sources.topics:
            return sources.poses(Sightings([]), '', self.notes)
        frames = iter(
            progress(self._frames(sources.topics, sources.add), 'poses', self.frame_count)
        )
        sightings = Sightings(self.span.of(frames, self.path))
        for _ in frames:  # The poses of the span's last frames come after them.
            pass
        return sources.poses(sightings, camera_frame(self._files, self._camera), self.notes)

    def camera(self, base_frame: str, size: tuple[int, int]) -> CameraHints:
        return read_camera(self._files, self._camera, base_frame, size)

    def _frames(
        self, others: list[Topic], take: Callable[[Record], None], log: OdometryLog | None = None
    ) -> Iterator[Frame]:
        """`take` gets the records of the `others` as they come."""
        indices = itertools.count()
        for record in self._files.records([self._camera, *others]):
            topic, logged, message = record
            if topic != self.topic:
                if message:
                    take(record)
            elif message is None:
                yield Frame(next(indices), None, FrameError('the message is corrupt'), logged)
            else:
                stamp = header_stamp(message)
                yield Frame(next(indices), stamp, message, logged, log.at(stamp) if log else None)

    def _odometry(self) -> list[Topic]:
        """What a node would hear: `odom` in the camera's namespace, else its robot's only one."""
        topics = {topic.name: topic for topic in self._files.topics if topic.type == ODOMETRY}
        own = [name for group in of_one_robot(topics, self._camera.name) for name in group]
        heard = [n for n in topics if n.endswith('/odom') and self._camera.name.startswith(n[:-4])]
        return [topics[name] for name in sorted(heard, key=len)[-1:] or own[: len(own) == 1]]
