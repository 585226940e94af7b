"""Which places are right for each frame. Nothing is guessed: without a source there is none."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path

import numpy as np

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import earth, poses
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.evaluation.labels import OFF_MAP, read_labels
from region_drosonet_ros.maps.site import Site
from region_drosonet_ros.recordings.frame_poses import PoseOptions
from region_drosonet_ros.recordings.recording import Recording


class NoGroundTruthError(Exception):
    """Its text says why."""


class GroundTruth(ABC):
    description: str

    @abstractmethod
    def right_places(self, frame: int) -> Array | None:
        """Nearest first. Empty for a frame off the map, and None for one without a label."""


class PlaceTruth(GroundTruth):
    def __init__(self, labels: dict[int, int], site: Site, tolerance: int, source: str):
        self._labels, self._site, self._tolerance = labels, site, tolerance
        self.description = f'{source}, within {tolerance} places'

    def right_places(self, frame: int) -> Array | None:
        if frame not in self._labels:
            return None
        if self._labels[frame] == OFF_MAP:
            return np.empty(0, int)
        # A route's numbers count its places, also those that an edit took out.
        error = abs(self._site.number - self._labels[frame])
        on_route = self._site.route == self._site.route[error.argmin()]
        return _nearest_first(self._site, np.where(on_route, error, np.inf), self._tolerance)


class PoseTruth(GroundTruth):
    def __init__(
        self, frame_poses: Array, place_poses: Array, site: Site, tolerance: float, source: str
    ):
        self._places = place_poses
        self._frames, self._site, self._tolerance = frame_poses, site, tolerance
        self.description = f'{source}, within {tolerance:.3g} m'

    def right_places(self, frame: int) -> Array | None:
        if np.isnan(self._frames[frame, 0]):
            return None
        error = poses.distance(self._places, self._frames[frame])
        return _nearest_first(self._site, error, self._tolerance)


def _nearest_first(site: Site, error: Array, tolerance: float) -> Array:
    right = np.flatnonzero(error <= tolerance)
    return np.asarray(site.number[right[np.argsort(error[right], kind='stable')]])


def find_ground_truth(
    site: Site,
    recording: Recording,
    pose_options: PoseOptions,
    *,
    table: Path | None = None,
    tolerance: int | None = None,
    tolerance_m: float | None = None,
) -> GroundTruth:
    in_places = defaults.TOLERANCE if tolerance is None else tolerance
    if table:
        if tolerance_m is not None:
            raise VprError('--ground-truth names places, so give --tolerance, not --tolerance-m.')
        labels = read_labels(table, recording.frame_count, set(site.number.tolist()))
        return PlaceTruth(labels, site, in_places, table.name)
    if recording.frames_are_places and tolerance_m is None and not pose_options.file:
        if len(site.routes) > 1 or not site.places[0].file:
            raise NoGroundTruthError('frame order applies only to a map of one image folder')
        if np.ptp(site.number - [place.frame for place in site.places]):
            raise NoGroundTruthError("the map has only some of its folder's images; give --poses")
        if recording.frame_count != len(site) and tolerance is None:
            raise NoGroundTruthError(
                f'the folder has {recording.frame_count} images and the map {len(site)} places '
                '(if image i does show place i, say so with --tolerance)'
            )
        shift = site.places[0].number - site.places[0].frame
        labels = {frame: max(frame + shift, OFF_MAP) for frame in range(recording.frame_count)}
        return PlaceTruth(labels, site, in_places, 'frame order')
    return _from_poses(site, recording, pose_options, tolerance, tolerance_m)


def _from_poses(
    site: Site,
    recording: Recording,
    options: PoseOptions,
    tolerance: int | None,
    tolerance_m: float | None,
) -> GroundTruth:
    if not site.has_pose.any():
        raise NoGroundTruthError('the map has no poses')
    if (track := recording.poses(replace(options, gps_origin=site.gps_origin))) is None:
        raise NoGroundTruthError('the recording has no poses')
    frames = {
        poses.ROUTE_FRAME if r.has_odometry_poses else r.frame_id for r in site.routes.values()
    }
    is_odometry = track.frame_id == poses.ROUTE_FRAME
    degrees = np.array([place.degrees for place in site.places])
    least, source = 1.0, f'poses in the frame {track.frame_id}'
    of_places, of_frames = site.pose, track.poses
    has_gps = track.degrees is not None and not np.isnan(degrees).all()
    if has_gps and (frames != {track.frame_id} or is_odometry or track.gps_origin):
        assert track.degrees is not None
        origin = tuple(np.nanmedian(degrees, axis=0))
        routes = [degrees[site.route == number] for number in site.routes]
        of_places = np.concatenate([_by_gps(each, origin) for each in routes])
        of_frames, least, source = _by_gps(track.degrees, origin), 2 * earth.DEVIATION, 'GPS'
    elif frames != {track.frame_id}:
        raise NoGroundTruthError('the poses of the map and the recording are not in one frame')
    elif is_odometry:
        if tolerance_m is None or len(site.routes) > 1:
            raise NoGroundTruthError(
                'the poses are odometry, which starts anew at each boot (if the map is one route '
                'and both runs share an origin, say so with --tolerance-m)'
            )
        source = 'odometry, taken to share its origin'
    if tolerance_m is None:
        tolerance_m = (
            max(defaults.TOLERANCE * site.spacing, least)
            if tolerance is None
            else (tolerance + 0.5) * site.spacing
        )
    return PoseTruth(of_frames, of_places, site, tolerance_m, source)


def _by_gps(degrees: Array, origin: earth.Degrees) -> Array:
    positions = np.c_[earth.to_metres(degrees, origin), np.zeros(len(degrees))]
    return poses.headed(positions, earth.DEVIATION)
