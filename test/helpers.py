import csv
import io
from dataclasses import replace

from region_drosonet_ros.model.settings import PRESETS
from region_drosonet_ros.model.training import train
from region_drosonet_ros.recordings.opening import open_recording
from region_drosonet_ros.recordings.poses import UNKNOWN, PoseOptions
from region_drosonet_ros.recordings.selection import Place, Route, choose_places
from region_drosonet_ros.recordings.view import view_of


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def route_of(images, poses=None, frame_id=None):
    poses = [UNKNOWN] * len(images) if poses is None else poses
    places = [Place(i, None, '', poses[i], view_of(image)) for i, image in enumerate(images)]
    return Route('test', None, 320, 240, len(images), 0, 0, frame_id, frame_id), places


def map_of(*routes, preset='robust', **changes):
    return train(list(routes), replace(PRESETS[preset], **changes))


def chosen(path, *, topic=None, source='auto', base_frame='base_link', **options):
    with open_recording(path, topic) as recording:
        return choose_places(recording, PoseOptions(source, base_frame=base_frame), **options)
