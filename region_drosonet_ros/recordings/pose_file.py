"""Which row of a file of poses belongs to which frame."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings.frame import Frame
from region_drosonet_ros.recordings.frame_poses import FramePoses, PoseOptions, Samples, checked
from region_drosonet_ros.recordings.pose_check import Kind
from region_drosonet_ros.recordings.pose_table import PoseTable, read_pose_table
from region_drosonet_ros.recordings.sightings import Sightings

# Images without times may lie far apart, so the check gives the robot this long for each.
_SECONDS_A_FRAME = 1.0
_LATEST_SECOND = 1e10


def read_pose_file(
    options: PoseOptions, frames: Iterable[Frame], frame_count: int, notes: list[str]
) -> FramePoses:
    assert options.file
    table, names = read_pose_table(options.file), list[str]()

    def noting_names() -> Iterator[Frame]:
        for frame in frames:
            names.append(frame.content.name if isinstance(frame.content, Path) else '')
            yield frame

    sightings = Sightings(noting_names())
    times, at = _common_times(options.file, table, sightings, names, frame_count)
    sightings.stamps = sightings.logged = at
    kind: Kind = 'gps' if table.is_gps else 'global' if options.map_frame else 'odometry'
    order = np.argsort(times, kind='stable')[: np.isfinite(times).sum()]
    columns = times[order], times[order], table.poses[order]
    samples = Samples(options.file.name, kind, *columns, options.map_frame or '')
    if not len(order) or not (found := checked(samples, sightings, options, notes)):
        raise VprError('\n  '.join([f'{options.file} gives no image a pose.', *notes]))
    return found


def _common_times(
    path: Path, table: PoseTable, sightings: Sightings, names: list[str], frame_count: int
) -> tuple[Array, Array]:
    """The rows' times and the frames', on one clock."""
    by_index = sightings.index * _SECONDS_A_FRAME
    if table.files and any(names):
        index = {Path(name).stem: at for name, at in zip(names, by_index, strict=True)}
        listed = (re.split(r'[/\\]', file)[-1] for file in table.files)
        return np.array([index.get(n, index.get(Path(n).stem, np.nan)) for n in listed]), by_index
    if table.frames is not None:
        if np.nanmax(table.frames) >= frame_count:
            raise VprError(
                f'{path} names frames past {frame_count - 1}, the last. They count from 0.'
            )
        return table.frames * _SECONDS_A_FRAME, by_index
    one_each = len(table.poses) == frame_count
    if table.times is not None:
        times = _seconds(table.times)
        at = _seconds(np.array([*map(_time_in, names)])) if any(names) else sightings.stamps
        is_counter = any(names) and (np.diff(at) == 1).all() and at[0] < 1e6
        covered = np.mean((at >= np.nanmin(times)) & (at <= np.nanmax(times)))
        if one_each and (is_counter or not covered > 0.9):
            return times, times[sightings.index]
        if covered and not is_counter:
            return times, at
    elif one_each:
        return np.arange(frame_count) * _SECONDS_A_FRAME, by_index
    raise VprError(
        f'{path} has {len(table.poses)} poses for {frame_count} images, and no times that the '
        'images share. Give a pose for each image, name the images by their times, or add a '
        'column `file` or `frame`.'
    )


def _time_in(name: str) -> float:
    numbers = re.findall(r'(?:^-)?\d+(?:\.\d+)?', Path(name).stem)
    return float(max(numbers, key=len, default='nan'))


def _seconds(times: Array) -> Array:
    """Times since 1970 may be in milli-, micro- or nanoseconds."""
    while (abs(times) > _LATEST_SECOND).any():
        times = times / 1000
    return times
