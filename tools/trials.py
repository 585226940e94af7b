"""Teaching from shots with true poses, and judging the answers to others."""

import math
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from region_drosonet_ros.core.odometry import Odometry
from region_drosonet_ros.core.poses import yaw
from region_drosonet_ros.localization.localizer import Localizer
from region_drosonet_ros.localization.match import Match
from region_drosonet_ros.maps.route_map import Map
from region_drosonet_ros.matching.settings import PRESETS
from region_drosonet_ros.teaching.teacher import Reading, train
from tools.bag_writer import Entry, write_bag
from tools.rendered_route import Shot


class Answer(NamedTuple):
    match: Match
    metres: float
    degrees: float
    """From the answer's pose to the true one; NaN without a pose."""
    sigma: float

    @property
    def is_wrong(self) -> bool:
        most_metres, most_degrees = (0.5, 5) if self.match.verified else (3, 45)
        return self.metres > most_metres or self.degrees > most_degrees


class Precision(NamedTuple):
    verified: float
    metres: float
    degrees: float
    worst_metres: float
    """The 95th percentile. The others are medians."""
    sigma: float
    covered: float
    """The share within 3 sigma."""
    wrong: int


def teach(*recordings: Iterable[Entry], reading: Reading | None = None) -> Map:
    with tempfile.TemporaryDirectory() as folder:
        bags = [write_bag(Path(folder) / str(name), each) for name, each in enumerate(recordings)]
        return train(bags, reading or Reading(), PRESETS['robust'], print)


def drive(
    localizer: Localizer, shots: Iterable[Shot], odometry: Sequence[Odometry] | None = None
) -> list[Answer]:
    """From a cold start."""
    localizer.reset()
    return [
        _judge(
            localizer.localize(shot.image, shot.time, odometry[index] if odometry else None), shot
        )
        for index, shot in enumerate(shots)
    ]


def precision(answers: Sequence[Answer]) -> Precision:
    verified = [each[1:] for each in answers if each.match.verified]
    metres, degrees, sigma = np.array(verified or [(math.nan, math.nan, math.nan)]).T
    return Precision(
        verified=len(verified) / len(answers),
        metres=float(np.median(metres)),
        degrees=float(np.median(degrees)),
        worst_metres=float(np.percentile(metres, 95)),
        sigma=float(np.median(sigma)),
        covered=float(np.mean(metres <= 3 * sigma)),
        wrong=sum(each.is_wrong for each in answers),
    )


def _judge(match: Match, shot: Shot) -> Answer:
    if match.pose is None or match.covariance is None:
        return Answer(match, math.nan, math.nan, math.nan)
    turn = abs(math.remainder(float(yaw(match.pose)) - shot.yaw, math.tau))
    sigma = math.sqrt(match.covariance.diagonal()[:2].max())
    return Answer(match, math.dist(match.pose[:2], (shot.x, shot.y)), math.degrees(turn), sigma)
