"""A bag's camera topic as a recording."""

from collections.abc import Iterator
from pathlib import Path

from region_drosonet_ros.errors import FrameError
from region_drosonet_ros.recordings.bag_files import BagFiles
from region_drosonet_ros.recordings.bag_poses import read_poses
from region_drosonet_ros.recordings.pixels import header_stamp
from region_drosonet_ros.recordings.recording import Frame, FramePoses, PoseOptions, Recording
from region_drosonet_ros.recordings.topics import choose_camera


class Bag(Recording):
    def __init__(self, path: Path, files: BagFiles, topic: str | None) -> None:
        self._files = files
        self._camera = choose_camera(path, files, topic)
        self.topic = self._camera.name
        super().__init__(path, self._camera.messages)

    def frames(self) -> Iterator[Frame]:
        for index, record in enumerate(self._files.records([self._camera])):
            if record.message is None:
                yield Frame(index, None, FrameError('the message is corrupt'), record.logged)
            else:
                yield Frame(index, header_stamp(record.message), record.message, record.logged)

    def poses(self, options: PoseOptions) -> FramePoses | None:
        return read_poses(self._files, self._camera, options)
