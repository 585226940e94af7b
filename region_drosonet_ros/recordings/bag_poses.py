"""Choosing among a bag's sources of poses."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from region_drosonet_ros import defaults
from region_drosonet_ros.core import earth
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings.bag_files import BagFiles, Record, Topic, absolute
from region_drosonet_ros.recordings.frame_poses import FramePoses, PoseOptions, Samples, checked
from region_drosonet_ros.recordings.messages import ODOMETRY, TF_MESSAGE, pose_row
from region_drosonet_ros.recordings.namespaces import of_one_robot
from region_drosonet_ros.recordings.pose_check import Kind
from region_drosonet_ros.recordings.sightings import Sightings
from region_drosonet_ros.recordings.transforms import Stream, Tree, composed

_GPS = 'sensor_msgs/msg/NavSatFix'
# These may hold goals, so they are used only when named.
_STAMPED = 'geometry_msgs/msg/PoseStamped', 'geometry_msgs/msg/PoseWithCovarianceStamped'
_POSE_TYPES = TF_MESSAGE, ODOMETRY, _GPS, *_STAMPED
_BASES = defaults.BASE_FRAME, 'base_footprint'


class PoseSources:
    """Give it the records of its `topics`, and then ask for the poses."""

    def __init__(self, bag: BagFiles, camera: str, options: PoseOptions) -> None:
        self._bag, self._camera, self._options = bag, camera, options
        self._map_frame = (options.map_frame or defaults.MAP_FRAME).strip('/')
        self._tree, self._streams = Tree(), dict[str, Stream]()
        self._is_auto = options.source == 'auto'
        self._undecided = False
        self.topics = self._choose_topics()
        self._types = {topic.name: topic.type for topic in self.topics}

    def add(self, record: Record) -> None:
        topic, logged, message = record
        if self._types[topic] == TF_MESSAGE:
            self._tree.add(record)
            return
        if topic not in self._streams:
            frames = message.header.frame_id, getattr(message, 'child_frame_id', '')
            self._streams[topic] = Stream(*(frame.strip('/') for frame in frames))
        self._streams[topic].add(message, logged, _pose_of(message))

    def poses(self, sightings: Sightings, camera_frame: str, notes: list[str]) -> FramePoses | None:
        """From the best source that is sound, with latitude and longitude if there is GPS."""
        options = self._options
        sound = (checked(each, sightings, options, notes) for each in self._by_merit(camera_frame))
        found = next(filter(None, sound), None)
        if not found and self._undecided:
            raise self._choice(
                f'has poses of several robots, and none is named like {self._camera}'
            )
        if not found and not self._is_auto:
            raise VprError(
                '\n  '.join([f'The bag has no usable poses on {options.source}.', *notes])
            )
        if found and found.degrees is None:
            for samples in self._from_topics({_GPS})[:1]:
                gps = checked(samples, sightings, options, notes)
                found = replace(found, degrees=gps.degrees if gps else None)
        return found

    def _choice(self, problem: str) -> VprError:
        names = [
            t.name for t in self._bag.topics if t.type in _POSE_TYPES and 'static' not in t.name
        ]
        lines = [f'--pose-source {name}' for name in [*names, 'none']]
        return VprError('\n  '.join([f'The bag {problem}. Choose one:', *lines]))

    def _choose_topics(self) -> list[Topic]:
        source, topics = absolute(self._options.source), self._bag.topics
        beside = [t for t in topics if t.type == _GPS or (self._is_auto and t.type == ODOMETRY)]
        moving = {t.name: t for t in topics if t.type == TF_MESSAGE and 'static' not in t.name}
        if named := [t for t in topics if t.name == source and t.type in _POSE_TYPES]:
            if named[0].type != TF_MESSAGE:
                return named if named[0].type == _GPS else named + beside
            names = [source]
        elif self._is_auto or (source == '/tf' and moving):
            names = self._own(list(moving), self._camera)
        else:
            raise self._choice(f'has no poses on {self._options.source}')
        tf = [moving[name] for name in names if name in moving]
        return tf + static_topics(self._bag, names[0] if named else self._camera) + beside

    def _by_merit(self, camera_frame: str) -> Iterator[Samples]:
        in_map, in_odom = self._from_tf(camera_frame)
        topics = self._from_topics({ODOMETRY, *_STAMPED})
        in_named_frame = in_map or any(self._is_map(each.frame_id) for each in topics)
        if self._map_frame != defaults.MAP_FRAME and self._tree.frames and not in_named_frame:
            raise self._no_transform()
        yield from in_map
        yield from sorted(topics, key=lambda each: each.kind != 'global')
        yield from in_odom
        is_named = self._types.get(absolute(self._options.source)) == _GPS
        if is_named or (self._is_auto and not self._undecided):
            yield from self._from_topics({_GPS})

    def _from_tf(self, camera_frame: str) -> tuple[list[Samples], list[Samples]]:
        """The base in the map's frame, and in the odometry's; each if it is there."""
        base, options = self._base(camera_frame), self._options
        chains = {root: links for root, links in self._tree.above(base).items() if links}
        if self._tree.frames and not chains and options.base_frame != defaults.BASE_FRAME:
            raise self._no_transform()
        topic = next((name for name, kind in self._types.items() if kind == TF_MESSAGE), '')
        found = [
            Samples(f'{topic}, {root} to {base}', _kind(root), *composed(links), root, base)
            for root, links in chains.items()
            if (self._is_map(root) or 'odom' in _own_name(root))
            and not all(link.static for link in links)
        ]
        if self._tree.frames and not found and not self._is_auto:
            raise self._no_transform()
        in_map = [each for each in found if self._is_map(each.frame_id)]
        return in_map[:1], [each for each in found if not self._is_map(each.frame_id)][-1:]

    def _base(self, camera_frame: str) -> str:
        if self._options.base_frame != defaults.BASE_FRAME:
            return self._options.base_frame.strip('/')
        bases = [frame for frame in self._tree.frames if _own_name(frame) in _BASES]
        carrying = [frame for frame in self._tree.above(camera_frame) if frame in bases]
        near = camera_frame if '/' in camera_frame else self._camera
        own = carrying or self._own(bases, near) or [defaults.BASE_FRAME]
        return min(own, key=lambda frame: _BASES.index(_own_name(frame)))

    def _from_topics(self, types: set[str]) -> list[Samples]:
        streams = {name: s for name, s in self._streams.items() if self._types[name] in types}
        # A camera's own odometry lies nearest to it, but it is not the robot's.
        of_a_base = [name for name, each in streams.items() if _own_name(each.child) in _BASES]
        source = absolute(self._options.source)
        names = [source] if source in streams else self._own(of_a_base or [*streams], self._camera)
        found = []
        for name in names:
            stream, kind = streams[name], self._types[name]
            restarts = kind == ODOMETRY and not self._is_map(stream.parent)
            meaning = 'gps' if kind == _GPS else _kind('' if restarts else stream.parent)
            base = stream.child or self._options.base_frame
            found.append(Samples(name, meaning, *stream.columns, stream.parent, base))
        return sorted(found, key=lambda each: ('filtered' not in each.source, -len(each.poses)))

    def _is_map(self, frame: str) -> bool:
        return self._map_frame in (frame, _own_name(frame))

    def _no_transform(self) -> VprError:
        return VprError(
            f'The bag has no transform from {self._map_frame} to {self._options.base_frame}; set '
            f'--map-frame and --base-frame. Its frames are: {", ".join(self._tree.frames)}.'
        )

    def _own(self, names: list[str], near: str) -> list[str]:
        groups = of_one_robot(names, near)
        self._undecided |= len(groups) > 1
        return groups[0] if len(groups) == 1 else []


def static_topics(bag: BagFiles, near: str) -> list[Topic]:
    topics = {t.name: t for t in bag.topics if t.type == TF_MESSAGE and 'static' in t.name}
    groups = of_one_robot(topics, near)
    return [topics[name] for name in groups[0]] if len(groups) == 1 else []


def _own_name(frame: str) -> str:
    return frame.rpartition('/')[2]


def _kind(frame: str) -> Kind:
    return 'odometry' if not frame or 'odom' in _own_name(frame) else 'global'


def _pose_of(message: Any) -> tuple[float, ...]:
    if hasattr(message, 'latitude'):
        degrees = message.latitude, message.longitude
        has_fix = message.status.status >= 0 and any(degrees) and abs(degrees[0]) <= 90
        return *(degrees if has_fix else earth.NOWHERE), *[0.0] * 5
    pose = getattr(message.pose, 'pose', message.pose)
    return pose_row(pose.position, pose.orientation)
