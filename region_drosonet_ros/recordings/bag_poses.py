"""Finding where the robot was at each of a bag's frames."""

import math
from array import array
from collections import defaultdict
from functools import reduce
from typing import Any

import numpy as np

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.poses import (
    ROUTE_FRAME,
    compose,
    interpolate,
)
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings.bag_files import BagFiles, Topic, absolute
from region_drosonet_ros.recordings.messages import ODOMETRY, TF_MESSAGE
from region_drosonet_ros.recordings.pixels import header_stamp
from region_drosonet_ros.recordings.recording import FramePoses, PoseOptions
from region_drosonet_ros.work import progress

_POSE_TYPES = (
    ODOMETRY,
    'geometry_msgs/msg/PoseStamped',
    'geometry_msgs/msg/PoseWithCovarianceStamped',
)
# Stamps whose delays into the bag differ by more than this come from different clocks.
_SAME_CLOCK_SECONDS = 5.0


class _Track:
    """One moving frame: rows of header stamp, time of recording and pose."""

    def __init__(self) -> None:
        self.parent = self.child = ''
        self.static = False
        self._values = array('d')

    def add(self, stamped: Any, logged: float, position: Any, rotation: Any) -> None:
        point = (position.x, position.y, position.z)
        quaternion = (rotation.x, rotation.y, rotation.z, rotation.w)
        length = math.hypot(*quaternion)
        if not math.isfinite(sum(point) + length):
            return
        # Position-only sources leave the quaternion at zero.
        quaternion = tuple(part / length for part in quaternion) if length else (0, 0, 0, 1)
        self.parent = stamped.header.frame_id.strip('/')
        self.child = getattr(stamped, 'child_frame_id', '').strip('/')
        self._values.extend((header_stamp(stamped), logged, *point, *quaternion))

    @property
    def rows(self) -> Array:
        rows = np.frombuffer(self._values).reshape(-1, 9)
        return rows[-1:] if self.static else rows


def read_poses(bag: BagFiles, camera: Topic, options: PoseOptions) -> FramePoses | None:
    topics = _pose_topics(bag, options.source)
    if not topics:
        return None
    frame_times, links, tracks = _read(bag, camera, topics)
    map_frame, base_frame = options.map_frame.strip('/'), options.base_frame.strip('/')

    def poses(chain: list[_Track], source: str, *, odometry: bool = False) -> FramePoses:
        frame = chain[0].parent
        restarts = odometry or not frame or 'odom' in frame.rpartition('/')[2]
        frame_id, child = ROUTE_FRAME if restarts else frame, chain[-1].child or base_frame
        return FramePoses(_poses_at(frame_times, chain), frame_id, source, child)

    if chain := _chain(links, map_frame, base_frame):
        return poses(chain, f'/tf, {map_frame} to {base_frame}')
    odometry_chain = _chain(links, 'odom', base_frame)
    named_map = map_frame != defaults.MAP_FRAME
    named_base = base_frame != defaults.BASE_FRAME and not odometry_chain
    usable = [topic for topic in topics if topic.name in tracks and len(tracks[topic.name].rows)]
    if links and (named_map or named_base or (options.source != 'auto' and not odometry_chain)):
        frames = sorted({*links, *(link.parent for link in links.values())})
        raise VprError(
            f'The bag has no transform from {map_frame} to {base_frame}; set --map-frame and '
            f'--base-frame. Its frames are: {", ".join(frames)}.'
        )
    if usable:
        topic = max(usable, key=lambda each: ('filtered' in each.name, each.messages))
        return poses([tracks[topic.name]], topic.name, odometry=topic.type == ODOMETRY)
    if odometry_chain:
        return poses(odometry_chain, f'/tf, odom to {base_frame}')
    if options.source != 'auto':
        raise VprError(f'The bag has no usable poses on {options.source}.')
    return None


def _pose_topics(bag: BagFiles, source: str) -> list[Topic]:
    transforms = [topic for topic in bag.topics if topic.type == TF_MESSAGE]
    if source == 'none':
        return []
    if source == 'auto':
        return transforms + [topic for topic in bag.topics if topic.type == ODOMETRY]
    stamped = [topic for topic in bag.topics if topic.type in _POSE_TYPES]
    named = [topic for topic in stamped if topic.name == absolute(source)]
    if chosen := transforms if absolute(source) == '/tf' else named:
        return chosen
    choices = ['none', *(['tf'] if transforms else []), *(topic.name for topic in stamped)]
    lines = [f'--pose-source {choice}' for choice in choices]
    raise VprError('\n  '.join([f'The bag has no poses on {source}. Choose one:', *lines]))


def _read(
    bag: BagFiles, camera: Topic, topics: list[Topic]
) -> tuple[Array, dict[str, _Track], dict[str, _Track]]:
    """The frames' two times, the TF links by child frame, and the other tracks by topic."""
    frame_times = array('d')
    links: dict[str, _Track] = defaultdict(_Track)
    tracks: dict[str, _Track] = defaultdict(_Track)
    total = sum(topic.messages for topic in (camera, *topics))
    for topic, logged, message in progress(bag.records([camera, *topics]), 'poses', total):
        if topic == camera.name:
            frame_times.extend((header_stamp(message) if message else math.nan, logged))
        elif hasattr(message, 'transforms'):
            for stamped in message.transforms:
                link = links[stamped.child_frame_id.strip('/')]
                link.static = topic.endswith('tf_static')
                link.add(stamped, logged, stamped.transform.translation, stamped.transform.rotation)
        elif message is not None:
            pose = getattr(message.pose, 'pose', message.pose)
            tracks[topic].add(message, logged, pose.position, pose.orientation)
    return np.frombuffer(frame_times).reshape(-1, 2), links, tracks


def _chain(links: dict[str, _Track], root: str, leaf: str) -> list[_Track]:
    """The links from `root` down to `leaf`, or none if they are not joined."""
    chain: list[_Track] = []
    while leaf != root:
        if leaf not in links or links[leaf] in chain:
            return []
        chain.insert(0, links[leaf])
        leaf = links[leaf].parent
    return chain


def _poses_at(frame_times: Array, chain: list[_Track]) -> Array:
    streams = [frame_times[~np.isnan(frame_times[:, 0])]]
    streams += [link.rows for link in chain if len(link.rows) > 1]
    clock = 0 if _stamps_are_sound(streams) else 1
    steps = []
    for link in chain:
        times, at = link.rows[:, clock], frame_times[:, clock]
        if link is not chain[-1] and 'odom' not in link.parent:
            # A localizer's correction is dated up to a second ahead, and holds until its next.
            at = np.where(at >= times[0] - 1, at.clip(times[0], times[-1]), at)
        steps.append(interpolate(times, link.rows[:, 2:], at))
    return reduce(compose, steps)


def _stamps_are_sound(streams: list[Array]) -> bool:
    """Header stamps are more exact than times of recording, if they advance on one clock."""
    for rows in streams:
        steps = np.diff(rows[:, 0])
        stuck = (steps == 0).sum() > 0.9 * len(steps)
        unset = (rows[:, 0] == 0).sum() > 1 or (0 in rows[:, 0] and steps[:1].sum() > 1)
        if not len(rows) or (steps < 0).any() or stuck or unset:
            return False
    delays = [np.median(rows[:, 1] - rows[:, 0]) for rows in streams]
    return bool(np.ptp(delays) < _SAME_CLOCK_SECONDS)
