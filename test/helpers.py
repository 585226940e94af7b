import csv
import io
from dataclasses import replace

import cv2

from region_drosonet_ros.core.poses import UNKNOWN
from region_drosonet_ros.core.view import view_of
from region_drosonet_ros.maps.places import Place, Route, compress, with_variety_and_repeats
from region_drosonet_ros.maps.site import Site
from region_drosonet_ros.matching.settings import PRESETS
from region_drosonet_ros.recordings.frame import WHOLE
from region_drosonet_ros.recordings.frame_poses import PoseOptions
from region_drosonet_ros.recordings.opening import open_recording
from region_drosonet_ros.teaching import teacher
from region_drosonet_ros.teaching.selection import choose_places


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def write_video(path, images, rate=5, codec='MJPG'):
    writer = cv2.VideoWriter(
        str(path), cv2.VideoWriter_fourcc(*codec), rate, images[0].shape[1::-1]
    )
    for image in images:
        writer.write(image.copy())
    writer.release()
    return path


def route_of(images, poses=None, frame_id=None):
    poses = [UNKNOWN] * len(images) if poses is None else poses
    places = [
        Place(i, None, '', poses[i], compress(view_of(image))) for i, image in enumerate(images)
    ]
    return Route(
        'test', None, 320, 240, len(images), 0, 0, frame_id, frame_id
    ), with_variety_and_repeats(places)


def map_of(*routes, preset='robust', **changes):
    site = Site()
    for route in routes:
        site = site.with_route(*route)
    return teacher.map_of(site, replace(PRESETS[preset], **changes), print)


def chosen(path, *, topic=None, span=WHOLE, source='auto', base_frame='base_link', **options):
    with open_recording(path, topic, span) as recording:
        return choose_places(
            recording, recording.poses(PoseOptions(source, base_frame=base_frame)), **options
        )
