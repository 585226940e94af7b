"""A video file as a recording."""

import math
import shlex
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.view import check_size
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings.frame import Frame
from region_drosonet_ros.recordings.recording import Recording

VIDEO_SUFFIXES = (
    *('.mp4', '.m4v', '.mov', '.mkv', '.webm', '.avi', '.mpg', '.mpeg', '.ts', '.mts'),
    *('.wmv', '.flv', '.ogv', '.mjpg', '.mjpeg', '.h264', '.h265'),
)
_SPARE_FRAMES, _HOLE_SECONDS = 3, 1.0


class Video(Recording):
    def __init__(self, path: Path) -> None:
        capture = _open(path)
        super().__init__(path, max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0))
        width, height = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        check_size(int(capture.get(width)), int(capture.get(height)))

    def frames(self) -> Iterator[Frame]:
        capture, times = _open(self.path), []
        while (result := capture.read())[0]:
            times.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            yield Frame(len(times) - 1, times[-1], result[1])
        if not times:
            codec = int(capture.get(cv2.CAP_PROP_FOURCC)).to_bytes(4, 'little').decode('latin-1')
            codec = codec.upper().strip('\0 ').replace('AV01', 'AV1')
            raise VprError(
                f'No frame of {self.path} decodes: it is damaged, or this OpenCV lacks its codec, '
                f'{codec}. Convert it with:\n  ffmpeg -i {shlex.quote(str(self.path))} new.mp4'
            )
        self._check_whole(capture, np.maximum.accumulate(times) - times[0])

    def _check_whole(self, capture: cv2.VideoCapture, times: Array) -> None:
        """Frame counts alone prove nothing: rates vary, and trimming hides frames."""
        rate, declared = capture.get(cv2.CAP_PROP_FPS), self.frame_count
        if len(times) >= declared - _SPARE_FRAMES or not rate:
            return
        steps = np.diff(times)
        holes = np.flatnonzero(steps > max(_HOLE_SECONDS, 10 / rate))
        period = steps[steps < _HOLE_SECONDS].max(initial=1 / rate)
        is_short = times[-1] + (1 + _SPARE_FRAMES) * period < declared / rate
        if (len(holes) or is_short) and (
            capture.grab() or self._packets() < declared - _SPARE_FRAMES
        ):
            sound = holes[0] + 1 if len(holes) else len(times)
            usable = math.floor(100 * times[max(sound - 2, 0)]) / 100
            raise VprError(
                f'{self.path} is damaged or cut short: only the first {sound} of its {declared} '
                f'frames decode in a row. To use that part, give --end {usable:g}'
            )

    def _packets(self) -> int:
        capture = _open(self.path, cv2.CAP_PROP_FORMAT, -1)
        return sum(iter(capture.grab, False))


def _open(path: Path, *options: int) -> cv2.VideoCapture:
    # An absolute path, so that FFmpeg takes no name with a colon for a URL.
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG, options)
    if not capture.isOpened():
        raise VprError(
            f'Cannot read the video {path}: it is cut short, or OpenCV lacks its codec. '
            'Try converting it with ffmpeg.'
        )
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    return capture
