"""A picture of a match: the query beside the place."""

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.localization.localizer import Match
from region_drosonet_ros.maps.site import Site

_WIDTH, _BAR_HEIGHT = 320, 28
_GREEN, _RED, _WHITE = (60, 130, 30), (45, 45, 170), (255, 255, 255)


def draw_match(view: Array, match: Match, site: Site) -> Array:
    place = site.picture(match.place, _WIDTH)
    pair = cv2.cvtColor(np.hstack([cv2.resize(view, place.shape[::-1]), place]), cv2.COLOR_GRAY2BGR)
    bar = np.full((_BAR_HEIGHT, 2 * _WIDTH, 3), _GREEN if match.accepted else _RED, np.uint8)
    outcome = 'accepted' if match.accepted else 'rejected'
    for left, text in (
        (0, f'camera, offset {match.offset:+.2f}'),
        (_WIDTH, f'place {match.place}: {match.confidence:.2f}, {outcome}'),
    ):
        cv2.putText(
            bar, text, (left + 8, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.55, _WHITE, 1, cv2.LINE_AA
        )
    picture = np.vstack([bar, pair])
    picture[:, _WIDTH - 1 : _WIDTH + 1] = _WHITE
    return picture
