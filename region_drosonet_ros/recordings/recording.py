"""What every kind of recording offers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.errors import FrameError, VprError
from region_drosonet_ros.recordings.pixels import Decoded, decode_message, read_image
from region_drosonet_ros.recordings.poses import FramePoses, PoseOptions
from region_drosonet_ros.recordings.view import view_of
from region_drosonet_ros.work import parallel_map, progress


@dataclass(frozen=True)
class Frame:
    index: int
    stamp: float | None
    content: Any
    """An image message, the path of an image file, BGR pixels, or the FrameError in its way."""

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

    def decoded(self) -> Iterator[tuple[Frame, Decoded]]:
        """The frames that decode. The rest are counted in `undecodable`."""
        self.undecodable = 0
        usable, reason = 0, 'there are none'
        outcomes = parallel_map(_try_decoding, self.frames())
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
