"""A picture of a match: the query beside the place, with the landmarks that were found."""

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.view import VIEW_HEIGHT, VIEW_WIDTH
from region_drosonet_ros.localization.match import Match
from region_drosonet_ros.maps.site import Site

_WIDTH, _BAR_HEIGHT = 320, 28
_WHITE, _FOUND, _NOT_FOUND = (255, 255, 255), (60, 230, 60), (60, 60, 230)
_BAR_COLOURS = {'verified': (60, 130, 30), 'accepted': (150, 95, 20), 'rejected': (45, 45, 170)}


def draw_match(view: Array, match: Match, site: Site) -> Array:
    place = site.picture(match.place, _WIDTH)
    camera, taught = (
        cv2.cvtColor(each, cv2.COLOR_GRAY2BGR)
        for each in (cv2.resize(view, place.shape[::-1]), place)
    )
    if match.landmarks is not None:
        corners, found = site.place(match.place).landmarks[:, :2], ~np.isnan(match.landmarks[:, 0])
        _mark(camera, match.landmarks[found], _FOUND)
        _mark(taught, corners[~found], _NOT_FOUND)
        _mark(taught, corners[found], _FOUND)
    outcome = 'verified' if match.verified else 'accepted' if match.accepted else 'rejected'
    bar = np.full((_BAR_HEIGHT, 2 * _WIDTH, 3), _BAR_COLOURS[outcome], np.uint8)
    for left, text in (
        (0, f'camera, offset {match.offset:+.2f}'),
        (_WIDTH, f'place {match.place}: {match.confidence:.2f}, {outcome}'),
    ):
        cv2.putText(
            bar, text, (left + 8, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.55, _WHITE, 1, cv2.LINE_AA
        )
    picture = np.vstack([bar, np.hstack([camera, taught])])
    picture[:, _WIDTH - 1 : _WIDTH + 1] = _WHITE
    return picture


def _mark(picture: Array, pixels: Array, colour: tuple[int, int, int]) -> None:
    scale = picture.shape[1] / VIEW_WIDTH, picture.shape[0] / VIEW_HEIGHT
    for centre in ((pixels + 0.5) * scale).astype(int).tolist():
        cv2.circle(picture, centre, 3, colour, 1, cv2.LINE_AA)
