"""Working out what kind of recording a path is."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings.folder import IMAGE_SUFFIXES, ImageFolder
from region_drosonet_ros.recordings.recording import Recording, visible_files
from region_drosonet_ros.recordings.video import VIDEO_SUFFIXES, Video

_ROS2_SUFFIXES = ('.db3', '.mcap', '.db3.zstd', '.mcap.zstd')
_ROS1_SUFFIXES = ('.bag', '.bag.active')


@contextmanager
def open_recording(path: Path, topic: str | None = None) -> Iterator[Recording]:
    if not path.exists():
        raise VprError(f'{path} does not exist.')
    if path.name == 'metadata.yaml':
        path = path.parent
    images = _files(path, IMAGE_SUFFIXES)
    bag_files = _files(path, _ROS2_SUFFIXES) or ([] if images else _files(path, _ROS1_SUFFIXES))
    if bag_files:
        # rosbags takes a quarter of a second to import, which folders need not pay.
        from region_drosonet_ros.recordings.bag import Bag
        from region_drosonet_ros.recordings.bag_files import BagFiles

        with ExitStack() as cleanup:
            yield Bag(path, BagFiles(path, bag_files, cleanup), topic)
    elif images:
        yield ImageFolder(path, images)
    elif path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        yield Video(path)
    else:
        raise VprError(
            f'{path} is not a recording. Give a bag (a folder or a .mcap, .db3 or .bag file), '
            'a folder with images directly in it, or a video file.'
        )


def _files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    if path.is_dir():
        return visible_files(path, suffixes)
    return [path] if path.name.lower().endswith(suffixes) else []
