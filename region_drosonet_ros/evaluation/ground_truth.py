"""Which places are right for each frame. Nothing is guessed: without a source there is none."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import earth, poses
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.evaluation.labels import read_labels
from region_drosonet_ros.maps.route_graph import NEAR
from region_drosonet_ros.maps.route_map import Map
from region_drosonet_ros.recordings.frame_poses import PoseOptions
from region_drosonet_ros.recordings.recording import Recording

_MOST_DEGREES = 60
VERIFIED_METRES, VERIFIED_DEGREES = 0.5, 5


class NoGroundTruthError(Exception):
    """Its text says why."""


class Truth(NamedTuple):
    """Of one frame. Places are numbers, nearest first, and there are none off the map."""

    right: Array
    """Within the tolerance, by which recall is judged."""
    promised: Array
    """Within 5 places, which is what confidence speaks of."""
    pose: Array | None = None
    """Only if it is in the frame of the map's poses."""


class GroundTruth(ABC):
    description: str
    pose_tolerance: float | None = None
    """Metres by which a verified pose is judged, if the truth is exact enough."""

    def __init__(self, route_map: Map) -> None:
        self._site, self._graph = route_map.site, route_map.graph

    @abstractmethod
    def of(self, frame: int) -> Truth | None:
        """None for a frame without a label."""

    def _within(self, error: Array, tolerance: float) -> Array:
        near = np.flatnonzero(error <= tolerance)
        return np.asarray(near[np.argsort(error[near], kind='stable')])

    def _truth(self, right: Array, centres: Array, pose: Array | None = None) -> Truth:
        promised = np.concatenate([right, *map(self._graph.near, centres.tolist())])
        return Truth(self._site.number[right], self._site.number[promised], pose)


class PlaceTruth(GroundTruth):
    def __init__(self, labels: dict[int, list[int]], route_map: Map, tolerance: int, source: str):
        super().__init__(route_map)
        self._labels, self._tolerance = labels, tolerance
        self.description = f'{source}, within {tolerance} places'

    def of(self, frame: int) -> Truth | None:
        if frame not in self._labels:
            return None
        site, error = self._site, np.full(len(self._site), np.inf)
        for place in self._labels[frame]:
            # A route's numbers count its places, also those that an edit took out.
            apart = abs(site.number - place)
            error = np.fmin(
                error, np.where(site.route == site.route[apart.argmin()], apart, np.inf)
            )
        right = self._within(error, self._tolerance)
        return self._truth(right, self._within(error, min(error.min(), NEAR)))


class PoseTruth(GroundTruth):
    def __init__(self, frames: Array, places: Array, route_map: Map, tolerance: float, source: str):
        super().__init__(route_map)
        self._frames, self._places, self._tolerance = frames, places, tolerance
        self.description = f'{source}, within {tolerance:.3g} m and {_MOST_DEGREES} degrees'

    def of(self, frame: int) -> Truth | None:
        if np.isnan((pose := self._frames[frame])[0]):
            return None
        turn = poses.rotation_between(self._places, pose)
        error = np.where(
            turn <= math.radians(_MOST_DEGREES), poses.distance(self._places, pose), np.inf
        )
        near = self._within(error, max(NEAR * self._site.spacing, self._tolerance))
        # Where the robot turned on the spot, only the heading says which place is nearest.
        near = near[np.argsort(error[near] + turn[near], kind='stable')]
        in_map = pose if self._places is self._site.pose else None
        truth = self._truth(near[error[near] <= self._tolerance], near[:1], in_map)
        return truth._replace(promised=np.r_[truth.promised, self._site.number[near]])


def find_ground_truth(
    route_map: Map,
    recording: Recording,
    pose_options: PoseOptions,
    *,
    table: Path | None = None,
    tolerance: int | None = None,
    tolerance_m: float | None = None,
) -> GroundTruth:
    site = route_map.site
    in_places = defaults.TOLERANCE if tolerance is None else tolerance
    if table:
        if tolerance_m is not None:
            raise VprError('--ground-truth names places, so give --tolerance, not --tolerance-m.')
        labels = read_labels(table, recording.frame_count, set(site.number.tolist()))
        return PlaceTruth(labels, route_map, in_places, table.name)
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
        labels = {f: [f + shift] * (f + shift >= 0) for f in range(recording.frame_count)}
        return PlaceTruth(labels, route_map, in_places, 'frame order')
    return _from_poses(route_map, recording, pose_options, tolerance, tolerance_m)


def _from_poses(
    route_map: Map,
    recording: Recording,
    options: PoseOptions,
    tolerance: int | None,
    tolerance_m: float | None,
) -> GroundTruth:
    site = route_map.site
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
    truth = PoseTruth(of_frames, of_places, route_map, tolerance_m, source)
    if of_places is site.pose:  # Odometry drifts, by as much as the user has allowed.
        truth.pose_tolerance = max(VERIFIED_METRES, is_odometry * tolerance_m)
    return truth


def _by_gps(degrees: Array, origin: earth.Degrees) -> Array:
    positions = np.c_[earth.to_metres(degrees, origin), np.zeros(len(degrees))]
    return poses.headed(positions, earth.DEVIATION)
