"""Teaching: adding recordings to a site, and making a map of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from region_drosonet_ros.errors import VprError
from region_drosonet_ros.limits import MAX_PLACES
from region_drosonet_ros.maps.places import Place, Route
from region_drosonet_ros.maps.route_graph import RouteGraph
from region_drosonet_ros.maps.route_map import Map
from region_drosonet_ros.maps.site import Site
from region_drosonet_ros.matching.settings import Settings
from region_drosonet_ros.recordings.opening import open_recording
from region_drosonet_ros.recordings.recording import PoseOptions, Span
from region_drosonet_ros.teaching.selection import choose_places
from region_drosonet_ros.teaching.training import estimate_seconds, fit_model

_LONG_SECONDS = 300
_MOST_LOOKALIKES = 2

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Reading:
    """How recordings become routes."""

    topic: str | None = None
    poses: PoseOptions = field(default_factory=PoseOptions)
    span: Span = field(default_factory=Span)
    spacing: float | None = None
    every_frame: bool = False


def train(paths: Sequence[Path], reading: Reading, settings: Settings, warn: Warn) -> Map:
    check_exist(paths)
    site = Site()
    for path in paths:
        site = site.with_route(*read_route(path, reading, MAX_PLACES - len(site), warn))
    return map_of(site, settings, warn)


def check_exist(paths: Sequence[Path]) -> None:
    """So that a typo in the last does not wait for the others to be read."""
    for path in paths:
        if not path.exists():
            raise VprError(f'{path} does not exist.')


def read_route(path: Path, reading: Reading, room: int, warn: Warn) -> tuple[Route, list[Place]]:
    with open_recording(path, reading.topic) as recording:
        route, places = choose_places(
            recording,
            reading.poses,
            span=reading.span,
            spacing=reading.spacing,
            every_frame=reading.every_frame,
            room=room,
        )
    if len(places) == 1:
        warn(f'{path} gives one place. If the robot did move, try --pose-source none.')
    if sum(place.lookalikes > _MOST_LOOKALIKES for place in places) > len(places) / 2:
        warn(
            'the places lie so close that many in a row look the same, so a second pass will '
            'seldom be accepted. Use fewer images, a larger --spacing or no --every-frame.'
        )
    return route, places


def map_of(site: Site, settings: Settings, warn: Warn) -> Map:
    seconds = estimate_seconds(settings, len(site))
    if seconds > _LONG_SECONDS:
        warn(
            f'this will take very long, roughly {seconds / 60:.0f} minutes: the time of the paper '
            'preset grows with the square of the places. Use fewer, or --preset robust.'
        )
    return Map(site, RouteGraph.of(site), fit_model(site.places, settings))
