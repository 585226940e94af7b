"""Choosing which of a recording's frames become places."""

import math

import numpy as np

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import poses
from region_drosonet_ros.core.view import Glimpse
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.limits import MAX_PLACES
from region_drosonet_ros.maps.places import Place, Route, compress, with_repeats
from region_drosonet_ros.recordings.recording import WHOLE, FramePoses, Recording, Span

_TURN = math.radians(15)
_NEW_APPEARANCE = 0.25


def choose_places(
    recording: Recording,
    track: FramePoses | None,
    *,
    span: Span = WHOLE,
    spacing: float | None = None,
    every_frame: bool = False,
    room: int = MAX_PLACES,
) -> tuple[Route, list[Place]]:
    every_frame = every_frame or recording.frames_are_places
    too_many = VprError(
        f'{recording.path} takes the map over the limit of {MAX_PLACES} places. '
        'Use fewer images, a larger --spacing or no --every-frame.'
    )
    if every_frame and span == WHOLE and recording.frame_count > room:
        raise too_many
    if track and np.isnan(track.poses).all():
        raise VprError(
            f'The poses on {track.source} cover none of the images in {recording.path}. '
            'Choose another --pose-source, or `none`.'
        )
    if spacing and not track and not every_frame:
        raise VprError(f'--spacing needs poses, and {recording.path} has none. Leave it out.')

    places: list[Place] = []
    last_glimpse, frames, blank = None, 0, 0
    for frame, (view, *size) in recording.decoded(span):
        frames += 1
        glimpse = Glimpse(view)
        if glimpse.blank and not recording.frames_are_places:
            blank += 1
            continue
        pose = track.poses[frame.index] if track else poses.UNKNOWN
        if last_glimpse is None or every_frame:
            is_new = True
        elif np.isnan(pose[0]) or np.isnan(places[-1].pose[0]):
            is_new = glimpse.change_from(last_glimpse) > _NEW_APPEARANCE
        else:
            is_new = _has_moved(places[-1].pose, pose, spacing or defaults.SPACING)
        if is_new:
            if len(places) == room:
                raise too_many
            file = frame.content.name if recording.frames_are_places else ''
            places.append(Place(frame.index, frame.stamp, file, pose, compress(view)))
            last_glimpse, (width, height) = glimpse, size
    if not places:
        raise VprError(f'Every frame of {recording.path} is blank. Was the lens covered?')
    route = Route(
        source=recording.path.absolute().name,
        topic=recording.topic,
        width=width,
        height=height,
        frames=frames + recording.undecodable,
        undecodable=recording.undecodable,
        blank=blank,
        pose_source=track.source if track else None,
        frame_id=track.frame_id if track else None,
    )
    return route, with_repeats(places)


def _has_moved(last: Array, pose: Array, spacing: float) -> bool:
    # The slack keeps rounding from skipping a frame that lies exactly one spacing on.
    far = poses.distance(last, pose) >= 0.999 * spacing
    return bool(far or poses.rotation_between(last, pose) >= _TURN)
