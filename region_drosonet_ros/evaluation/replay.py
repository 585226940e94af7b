"""Feeding a recording to a localizer, as the node would be fed."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.localization.localizer import Localizer
from region_drosonet_ros.localization.match import Match
from region_drosonet_ros.maps.site import ASPECT_ADVICE
from region_drosonet_ros.recordings.frame import Frame
from region_drosonet_ros.recordings.recording import Recording


class Step(NamedTuple):
    frame: Frame
    view: Array
    match: Match
    seconds: float


def replay(
    localizer: Localizer, recording: Recording, warn: Callable[[str], None]
) -> Iterator[Step]:
    warned = False
    for frame, decoded in recording.decoded():
        if not warned and (
            warning := localizer.map.site.aspect_mismatch(decoded.width, decoded.height)
        ):
            warn(f'{warning}. {ASPECT_ADVICE}')
            warned = True
        start = time.perf_counter()
        match = localizer.localize_decoded(decoded, frame.stamp, frame.odometry)
        yield Step(frame, decoded.view, match, time.perf_counter() - start)
