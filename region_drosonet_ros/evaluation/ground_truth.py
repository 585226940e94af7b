"""Which places are right for each frame. Nothing is guessed: without a source there is none."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.evaluation.labels import OFF_MAP, read_labels
from region_drosonet_ros.model.places import PlaceTable
from region_drosonet_ros.recordings import poses
from region_drosonet_ros.recordings.poses import PoseOptions
from region_drosonet_ros.recordings.recording import Recording


class NoGroundTruthError(Exception):
    """Its text says why."""


class GroundTruth(ABC):
    description: str

    @abstractmethod
    def right_places(self, frame: int) -> Array | None:
        """Nearest first. Empty for a frame off the map, and None for one without a label."""


class PlaceTruth(GroundTruth):
    def __init__(self, labels: dict[int, int], places: PlaceTable, tolerance: int, source: str):
        self._labels, self._route, self._tolerance = labels, places.route, tolerance
        self.description = f'{source}, within {tolerance} places'

    def right_places(self, frame: int) -> Array | None:
        if frame not in self._labels:
            return None
        place = self._labels[frame]
        if place == OFF_MAP:
            return np.empty(0, int)
        route = self._route[min(place, len(self._route) - 1)]
        error = np.where(self._route == route, abs(np.arange(len(self._route)) - place), np.inf)
        return _nearest_first(error, self._tolerance)


class PoseTruth(GroundTruth):
    def __init__(self, frame_poses: Array, place_poses: Array, tolerance: float, source: str):
        self._frames, self._places, self._tolerance = frame_poses, place_poses, tolerance
        self.description = f'{source}, within {tolerance:.3g} m'

    def right_places(self, frame: int) -> Array | None:
        if np.isnan(self._frames[frame, 0]):
            return None
        return _nearest_first(poses.distance(self._places, self._frames[frame]), self._tolerance)


def _nearest_first(error: Array, tolerance: float) -> Array:
    right = np.flatnonzero(error <= tolerance)
    return right[np.argsort(error[right], kind='stable')]


def find_ground_truth(
    places: PlaceTable,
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
        labels = read_labels(table, recording.frame_count, len(places))
        return PlaceTruth(labels, places, in_places, table.name)
    if recording.frames_are_places and tolerance_m is None:
        if len(places.routes) > 1 or not places.file[0]:
            raise NoGroundTruthError('frame order applies only to a map of one image folder')
        if recording.frame_count != len(places) and tolerance is None:
            raise NoGroundTruthError(
                f'the folder has {recording.frame_count} images and the map {len(places)} places '
                '(if image i does show place i, say so with --tolerance)'
            )
        labels = {frame: frame for frame in range(recording.frame_count)}
        return PlaceTruth(labels, places, in_places, 'frame order')
    return _from_poses(places, recording, pose_options, tolerance, tolerance_m)


def _from_poses(
    places: PlaceTable,
    recording: Recording,
    options: PoseOptions,
    tolerance: int | None,
    tolerance_m: float | None,
) -> GroundTruth:
    track = recording.poses(options) if places.has_pose.any() else None
    if track is None:
        lacking = 'recording' if places.has_pose.any() else 'map'
        raise NoGroundTruthError(f'the {lacking} has no poses')
    if any(route.frame_id != track.frame_id for route in places.routes):
        raise NoGroundTruthError('the poses of the map and the recording are not in one frame')
    source = f'poses in the frame {track.frame_id}'
    if track.frame_id == poses.ROUTE_FRAME:
        if tolerance_m is None or len(places.routes) > 1:
            raise NoGroundTruthError(
                'the poses are odometry, which starts anew at each boot (if the map is one route '
                'and both runs share an origin, say so with --tolerance-m)'
            )
        source = 'odometry, taken to share its origin'
    if tolerance_m is None:
        tolerance_m = (
            max(defaults.TOLERANCE * places.spacing, 1.0)
            if tolerance is None
            else (tolerance + 0.5) * places.spacing
        )
    return PoseTruth(track.poses, places.pose, tolerance_m, source)
