"""Choosing which of a recording's frames become places."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import earth, poses
from region_drosonet_ros.core.variety import variety
from region_drosonet_ros.core.view import Glimpse
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.limits import MAX_PLACES
from region_drosonet_ros.maps.places import Place, Route, compress, with_variety_and_repeats
from region_drosonet_ros.recordings.frame import WHOLE
from region_drosonet_ros.recordings.frame_poses import FramePoses
from region_drosonet_ros.recordings.recording import Recording

_TURN = math.radians(15)
# Changes of the view: one that makes a place, and one that shows that the robot is not standing.
_NEW_APPEARANCE, _SOME_CHANGE, _NOISE = 0.25, 0.05, 0.004


@dataclass
class _Chosen:
    places: list[Place] = field(default_factory=list)
    frames: int = 0
    blank: int = 0
    size: tuple[int, int] = (0, 0)
    unposed: dict[int, Glimpse] = field(default_factory=dict)
    """By frame: the distinct views among those that were judged by their appearance."""


def choose_places(
    recording: Recording,
    track: FramePoses | None,
    *,
    spacing: float | None = None,
    every_frame: bool = False,
    room: int = MAX_PLACES,
) -> tuple[Route, list[Place]]:
    every_frame = every_frame or (recording.frames_are_places and not (spacing and track))
    if spacing and not track and not every_frame:
        raise VprError(f'--spacing needs poses, and {recording.path} has none. Leave it out.')
    if every_frame and recording.span == WHOLE and recording.frame_count > room:
        raise _too_many(recording)
    step = None if every_frame else spacing or defaults.SPACING
    chosen = _choose(recording, track, step, room, {})
    varieties = variety(list(chosen.unposed.values()))
    if (varieties < 1).any():  # Only now is it known how little the scene changes.
        by_frame = dict(zip(chosen.unposed, varieties.tolist(), strict=True))
        chosen = _choose(recording, track, step, room, by_frame)
    if not chosen.places:
        raise VprError(f'Every frame of {recording.path} is blank. Was the lens covered?')
    route = Route(
        source=recording.path.absolute().name,
        topic=recording.topic,
        width=chosen.size[0],
        height=chosen.size[1],
        frames=chosen.frames + recording.undecodable,
        undecodable=recording.undecodable,
        blank=chosen.blank,
        pose_source=track.source if track else None,
        frame_id=track.frame_id if track else None,
        gps_origin=track.gps_origin if track else None,
    )
    return route, with_variety_and_repeats(chosen.places)


def _choose(
    recording: Recording,
    track: FramePoses | None,
    spacing: float | None,
    room: int,
    varieties: Mapping[int, float],
) -> _Chosen:
    """Without a `spacing`, every frame."""
    chosen, share = _Chosen(), 1.0
    places, last, distinct = chosen.places, None, None
    for frame, (view, width, height) in recording.decoded():
        chosen.frames += 1
        glimpse = Glimpse(view, share := varieties.get(frame.index, share))
        if glimpse.blank and not recording.frames_are_places:
            chosen.blank += 1
            continue
        pose = track.poses[frame.index] if track else poses.UNKNOWN
        if last is None or spacing is None:
            is_new = True
        elif np.isnan(pose[0]) or np.isnan(places[-1].pose[0]):
            is_new = glimpse.change_from(last) > _NEW_APPEARANCE
            if not distinct or glimpse.change_from(distinct) > _NOISE:
                chosen.unposed[frame.index] = distinct = glimpse
        else:
            # GPS wanders while the robot stands.
            wanders = track and track.gps_origin and glimpse.change_from(last) < _SOME_CHANGE
            is_new = not wanders and _has_moved(places[-1].pose, pose, spacing)
        if is_new:
            if len(places) == room:
                raise _too_many(recording)
            file = frame.content.name if recording.frames_are_places else ''
            degrees = track.degrees_at(frame.index) if track else earth.NOWHERE
            places.append(
                Place(frame.index, frame.stamp, file, pose, compress(view), degrees=degrees)
            )
            last, chosen.size = glimpse, (width, height)
    return chosen


def _too_many(recording: Recording) -> VprError:
    return VprError(
        f'{recording.path} takes the map over the limit of {MAX_PLACES} places. '
        'Use fewer images, a larger --spacing or no --every-frame.'
    )


def _has_moved(last: Array, pose: Array, spacing: float) -> bool:
    # The slack keeps rounding from skipping a frame that lies exactly one spacing on.
    far = poses.distance(last, pose) >= 0.999 * spacing
    return bool(far or poses.rotation_between(last, pose) >= _TURN)
