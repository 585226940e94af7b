"""Choosing a bag's camera topic."""

from pathlib import Path
from typing import Any

from region_drosonet_ros.errors import NoSuchTopicError, NotACameraError, VprError
from region_drosonet_ros.recordings.bag_files import BagFiles, Topic, absolute
from region_drosonet_ros.recordings.pixels import (
    VIDEO_ADVICE,
    check_is_camera,
    encoding_of,
    is_named_infrared,
)

_IMAGE_TYPES = ('sensor_msgs/msg/Image', 'sensor_msgs/msg/CompressedImage')
_VIDEO_TYPES = ('/FFMPEGPacket', '/CompressedVideo', 'theora_image_transport/msg/Packet')


def choose_camera(path: Path, bag: BagFiles, wanted: str | None) -> Topic:
    cameras, refusals = [], {}
    firsts = {topic: bag.first(topic) for topic in bag.topics if topic.type in _IMAGE_TYPES}
    for topic in bag.topics:
        try:
            _check(topic, firsts.get(topic), wanted)
            cameras += [topic] if topic in firsts else []
        except NotACameraError as error:
            refusals[topic.name] = f'{topic.name}: {error}'
    if wanted:
        name = absolute(wanted)
        if name in refusals:
            raise VprError(f'Cannot use {refusals[name]}.')
        by_name = {camera.name: camera for camera in cameras}
        if chosen := by_name.get(name) or by_name.get(f'{name}/compressed'):
            return chosen
    cameras = _without_twins(cameras)
    if not wanted:  # A depth camera's infrared image does not compete with its colour image.
        cameras = [each for each in cameras if not _is_16uc1(firsts[each])] or cameras
    if not cameras:
        found = list(refusals.values()) or [f'{t.name} ({t.type})' for t in bag.topics[:20]]
        raise VprError('\n  '.join([f'{path} has no camera topic.', *found]))
    if len(cameras) == 1 and not wanted:
        return cameras[0]
    problem = f'has no images on {wanted}' if wanted else 'has several cameras'
    choices = [f'--topic {camera.name}  # {camera.messages} frames' for camera in cameras]
    kind = NoSuchTopicError if wanted else VprError
    raise kind('\n  '.join([f'{path} {problem}. Choose one:', *choices]))


def _check(topic: Topic, first: Any, wanted: str | None) -> None:
    if topic.type.endswith(_VIDEO_TYPES):
        raise NotACameraError(f'{topic.type} is {VIDEO_ADVICE}')
    if first:
        check_is_camera(first, topic.name)
        if _is_16uc1(first) and not wanted and not is_named_infrared(topic.name):
            raise NotACameraError(f'16UC1 is depth, as a rule. If not, give --topic {topic.name}')


def _is_16uc1(message: Any) -> bool:
    return bool(message) and encoding_of(message).upper().startswith('16UC1')


def _without_twins(cameras: list[Topic]) -> list[Topic]:
    """Of a raw topic and its compressed twin, keep the raw one unless it lost many frames."""
    kept: dict[str, Topic] = {}
    for camera in sorted(cameras):
        name = camera.name.removesuffix('/compressed')
        if name not in kept or kept[name].messages < 0.9 * camera.messages:
            kept[name] = camera
    return list(kept.values())
