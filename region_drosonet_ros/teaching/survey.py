"""Giving a route's places their landmarks, or the reason why they get none."""

import math
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.camera import FORWARD, Camera, Lens
from region_drosonet_ros.geometry.landmarks import LEAST_LANDMARKS
from region_drosonet_ros.maps.places import NO_LANDMARKS, NO_POSES, Place, Route, Survey
from region_drosonet_ros.recordings.recording import CameraHints
from region_drosonet_ros.teaching.camera_fit import best_fitting, fit_camera
from region_drosonet_ros.teaching.processes import forked_map
from region_drosonet_ros.teaching.triangulation import Drive
from region_drosonet_ros.work import progress

_LEAST_BASELINE, _MOST_TURN, _NEIGHBOURS_REACH = 0.3, math.radians(50), 100
_POSE_DEVIATIONS = np.array([0.07] * 3 + [0.03] * 3)
_MOST_FOCAL_DEVIATION, _MOST_DIRECTION_DEVIATION = 0.04, math.radians(2)
_UNSEEN_LEVER = 0.03
_DRIFT_PLACES = 9
_WRONG_FOCAL, _WRONG_DIRECTION = 0.08, math.radians(6)
# In metres and radians: a miss that is always forgiven, and the most that is usual on a route.
_SMALL_MISS, _WORST_USUAL_MISS = (0.1, math.radians(2)), (0.15, math.radians(2.5))
_WORST_MISS_OF_TRAVEL = 0.1

_NO_POSE, _NO_TRAVEL = 'no pose', 'too little travel around them'
_REPEAT = 'the view of the place before, whose landmarks serve'
_NO_TEXTURE, _ODD_POSE = 'too few corners seen again', 'a pose that the images contradict'
_POSES_WRONG = 'the images do not move as the poses say. Check the pose source and its clock'


class _NoLandmarksError(Exception):
    """Its text says why."""


class _Measured(NamedTuple):
    landmarks: Array = NO_LANDMARKS
    miss: tuple[float, float] = (math.nan, math.nan)
    """How far the poses and the images disagree about the motion, in metres and radians."""
    drift: float = 0.0
    """The same for the heading alone, signed, over one step along the route."""
    correction: tuple[float, ...] = (0.0, 0.0, 0.0)
    lack: str = ''


def survey(route: Route, places: list[Place], hints: CameraHints) -> tuple[Route, list[Place]]:
    unfit = [_NO_POSE if np.isnan(p.pose[0]) else _REPEAT if p.repeats else '' for p in places]
    posed = [index for index, lack in enumerate(unfit) if not lack]
    try:
        if route.gps_origin:
            raise _NoLandmarksError('GPS alone is too coarse for them. Record odometry too')
        if len(posed) < 2:
            raise _NoLandmarksError('only one spot has a pose' if posed else NO_POSES)
        drive = Drive([places[index] for index in posed])
        camera, camera_noise = _camera(drive, route, hints)
        results = forked_map(lambda place: _measure(drive, camera, place), range(len(posed)))
        measured, noise = _checked(drive, list(progress(results, 'landmarks', len(posed))))
    except _NoLandmarksError as reason:
        return replace(route, why_no_landmarks=str(reason)), places
    by_index = dict(zip(posed, measured, strict=True))
    outcomes = [by_index.get(index, _Measured(lack=lack)) for index, lack in enumerate(unfit)]
    lacks = Counter(each.lack for each in outcomes if each.lack)
    route = replace(
        route,
        survey=Survey(camera, hints.describe(), noise[0], noise[1], camera_noise),
        why_no_landmarks=', '.join(f'{count} had {lack}' for lack, count in lacks.most_common()),
    )
    return route, [
        replace(p, landmarks=o.landmarks, correction=o.correction)
        for p, o in zip(places, outcomes, strict=True)
    ]


def _camera(drive: Drive, route: Route, hints: CameraHints) -> tuple[Camera, float]:
    """The camera, and its relative error. What is given is checked, and then kept."""
    lens = hints.lens or Lens.pinhole(route.width, route.height)
    cameras = [Camera(lens, rigid.planar(0, 0, turn * math.pi / 4) @ FORWARD) for turn in range(8)]
    if hints.mount is not None:
        # Many drivers stamp their images with the camera's body frame, not its optical one.
        given = best_fitting(
            drive, [Camera(lens, hints.mount @ each) for each in (np.eye(4), FORWARD)]
        )
        cameras = [given, *cameras[::2]]
    start = best_fitting(drive, cameras)
    fit = fit_camera(drive, start, lens=True, mount=True)
    if fit is None:
        raise _NoLandmarksError(f'too few corners are seen again, or {_POSES_WRONG}')
    zoom = abs(math.log(fit.camera.lens.focal[0] / lens.focal[0]))
    if hints.lens and zoom > _WRONG_FOCAL + 2 * fit.focal_deviation:
        raise _NoLandmarksError(
            f'{hints.lens_source} gives a view {math.degrees(lens.field_of_view):.0f} degrees '
            'wide, which does not fit how the images turn as the poses do. Calibrate the '
            'camera, or check the heading of the poses'
        )
    askew = math.acos(min(float(fit.camera.mount[:3, 2] @ cameras[0].mount[:3, 2]), 1))
    if hints.mount is not None and askew > _WRONG_DIRECTION + 2 * fit.direction_deviation:
        raise _NoLandmarksError(
            f'the camera points {math.degrees(askew):.0f} degrees from where /tf_static and the '
            'poses say. Correct its transform, or check the poses'
        )
    if not hints.lens and fit.focal_deviation > _MOST_FOCAL_DEVIATION:
        raise _NoLandmarksError(
            'there is no CameraInfo, and the turns of the route do not show the lens. Record '
            'camera_info, or give --fov'
        )
    if hints.mount is not None:
        camera = Camera(hints.lens or fit.camera.lens, cameras[0].mount)
        return camera, 0.0 if hints.lens else fit.focal_deviation
    if hints.lens:
        fit = fit_camera(drive, replace(fit.camera, lens=lens), lens=False, mount=True) or fit
    if fit.direction_deviation > _MOST_DIRECTION_DEVIATION:
        raise _NoLandmarksError(
            "the route does not show the camera's direction. Record /tf_static, and check the poses"
        )
    return fit.camera, math.hypot(fit.focal_deviation, fit.direction_deviation, _UNSEEN_LEVER)


def _neighbours(drive: Drive, place: int) -> list[int]:
    """Up to two on each side, far enough apart to show depth. The nearest come first."""
    chosen = []
    for side in -1, 1:
        others = np.arange(place + side, place + side * _NEIGHBOURS_REACH, side)
        others = others[(others >= 0) & (others < len(drive.poses))]
        travel = np.linalg.norm(drive.poses[others, :3, 3] - drive.poses[place, :3, 3], axis=1)
        reached = 0.0
        for rank in 0, 1:
            for index in np.flatnonzero(travel >= reached + _LEAST_BASELINE)[:1]:
                if rigid.angle(drive.motions(place, [others[index]])[0]) <= _MOST_TURN:
                    chosen.append((rank, int(others[index])))
                reached = travel[index]
    return [other for _, other in sorted(chosen)]


def _measure(drive: Drive, camera: Camera, place: int) -> _Measured:
    others = _neighbours(drive, place)
    if not others:
        return _Measured(lack=_NO_TRAVEL)
    scene, _, fit = result = drive.triangulate(camera, place, others, _POSE_DEVIATIONS)
    kept = result.inliers.sum(axis=0) >= min(2, len(others))
    if kept.sum() < LEAST_LANDMARKS:
        return _Measured(lack=_NO_TEXTURE)
    recorded = drive.motions(place, others)
    misses = rigid.between(recorded, fit.motions)
    # Poses are often planar, while the robot pitches and rolls.
    x, y, yaw = np.array([rigid.to_planar(miss) for miss in misses[:2]]).T
    drift = np.mean(yaw / np.subtract(others[:2], place))
    # Each neighbour's pose says where the place is. Its own pose says that it is right here.
    implied = [rigid.to_planar(each) for each in recorded @ rigid.inverse(fit.motions)]
    correction = tuple(np.median([(0, 0, 0), *implied], axis=0).tolist())
    landmarks = np.c_[scene.landmarks[:, :2], fit.nearness, fit.nearness_deviation][kept].astype(
        np.float32
    )
    return _Measured(landmarks, (np.hypot(x, y).max(), abs(yaw).max()), drift, correction)


def _checked(drive: Drive, measured: list[_Measured]) -> tuple[list[_Measured], list[float]]:
    """Without the places whose poses stand out; and the noise of the others' poses."""
    misses = np.array([each.miss for each in measured])
    # Noise in the poses cancels along the route. Poses of another time or track add up.
    drift = np.array([each.drift for each in measured])
    most = max(3 * float(np.median(abs(drift))), _SMALL_MISS[1] / 5)
    drift = cv2.blur(drift.clip(-most, most), (1, _DRIFT_PLACES)).ravel()
    misses[:, 1] = np.maximum(misses[:, 1], _DRIFT_PLACES * abs(drift))
    if np.isnan(misses).all():
        lack, _ = Counter(each.lack for each in measured).most_common(1)[0]
        raise _NoLandmarksError(f'the places had {lack}')
    usual = np.nanmedian(misses, axis=0)
    step = np.median(np.linalg.norm(np.diff(drive.poses[:, :3, 3], axis=0), axis=1))
    if (usual > np.add(_WORST_USUAL_MISS, (_WORST_MISS_OF_TRAVEL * step, 0))).any():
        raise _NoLandmarksError(_POSES_WRONG)
    limit = np.maximum(3 * usual, _SMALL_MISS)
    is_odd = (misses > limit).any(axis=1)
    sound = [
        _Measured(lack=_ODD_POSE) if odd else m for odd, m in zip(is_odd, measured, strict=True)
    ]
    return sound, usual.tolist()
