"""What every kind of recording offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.camera import Lens
from region_drosonet_ros.core.view import Decoded
from region_drosonet_ros.errors import FrameError, VprError
from region_drosonet_ros.recordings.frame import WHOLE, Frame, Span
from region_drosonet_ros.recordings.frame_poses import FramePoses, PoseOptions
from region_drosonet_ros.recordings.pose_file import read_pose_file
from region_drosonet_ros.work import parallel_map, progress


@dataclass(frozen=True, eq=False)
class CameraHints:
    """What is known of a camera beforehand. Teaching estimates the rest."""

    lens: Lens | None = None
    lens_source: str = ''
    mount: Array | None = None

    def describe(self) -> str:
        lens = f'from {self.lens_source}' if self.lens else 'estimated'
        return f'lens {lens}, mounting {"estimated" if self.mount is None else "from /tf_static"}'


class Recording(ABC):
    topic: str | None = None
    frames_are_places = False
    """Whether frame numbers mean something to the user, so that none may be left out."""
    with_odometry = False
    """Set it to have the frames carry the odometry, where there is any."""
    span: Span = WHOLE
    """Set it to use only a part."""

    def __init__(self, path: Path, frame_count: int, notes: list[str] | None = None) -> None:
        self.path = path
        self.frame_count = frame_count
        self.undecodable = 0
        self.notes = notes or []
        """What was left out, for the user to know."""

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """All frames, in the order in which they were recorded."""

    def poses(self, options: PoseOptions) -> FramePoses | None:
        if options.file:
            frames = self.span.of(self.frames(), self.path)
            return read_pose_file(options, frames, self.frame_count, self.notes)
        if options.source not in ('auto', 'none'):
            raise VprError(
                f'{self.path} is not a bag, so it has no poses on {options.source}. '
                'For a file of poses, give --poses.'
            )
        return None

    def camera(self, base_frame: str, size: tuple[int, int]) -> CameraHints:
        """`size` is that of the images."""
        return CameraHints()

    def decoded(self) -> Iterator[tuple[Frame, Decoded]]:
        """The span's frames that decode. The rest are counted in `undecodable`."""
        self.undecodable = 0
        usable, reason = 0, 'there are none'
        outcomes = parallel_map(_try_decoding, self.span.of(self.frames(), self.path))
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
