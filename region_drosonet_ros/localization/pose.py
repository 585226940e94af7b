"""The pose of an answer, and how far the robot may be from it."""

import math
from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import earth, poses, rigid
from region_drosonet_ros.localization.verifier import Fix
from region_drosonet_ros.maps.route_map import Map

# Landmarks share their errors, so the fit is surer than it should be.
_FIT_INFLATION = 2.0
_LEAST_METRES, _LEAST_RADIANS, _DEPTH_ERROR = 0.01, 0.002, 0.02
# Planar poses leave out how the robot bounced while it was taught.
_UNRECORDED_HEIGHT, _UNRECORDED_TILT = 0.03, 0.02
_USUAL_DEPTH = 3.0
# A match is often one place off, even where the belief is sharp.
_USUAL_MISS = 0.75


class Estimate(NamedTuple):
    pose: Array
    covariance: Array


def measured(fix: Fix) -> Estimate:
    survey = fix.survey
    travel, turn = rigid.length(fix.located.motion), rigid.angle(fix.located.motion)
    position = math.hypot(
        _LEAST_METRES,
        survey.position_noise,
        travel * (_DEPTH_ERROR + survey.heading_noise),
        survey.camera_noise * (travel + _USUAL_DEPTH * turn),
    )
    heading = math.hypot(_LEAST_RADIANS, survey.heading_noise, survey.camera_noise * turn)
    taught = [position, position, _UNRECORDED_HEIGHT, _UNRECORDED_TILT, _UNRECORDED_TILT, heading]
    to_map = np.zeros((6, 6))
    to_map[:3, :3] = to_map[3:, 3:] = _FIT_INFLATION * fix.pose[:3, :3]
    return Estimate(
        rigid.to_pose(fix.pose), to_map @ fix.located.covariance @ to_map.T + np.diag(taught) ** 2
    )


def remembered(
    route_map: Map, place: int, yaw: float, spread: float, floors: tuple[float, float]
) -> Estimate:
    """Where the teaching run stood, turned by `yaw`. The floors stand for being off its path."""
    site, around = route_map.site, route_map.graph.around(place, 1, 1)
    here, neighbours = site.pose[place], site.pose[around[site.has_pose[around]]]
    step = max(poses.distance(here, neighbours).max(), site.spacing)
    turn = poses.rotation_between(here, neighbours).max()
    miss = math.hypot(_USUAL_MISS, spread)
    # A camera to one side shifts the scene just as a turned one does.
    position, heading = (
        math.hypot(floors[0], step * miss, earth.DEVIATION * bool(site.route_at(place).gps_origin)),
        math.hypot(floors[1], turn * miss, yaw / 2),
    )
    pose = rigid.to_pose(rigid.from_pose(here) @ rigid.planar(0, 0, yaw))
    return Estimate(pose, np.diag([position] * 3 + [floors[1]] * 2 + [heading]) ** 2)
