"""How far the robot may be from the pose at which the teaching run stood."""

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.localization.localizer import Match
from region_drosonet_ros.model.places import PlaceTable
from region_drosonet_ros.recordings import poses

# Roughly the field of view of a robot's camera. The map does not know the real one.
_RADIANS_PER_WIDTH = 1.5


def pose_variances(
    places: PlaceTable, match: Match, min_position_sigma: float, min_yaw_sigma: float
) -> Array:
    """Of x, y, z, roll, pitch and yaw. The floors stand for sideways and heading error."""
    around = np.arange(max(match.place - 1, 0), min(match.place + 2, len(places)))
    around = around[places.has_pose[around] & (places.route[around] == places.route[match.place])]
    here, neighbours = places.pose[match.place], places.pose[around]
    step = max(poses.distance(here, neighbours).max(), places.spacing)
    turn = poses.rotation_between(here, neighbours).max()
    # A match is often one place off, even where the belief is sharp.
    places_squared = 0.75**2 + match.spread**2
    position = min_position_sigma**2 + step**2 * places_squared
    yaw = min_yaw_sigma**2 + turn**2 * places_squared + (match.offset * _RADIANS_PER_WIDTH) ** 2
    return np.array([position] * 3 + [min_yaw_sigma**2] * 2 + [yaw])
