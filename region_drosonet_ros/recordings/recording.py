"""What every kind of recording offers."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.camera import Lens
from region_drosonet_ros.core.odometry import Odometry
from region_drosonet_ros.core.view import Decoded, view_of
from region_drosonet_ros.errors import FrameError, VprError
from region_drosonet_ros.recordings.pixels import decode_message, read_image
from region_drosonet_ros.work import parallel_map, progress


@dataclass(frozen=True)
class PoseOptions:
    source: str = 'auto'
    """`auto`, `none`, `tf` or a topic."""
    map_frame: str = defaults.MAP_FRAME
    base_frame: str = defaults.BASE_FRAME


@dataclass(frozen=True)
class FramePoses:
    """A pose for each frame of a recording."""

    poses: Array
    frame_id: str
    source: str
    base_frame: str = defaults.BASE_FRAME


@dataclass(frozen=True, eq=False)
class CameraHints:
    """What is known of a camera beforehand. Teaching estimates the rest."""

    lens: Lens | None = None
    lens_source: str = ''
    mount: Array | None = None

    def describe(self) -> str:
        lens = f'from {self.lens_source}' if self.lens else 'estimated'
        return f'lens {lens}, mounting {"estimated" if self.mount is None else "from /tf_static"}'


@dataclass(frozen=True)
class Span:
    """A part of a recording, in seconds after its first frame. Both ends are in it."""

    start: float = 0.0
    end: float = math.inf


WHOLE = Span()
# Seconds. Times since 1970 are not exact in a float.
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Frame:
    index: int
    stamp: float | None
    content: Any
    """An image message, the path of an image file, BGR pixels, or the FrameError in its way."""
    logged: float | None = None
    """When a bag received it. Unlike a header's stamp, this is always set."""
    odometry: Odometry | None = None

    @property
    def time(self) -> float:
        return self.index * defaults.FRAME_PERIOD if self.stamp is None else self.stamp

    def pixels(self) -> Array | None:
        """The full image, unless it is a message."""
        if isinstance(self.content, FrameError):
            raise self.content
        if isinstance(self.content, Path):
            return read_image(self.content)
        return self.content if isinstance(self.content, np.ndarray) else None

    def decode(self) -> Decoded:
        pixels = self.pixels()
        if pixels is None:
            return decode_message(self.content)
        return Decoded(view_of(pixels), pixels.shape[1], pixels.shape[0])


class Recording(ABC):
    topic: str | None = None
    frames_are_places = False
    """Whether frame numbers mean something to the user, so that none may be left out."""
    with_odometry = False
    """Set it to have the frames carry the odometry, where there is any."""

    def __init__(self, path: Path, frame_count: int) -> None:
        self.path = path
        self.frame_count = frame_count
        self.undecodable = 0

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """The frames in the order in which they were recorded."""

    def poses(self, options: PoseOptions) -> FramePoses | None:
        if options.source not in ('auto', 'none'):
            raise VprError(f'{self.path} is not a bag, so it has no poses on {options.source}.')
        return None

    def camera(self, base_frame: str, size: tuple[int, int]) -> CameraHints:
        """`size` is that of the images."""
        return CameraHints()

    def decoded(self, span: Span = WHOLE) -> Iterator[tuple[Frame, Decoded]]:
        """The frames that decode. The rest are counted in `undecodable`."""
        self.undecodable = 0
        usable, reason = 0, 'there are none'
        outcomes = parallel_map(_try_decoding, self._frames_in(span))
        for frame, outcome in progress(outcomes, self.path.name, self.frame_count):
            if not isinstance(outcome, FrameError):
                usable += 1
                yield frame, outcome
            elif self.frames_are_places:
                raise VprError(f'Cannot read {frame.content}: {outcome}. Replace or remove it.')
            else:
                self.undecodable += 1
                reason = str(outcome)
        if not usable:
            raise VprError(f'None of the frames in {self.path} can be decoded: {reason}.')

    def _frames_in(self, span: Span) -> Iterator[Frame]:
        first, elapsed, found = None, 0.0, False
        for frame in self.frames():
            time = frame.time if frame.logged is None else frame.logged
            first = time if first is None else first
            elapsed = max(elapsed, time - first)
            if elapsed > span.end + _ROUNDING:
                break
            if elapsed >= span.start - _ROUNDING:
                found = True
                yield frame
        if first is not None and not found:
            raise VprError(
                f'{self.path} has no frame between --start and --end. They count seconds from its '
                f'first frame, and the nearest frame is at {elapsed:.1f} s.'
            )


def _try_decoding(frame: Frame) -> tuple[Frame, Decoded | FrameError]:
    try:
        return frame, frame.decode()
    except FrameError as error:
        return frame, error


def visible_files(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The folder's files with these endings in natural order: 2.png comes before 10.png."""
    files = (
        file
        for file in folder.iterdir()
        if file.name.lower().endswith(suffixes) and file.name[0] != '.' and not file.is_dir()
    )
    return sorted(files, key=_natural_key)


def _natural_key(file: Path) -> tuple[list[Any], str]:
    parts = re.split(r'(\d+)', file.stem.casefold())
    return [int(part) if odd % 2 else part for odd, part in enumerate(parts)], file.name
