"""From a source's samples to a checked pose for each frame."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import earth, poses
from region_drosonet_ros.recordings.pose_check import Kind, PoseCheck
from region_drosonet_ros.recordings.sightings import Sightings

# Seconds by which images seem to lag their poses: any camera does, a slow one may, and none does.
_USUAL_LAG, _LIKELY_LAG, _LONGEST_LAG = 0.25, 1.0, 30.0
_CLEARLY_BETTER = 0.8


@dataclass(frozen=True)
class PoseOptions:
    source: str = 'auto'
    """`auto`, `none`, `tf` or a topic."""
    map_frame: str | None = None
    base_frame: str = defaults.BASE_FRAME
    file: Path | None = None
    gps_origin: earth.Degrees | None = None
    """Of the map's GPS frame, if it has one yet."""


@dataclass(frozen=True)
class FramePoses:
    """A pose for each frame of a recording, by its index."""

    poses: Array
    frame_id: str
    source: str
    base_frame: str = defaults.BASE_FRAME
    degrees: Array | None = None
    """Each frame's latitude and longitude, if there is GPS."""
    gps_origin: earth.Degrees | None = None
    """If the poses themselves are from GPS."""

    def degrees_at(self, frame: int) -> earth.Degrees:
        return earth.NOWHERE if self.degrees is None else tuple(self.degrees[frame].tolist())


class Samples(NamedTuple):
    """What one source says. For GPS, a pose starts with latitude and longitude."""

    source: str
    kind: Kind
    stamps: Array
    logged: Array
    poses: Array
    frame_id: str = ''
    base_frame: str = defaults.BASE_FRAME


def checked(
    samples: Samples, sightings: Sightings, options: PoseOptions, notes: list[str]
) -> FramePoses | None:
    """None if no frame has a sound pose. What is dropped goes into `notes`."""
    rows, origin = samples.poses, None
    if samples.kind == 'gps':
        known = rows[~np.isnan(rows[:, 0]), :2]
        origin = options.gps_origin or (tuple(known[0].tolist()) if len(known) else (0, 0))
        rows = np.c_[earth.to_metres(rows[:, :2], origin), np.zeros((len(rows), 5))]

    def by_clock(times: Array, frame_times: Array) -> tuple[Array, list[str]]:
        check = PoseCheck(sightings, frame_times, samples.kind)
        return check.frame_poses(times, rows), check.faults

    by_stamps, by_logs = (samples.stamps, sightings.stamps), (samples.logged, sightings.logged)
    lag = _lag(samples, sightings)
    likelier, other = (by_stamps, by_logs) if lag < _LIKELY_LAG else (by_logs, by_stamps)
    found, faults = by_clock(*likelier)
    # A camera that is slow and one whose clock is off look the same, except in their images.
    if _USUAL_LAG < lag < _LONGEST_LAG:
        rival = by_clock(*other)
        if sightings.turning_misfit(rival[0]) < _CLEARLY_BETTER * sightings.turning_misfit(found):
            found, faults = rival
    if samples.kind != 'gps' and (seconds := sightings.hidden_lag(found)):
        found[:] = np.nan
        faults.append(f'its clock is off: the images turn {seconds:+.1f} s after it does')
    if np.isnan(found).all():
        notes.append(f'{samples.source} was not used: {"; ".join(faults) or "it covers no image"}')
        return None
    if faults:
        missing = np.isnan(found[:, 0]).sum()
        cost = f'. {missing} frames have no pose' if missing else ''
        notes.append(f'{samples.source}: {"; ".join(faults)}{cost}')
    by_frame = np.tile(poses.UNKNOWN, (sightings.index[-1] + 1, 1))
    by_frame[sightings.index] = found
    frame_id = {'odometry': poses.ROUTE_FRAME, 'global': samples.frame_id, 'gps': earth.FRAME}
    degrees = earth.to_degrees(by_frame[:, :2], origin) if origin else None
    return FramePoses(
        by_frame, frame_id[samples.kind], samples.source, samples.base_frame, degrees, origin
    )


def _lag(samples: Samples, sightings: Sightings) -> float:
    """How far header stamps and times of recording disagree; endless if the stamps are no use."""
    is_stamped = ~np.isnan(sightings.stamps)
    stamps, logged = sightings.stamps[is_stamped], sightings.logged[is_stamped]
    if not (_advance(stamps) and _advance(samples.stamps)):
        return np.inf
    delays = np.interp(logged, samples.logged, samples.logged - samples.stamps)
    return float(np.quantile(abs(logged - stamps - delays), 0.95))


def _advance(stamps: Array) -> bool:
    steps = np.diff(stamps)
    stuck = (steps == 0).sum() > 0.9 * len(steps)
    unset = (stamps == 0).sum() > 1 or (0 in stamps and steps[:1].sum() > 1)
    return bool(len(stamps) and not ((steps < -_USUAL_LAG).any() or stuck or unset))
