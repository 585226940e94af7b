"""Where the odometry's origin lies in the map: REP 105's link from `map` to `odom`."""

import math

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.odometry import Odometry, blend
from region_drosonet_ros.localization.match import Match

_SMOOTHING_SECONDS, _MOST_SHARE = 0.5, 0.5
_JUMP_METRES, _JUMP_RADIANS = 0.5, math.radians(10)


class Correction:
    def __init__(self) -> None:
        self.frame_id = ''
        self.transform: Array | None = None
        self._stamp = 0.0

    def update(self, match: Match, odometry: Odometry, stamp: float) -> None:
        """Ease towards a verified pose; jump to one that is far off."""
        assert match.pose
        wheels, pose = (
            rigid.planar(*odometry),
            rigid.to_planar(rigid.from_pose(np.array(match.pose))),
        )
        if self.transform is not None and match.frame_id == self.frame_id:
            # Blended at the robot: at a distant origin, a little turn would move it far.
            believed = self.transform @ wheels
            miss = rigid.between(believed, rigid.planar(*pose))
            if rigid.length(miss) < _JUMP_METRES and rigid.angle(miss) < _JUMP_RADIANS:
                share = min(abs(stamp - self._stamp) / _SMOOTHING_SECONDS, _MOST_SHARE)
                pose = blend(rigid.to_planar(believed), pose, share or _MOST_SHARE)
        self.transform = rigid.planar(*pose) @ rigid.inverse(wheels)
        self.frame_id, self._stamp = match.frame_id, stamp
