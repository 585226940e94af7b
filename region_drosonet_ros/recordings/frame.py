"""A recording's frame, and the part of a recording that is asked for."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.odometry import Odometry
from region_drosonet_ros.core.view import Decoded, view_of
from region_drosonet_ros.errors import FrameError, VprError
from region_drosonet_ros.recordings.pixels import decode_message, read_image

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
    elapsed: float = 0.0
    """Seconds since the recording's first frame, as a Span counts them."""

    @property
    def time(self) -> float:
        return self.index * defaults.FRAME_PERIOD if self.stamp is None else self.stamp

    @property
    def recorded_at(self) -> float:
        return self.time if self.logged is None else self.logged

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


@dataclass(frozen=True)
class Span:
    """A part of a recording, in seconds after its first frame. Both ends are in it."""

    start: float = 0.0
    end: float = math.inf

    def of(self, frames: Iterable[Frame], path: Path) -> Iterator[Frame]:
        first, elapsed, found = None, 0.0, False
        for frame in frames:
            first = frame.recorded_at if first is None else first
            elapsed = max(elapsed, frame.recorded_at - first)
            if elapsed > self.end + _ROUNDING:
                break
            if elapsed >= self.start - _ROUNDING:
                found = True
                yield replace(frame, elapsed=elapsed)
        if first is not None and not found:
            raise VprError(
                f'{path} has no frame between --start and --end. They count seconds from its '
                f'first frame, and the nearest frame is at {elapsed:.1f} s.'
            )


WHOLE = Span()
