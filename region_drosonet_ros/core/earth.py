"""Between latitude and longitude, and metres east and north of an origin. Height is left out."""

import numpy as np

from region_drosonet_ros.arrays import Array

FRAME = 'vpr_gps'
DEVIATION = 3.0
"""Metres that an ordinary receiver is off."""
_RADIUS = 6.371e6

Degrees = tuple[float, ...]
"""Latitude and longitude."""
NOWHERE = (np.nan, np.nan)


def to_metres(degrees: Array, origin: Degrees) -> Array:
    import pymap3d  # Only recordings with GPS need it.

    east, north, _ = pymap3d.geodetic2enu(*degrees.T, 0, *origin, 0)
    return np.column_stack([east, north])


def to_degrees(metres: Array, origin: Degrees) -> Array:
    import pymap3d

    # The ground curves away under the origin's plane.
    drop = np.square(metres).sum(axis=1) / (2 * _RADIUS)
    latitude, longitude, _ = pymap3d.enu2geodetic(*metres.T, -drop, *origin, 0)
    return np.column_stack([latitude, longitude])
