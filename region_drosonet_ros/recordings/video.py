"""A video file as a recording."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2

from region_drosonet_ros.core.view import check_size
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings.recording import Frame, Recording

VIDEO_SUFFIXES = (
    *('.mp4', '.m4v', '.mov', '.mkv', '.webm', '.avi', '.mpg', '.mpeg', '.ts', '.mts'),
    *('.wmv', '.flv', '.ogv', '.mjpg', '.mjpeg', '.h264', '.h265'),
)


class Video(Recording):
    def __init__(self, path: Path) -> None:
        capture = _open(path)
        super().__init__(path, max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0))
        width, height = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        check_size(int(capture.get(width)), int(capture.get(height)))

    def frames(self) -> Iterator[Frame]:
        capture = _open(self.path)
        for index in itertools.count():
            read, pixels = capture.read()
            if not read:
                return
            yield Frame(index, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, pixels)


def _open(path: Path) -> cv2.VideoCapture:
    # An absolute path, so that FFmpeg takes no name with a colon for a URL.
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise VprError(
            f'Cannot read the video {path}: it is cut short, or OpenCV lacks its codec. '
            'Try converting it with ffmpeg.'
        )
    return capture
