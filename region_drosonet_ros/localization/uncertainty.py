"""How far the robot may be from the pose at which the teaching run stood."""

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import poses
from region_drosonet_ros.localization.localizer import Match
from region_drosonet_ros.maps.route_map import Map

# Roughly the field of view of a robot's camera. The map does not know the real one.
_RADIANS_PER_WIDTH = 1.5


def pose_variances(
    route_map: Map, match: Match, min_position_sigma: float, min_yaw_sigma: float
) -> Array:
    """Of x, y, z, roll, pitch and yaw. The floors stand for sideways and heading error."""
    places, index = route_map.site, route_map.site.index_of(match.place)
    around, _ = route_map.graph.along(index, 1)
    here, neighbours = places.pose[index], places.pose[around[places.has_pose[around]]]
    step = max(poses.distance(here, neighbours).max(), places.spacing)
    turn = poses.rotation_between(here, neighbours).max()
    # A match is often one place off, even where the belief is sharp.
    places_squared = 0.75**2 + match.spread**2
    position = min_position_sigma**2 + step**2 * places_squared
    yaw = min_yaw_sigma**2 + turn**2 * places_squared + (match.offset * _RADIANS_PER_WIDTH) ** 2
    return np.array([position] * 3 + [min_yaw_sigma**2] * 2 + [yaw])
