import math

import numpy as np
import pytest
from helpers import chosen

from region_drosonet_ros.core import poses
from region_drosonet_ros.errors import VprError
from tools.bag_writer import (
    CAMERA,
    header,
    message,
    odometry,
    pose,
    raw_image,
    transform,
    write_bag,
)

IMAGE_TIMES = 100.25 + np.arange(8)
POSE_TIMES = 100 + np.arange(0, 9, 0.5)


@pytest.fixture
def make_bag(tmp_path, images):
    def make(*streams, stamps=IMAGE_TIMES):
        frames = [
            (CAMERA, time + 0.05, raw_image(stamp, image))
            for time, stamp, image in zip(IMAGE_TIMES, stamps, images, strict=False)
        ]
        entries = sorted(frames + [entry for each in streams for entry in each], key=lambda e: e[1])
        return write_bag(tmp_path / 'bag', entries)

    return make


def odom(motion=lambda t: (t, 0, 0), times=POSE_TIMES):
    return [('/odom', t, odometry(t, *motion(t - 100))) for t in times]


def tf(parent, child, motion, topic='/tf', times=POSE_TIMES):
    return [(topic, t, transform(t, parent, child, *motion(t - 100))) for t in times]


def xs(places):
    return [place.pose[0] for place in places]


def test_tf_is_composed_through_odom_and_beats_odometry(make_bag):
    bag = make_bag(
        odom(),
        tf('map', 'odom', lambda t: (10, 20, math.pi / 2), times=POSE_TIMES[::6]),
        tf('odom', 'base_footprint', lambda t: (t, 0, 0)),
        tf('base_footprint', 'base_link', lambda t: (0, 1, 0), '/tf_static', [100]),
    )
    route, places = chosen(bag)
    assert (route.frame_id, route.pose_source) == ('map', '/tf, map to base_link')
    assert places[2].pose[:2] == pytest.approx([9, 22.25])
    assert places[7].pose[:2] == pytest.approx([9, 27.25])
    assert poses.yaw(places[2].pose) == pytest.approx(math.pi / 2)


@pytest.mark.parametrize('stream', [odom(), tf('odom', 'base_link', lambda t: (t, 0, 0))])
def test_odometry_is_interpolated_and_in_the_route_frame(stream, make_bag):
    route, places = chosen(make_bag(stream))
    assert route.frame_id == 'vpr_route'
    assert xs(places) == pytest.approx(IMAGE_TIMES - 100)


def test_pose_topic_is_used_only_when_named(make_bag):
    goals = [
        ('/goal', t, message('geometry_msgs/PoseStamped', header(t, 'site'), pose(t, 0, 0)))
        for t in POSE_TIMES
    ]
    bag = make_bag(goals)
    assert chosen(bag)[0].pose_source is None
    route, places = chosen(bag, source='goal')
    assert (route.frame_id, xs(places)) == ('site', pytest.approx(IMAGE_TIMES))
    with pytest.raises(VprError, match='--pose-source /goal'):
        chosen(bag, source='/amcl_pose')


@pytest.mark.parametrize(
    'stamps', [0 * IMAGE_TIMES, IMAGE_TIMES[[0, 3, 2, 1, 4, 7, 6, 5]], IMAGE_TIMES + 5000]
)
def test_bad_stamps_scramble_nothing(stamps, make_bag):
    _, places = chosen(make_bag(odom(), stamps=stamps))
    assert xs(places) == pytest.approx(IMAGE_TIMES - 100, abs=0.06)


@pytest.mark.parametrize(
    ('motion', 'spacing', 'frames'),
    [
        (lambda t: (t, 0, 0), 3, [0, 3, 6]),
        (lambda t: (t / 5, 0, 0), None, [0, 3, 6]),
        (lambda t: (0, 0, 3 + 0.14 * t), None, [0, 2, 4, 6]),
    ],
)
def test_places_by_distance_and_rotation(motion, spacing, frames, make_bag):
    _, places = chosen(make_bag(odom(motion)), spacing=spacing)
    assert [place.frame for place in places] == frames


def test_no_pose_is_made_up_outside_the_samples_or_in_a_hole(make_bag):
    _, places = chosen(make_bag(odom(times=[101, 101.5, 102, 102.5, 106, 106.5])), every_frame=True)
    assert np.flatnonzero(~np.isnan(xs(places))).tolist() == [1, 2, 6]


def test_wrong_base_frame_lists_the_frames(make_bag):
    bag = make_bag(tf('map', 'body', lambda t: (t, 0, 0)), odom())
    with pytest.raises(VprError, match='body, map'):
        chosen(bag, base_frame='bodie')


def test_spacing_without_poses_is_refused(make_bag):
    with pytest.raises(VprError, match='needs poses'):
        chosen(make_bag(), spacing=1)
