"""Working out what kind of recording a path is."""

import re
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import metadata
from pathlib import Path

from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings.folder import (
    IMAGE_SUFFIXES,
    UNREAD_SUFFIXES,
    ImageFolder,
    visible_files,
)
from region_drosonet_ros.recordings.frame import WHOLE, Span
from region_drosonet_ros.recordings.recording import Recording
from region_drosonet_ros.recordings.video import VIDEO_SUFFIXES, Video

_ROS2_SUFFIXES = ('.db3', '.mcap', '.db3.zstd', '.mcap.zstd')
_ROS1_SUFFIXES = ('.bag', '.bag.active')
_OLDEST_ROSBAGS = '0.11.7'
# Where TUM, EuRoC and KITTI keep their images, and from there their poses.
_DATA_SETS = {
    'rgb': ['../groundtruth.txt'],
    'cam0/data': ['../../state_groundtruth_estimate0/data.csv'],
    'mav0/cam0/data': ['../../state_groundtruth_estimate0/data.csv'],
    'image_*': ['../poses.txt', '../../../poses/{sequence}.txt'],
    'sequences/*/image_*': ['../poses.txt', '../../../poses/{sequence}.txt'],
    'image_*/data': [],
}
_MOST_LISTED = 8


@contextmanager
def open_recording(path: Path, topic: str | None = None, span: Span = WHOLE) -> Iterator[Recording]:
    if not path.exists():
        raise VprError(f'{path} does not exist.')
    with ExitStack() as cleanup:
        recording = _open(path.parent if path.name == 'metadata.yaml' else path, topic, cleanup)
        recording.span = span
        yield recording


def _open(path: Path, topic: str | None, cleanup: ExitStack) -> Recording:
    images = visible_files(path, IMAGE_SUFFIXES)
    bag_files = visible_files(path, _ROS2_SUFFIXES)
    if bag_files := bag_files or ([] if images else visible_files(path, _ROS1_SUFFIXES)):
        _check_rosbags()
        # rosbags takes a quarter of a second to import, which folders need not pay.
        from region_drosonet_ros.recordings.bag import Bag
        from region_drosonet_ros.recordings.bag_files import BagFiles

        return Bag(path, BagFiles(path, bag_files, cleanup), topic)
    if images or visible_files(path, UNREAD_SUFFIXES):
        return ImageFolder(path, images)
    if path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        return Video(path)
    if choices := list(_data_set_choices(path))[:_MOST_LISTED]:
        raise VprError('\n  '.join([f'{path} is a data set. In its place, give:', *choices]))
    raise VprError(
        f'{path} is not a recording. Give a bag (a folder or a .mcap, .db3 or .bag file), '
        'a folder with images directly in it, or a video file.'
    )


def _data_set_choices(root: Path) -> Iterator[str]:
    for pattern, pose_files in _DATA_SETS.items():
        for folder in sorted(root.glob(pattern)):
            if visible_files(folder, IMAGE_SUFFIXES):
                sequence = folder.parent.resolve().name
                files = ((folder / name.format(sequence=sequence)).resolve() for name in pose_files)
                found = [
                    word for file in files if file.is_file() for word in ('--poses', str(file))
                ]
                yield shlex.join([str(folder), *found[:2]])


def _check_rosbags() -> None:
    installed = metadata.version('rosbags')
    have, need = ([*map(int, re.findall(r'\d+', each))] for each in (installed, _OLDEST_ROSBAGS))
    if have < need:
        raise VprError(
            f'Bags need rosbags {_OLDEST_ROSBAGS} or newer, and this is {installed}. Upgrade it '
            f'with:\n  pip install "rosbags>={_OLDEST_ROSBAGS}"'
        )
