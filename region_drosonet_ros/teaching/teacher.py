"""Teaching: adding recordings to a site, and making a map of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from region_drosonet_ros.core.camera import Lens
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.limits import MAX_PLACES
from region_drosonet_ros.maps.connections import connect
from region_drosonet_ros.maps.places import Place, Route
from region_drosonet_ros.maps.route_map import Map
from region_drosonet_ros.maps.site import Site
from region_drosonet_ros.matching.settings import Settings
from region_drosonet_ros.recordings.frame import Span
from region_drosonet_ros.recordings.frame_poses import PoseOptions
from region_drosonet_ros.recordings.opening import open_recording
from region_drosonet_ros.recordings.recording import CameraHints
from region_drosonet_ros.teaching.passes import seen_again
from region_drosonet_ros.teaching.selection import choose_places
from region_drosonet_ros.teaching.survey import survey
from region_drosonet_ros.teaching.training import estimate_seconds, fit_model

_LONG_SECONDS = 300

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Reading:
    """How recordings become routes."""

    topic: str | None = None
    poses: PoseOptions = field(default_factory=PoseOptions)
    span: Span = field(default_factory=Span)
    spacing: float | None = None
    every_frame: bool = False
    field_of_view: float | None = None


def train(paths: Sequence[Path], reading: Reading, settings: Settings, warn: Warn) -> Map:
    check_recordings(paths, reading)
    site = Site()
    for path in paths:
        site = site.with_route(*read_route(path, reading, site, warn))
    return map_of(site, settings, warn)


def check_recordings(paths: Sequence[Path], reading: Reading) -> None:
    """So that a typo in the last does not wait for the others to be read."""
    if reading.poses.file and len(paths) > 1:
        raise VprError('--poses belongs to one recording. Add each other with `edit --add`.')
    for path in paths:
        if not path.exists():
            raise VprError(f'{path} does not exist.')


def read_route(path: Path, reading: Reading, site: Site, warn: Warn) -> tuple[Route, list[Place]]:
    """The route that `site` is to get."""
    with open_recording(path, reading.topic, reading.span) as recording:
        track = recording.poses(replace(reading.poses, gps_origin=site.gps_origin))
        for note in recording.notes:
            warn(f'{path.name}: {note}.')
        route, places = choose_places(
            recording,
            track,
            spacing=reading.spacing,
            every_frame=reading.every_frame,
            room=MAX_PLACES - len(site),
        )
        size = route.width, route.height
        hints = recording.camera(track.base_frame, size) if track else CameraHints()
    if reading.field_of_view:
        hints = replace(hints, lens=Lens.pinhole(*size, reading.field_of_view), lens_source='--fov')
    route, places = survey(route, places, hints)
    if len(places) == 1:
        warn(f'{path} gives one place. If the robot did move, try --pose-source none.')
    return route, places


def map_of(site: Site, settings: Settings, warn: Warn) -> Map:
    seconds = estimate_seconds(settings, len(site))
    if seconds > _LONG_SECONDS:
        warn(
            f'this will take very long, roughly {seconds / 60:.0f} minutes: the time of the paper '
            'preset grows with the square of the places. Use fewer, or --preset robust.'
        )
    model = fit_model(site.places, settings)
    return Map(site, connect(site, *seen_again(site, model)), model)
