"""A stored pose is right, or there is none."""

import math

import numpy as np
import pytest
from conftest import run
from helpers import rows_of

from region_drosonet_ros.core import poses, rigid
from region_drosonet_ros.errors import FrameError, VprError
from region_drosonet_ros.recordings.frame import Frame, Span
from region_drosonet_ros.recordings.frame_poses import PoseOptions
from region_drosonet_ros.recordings.opening import open_recording
from region_drosonet_ros.recordings.pose_check import PoseCheck
from region_drosonet_ros.recordings.sightings import Sightings
from tools.bag_writer import CAMERA, START, gps_fix, link, odometry, raw_image, write_bag
from tools.rendered_route import Pass

SECONDS, HERE, ELSEWHERE = 20, np.eye(4), rigid.planar(25, -12, 1)
FRAME_TIMES = np.arange(0, SECONDS, 0.25)


class Drive:
    """Frames at 4 Hz, and whatever poses a test adds."""

    def __init__(self, route, shots, folder):
        self.route, self.images, self.folder = route, [shot.image for shot in shots], folder
        self.entries, self.along = [], lambda time: time

    def truth(self, time):
        return rigid.planar(*self.route.pose(self.along(time), Pass()))

    def add(self, topic, make, rate=20, late=0.0):
        for time in np.arange(-0.1, SECONDS, 1 / rate) + late:
            if (content := make(time)) is not None:
                self.entries.append((topic, START + time, content))

    def odom(self, pose=None, topic='/odom', frame='odom', **timing):
        def make(time):
            at = (pose or self.truth)(time)
            return None if at is None else odometry(START + time, *rigid.to_planar(at), frame)

        self.add(topic, make, **timing)

    def tf(self, parent, child, pose, topic='/tf', **timing):
        self.add(topic, lambda time: link(START + time, parent, child, pose(time)), **timing)

    def write(self, camera=CAMERA, stamp=0.0, delay=0.02, clock=None, storage='mcap'):
        frames = [
            (camera, START + time + delay, raw_image(START + time + stamp, image))
            for time, image in zip(FRAME_TIMES, self.images, strict=False)
        ]
        entries = sorted(frames + self.entries, key=lambda entry: entry[1])
        entries = map(clock, entries) if clock else entries
        return write_bag(self.folder / 'bag', entries, storage=storage)

    def check(self, bag=None, *, least=0.98, frame='vpr_route', says='', span=None, **options):
        with open_recording(bag or self.write(), span=span or Span()) as recording:
            found, notes = recording.poses(PoseOptions(**options)), ' '.join(recording.notes)
        assert says in notes and bool(says) == bool(notes), notes
        if not least:
            assert found is None
            return
        truth = np.array([rigid.to_pose(self.truth(t)) for t in FRAME_TIMES])[: len(found.poses)]
        assert np.nanmax(poses.distance(truth, found.poses)) < 0.2
        assert np.nanmax(poses.rotation_between(truth, found.poses)) < 0.1
        assert (~np.isnan(found.poses[:, 0])).sum() >= least * len(FRAME_TIMES)
        assert found.frame_id == frame


@pytest.fixture
def drive(route, noon, tmp_path):
    return Drive(route, noon, tmp_path)


def test_two_robots_with_their_own_tf_topics(drive):
    for name, pose in ('/a', drive.truth), ('/b', lambda t: ELSEWHERE @ drive.truth(t)):
        drive.tf('map', 'odom', lambda t: HERE, f'{name}/tf')
        drive.tf('odom', 'base_link', pose, f'{name}/tf')
    drive.check(drive.write('/a/front/image'), frame='map')


def test_two_robots_in_one_tf_tree(drive):
    for name, pose in ('r1', lambda t: ELSEWHERE @ drive.truth(t)), ('r2', drive.truth):
        drive.tf('map', f'{name}/odom', lambda t: HERE)
        drive.tf(f'{name}/odom', f'{name}/base_footprint', pose)
    drive.check(drive.write('/r2/camera/image'), frame='map')


@pytest.mark.parametrize(('own', 'camera'), [('/r1/odom', '/r1/cam/image'), ('/odom', CAMERA)])
def test_a_busier_strangers_odometry_is_not_taken(own, camera, drive):
    drive.odom(topic=own, rate=10)
    drive.odom(lambda t: ELSEWHERE @ drive.truth(t), '/r2/odometry/filtered')
    drive.check(drive.write(camera))


def test_a_strangers_odometry_is_not_taken_for_want_of_another(drive):
    drive.odom(topic='/tb3_1/odom')
    drive.check(drive.write('/tb3_0/image'), least=0)


def test_an_open_choice_of_robots_is_listed_and_can_be_made(drive):
    drive.tf('odom', 'base_link', drive.truth, '/a/tf')
    drive.tf('odom', 'base_link', lambda t: ELSEWHERE @ drive.truth(t), '/b/tf')
    bag = drive.write()
    with pytest.raises(VprError, match='--pose-source /a/tf\n  --pose-source /b/tf'):
        drive.check(bag)
    drive.check(bag, source='/a/tf')


@pytest.mark.parametrize('value', [0.0, math.nan])
def test_invalid_poses(value, drive):
    drive.odom()
    for _, time, content in drive.entries:
        if 8 < time - START < 12:
            turn = content.pose.pose.orientation
            turn.z = turn.w = value
    drive.check(least=0.75, says='invalid')


@pytest.mark.parametrize('offset', [ELSEWHERE, rigid.planar(0, 1, 0)])
@pytest.mark.parametrize(('start', 'end', 'least'), [(-1, 5, 0.7), (8, 13, 0.7), (19.5, 30, 0.9)])
def test_a_localizer_that_is_wrong_for_a_while(start, end, least, offset, drive):
    drive.tf('map', 'odom', lambda t: offset if start < t < end else HERE, rate=4)
    drive.tf('odom', 'base_link', drive.truth)
    drive.check(least=least, frame='map', says='jump')


def test_where_either_side_may_be_right_odometry_is_used_until_a_side_is_chosen(drive):
    drive.tf('map', 'odom', lambda t: ELSEWHERE if t > 15 else HERE)
    drive.tf('odom', 'base_link', drive.truth)
    bag = drive.write()
    drive.check(bag, says='--end')
    drive.check(bag, least=0.7, frame='map', span=Span(end=14.5))


def test_a_localizers_small_corrections_are_no_fault(drive):
    drive.tf('map', 'odom', lambda t: rigid.planar(0.1 * (-1) ** int(t), 0.1, 0), rate=2)
    drive.tf('odom', 'base_link', drive.truth)
    drive.check(frame='map')


@pytest.mark.parametrize('rate', [4, 50])
def test_odometry_that_resets_is_joined(rate, drive):
    drive.odom(
        lambda t: rigid.between(drive.truth(7) if t > 7 else HERE, drive.truth(t)), rate=rate
    )
    drive.check(says='joined')


@pytest.mark.parametrize(
    'origin', [lambda d: d.truth(12), lambda d: d.truth(12) @ np.linalg.inv(d.truth(8))]
)
def test_odometry_that_comes_back_with_another_origin(origin, drive):
    def pose(time):
        return (
            drive.truth(time)
            if time < 8
            else None
            if time < 12
            else rigid.between(origin(drive), drive.truth(time))
        )

    drive.odom(pose)
    drive.check(least=0.38, says='another origin')


@pytest.mark.parametrize(('end', 'least', 'says'), [(30, 0.25, 'freezes'), (10, 0.7, 'freezes')])
def test_odometry_that_freezes(end, least, says, drive):
    drive.odom(lambda t: drive.truth(6 if 6 < t < end else t))
    drive.check(least=least, says=says)


def test_a_short_stall_is_bridged(drive):
    drive.odom(lambda t: drive.truth(6 if 6 < t < 6.6 else t))
    drive.check()


def test_a_robot_that_waits_while_people_pass_keeps_its_poses(drive, elsewhere):
    drive.along = lambda t: t if t < 5 else max(t - 10, 5)
    drive.images = [drive.images[round(4 * drive.along(t))].copy() for t in FRAME_TIMES]
    for frame in range(22, 58):
        left = 40 * frame % 200
        drive.images[frame][:, left : left + 120] = elsewhere[frame][:, 100:220]
    drive.odom()
    drive.check()


@pytest.mark.parametrize('late', [0, 0.02])
def test_two_publishers_of_one_link(late, drive):
    drive.tf('odom', 'base_link', drive.truth)
    drive.tf('odom', 'base_link', lambda t: rigid.planar(0, 0.1 * t, 0) @ drive.truth(t), late=late)
    drive.check(least=0, says='two nodes')


def test_two_localizers_leave_the_odometry(drive):
    drive.tf('map', 'odom', lambda t: HERE, rate=5)
    drive.tf('map', 'odom', lambda t: ELSEWHERE, rate=5, late=0.1)
    drive.tf('odom', 'base_link', drive.truth)
    drive.check(says='two nodes')


def test_single_wild_poses_are_left_out(drive):
    drive.odom(lambda t: ELSEWHERE if round(20 * t) % 70 == 30 else drive.truth(t))
    drive.check(says='jump away')


def test_noisy_fast_poses_are_no_fault(drive):
    random = np.random.default_rng(0)
    drive.odom(
        lambda t: drive.truth(t) @ rigid.planar(*random.normal(0, (0.04, 0.04, 0.015))), rate=100
    )
    drive.check()


@pytest.mark.parametrize('stamp', [-37, -3, -0.7, 0.7, 3, 1e6])
def test_a_camera_whose_clock_is_off(stamp, drive):
    drive.odom()
    drive.check(drive.write(stamp=stamp), least=0.95)


@pytest.mark.parametrize('seconds', [-3, 2, 5])
def test_a_clock_that_only_the_images_show_to_be_off(seconds, drive):
    drive.odom()
    drive.check(drive.write(stamp=seconds, delay=seconds), least=0, says='clock is off')


@pytest.mark.parametrize('delay', [0.2, 0.7, 2])
def test_a_camera_that_is_only_slow(delay, drive):
    drive.odom()
    drive.check(drive.write(delay=delay))


@pytest.mark.parametrize('storage', ['mcap', 'sqlite3'])
@pytest.mark.parametrize('step', [3, 3600])
@pytest.mark.parametrize('recorder_too', [False, True])
def test_a_clock_that_steps_back(recorder_too, step, storage, drive):
    def clock(entry):
        topic, logged, content = entry
        back = step * (logged > START + 9.1)
        content.header.stamp.sec -= back
        return topic, logged - back * recorder_too, content

    drive.odom()
    drive.check(drive.write(clock=clock, storage=storage), least=0.95)


def test_odometry_in_the_map_frame_is_global(drive):
    drive.odom(topic='/odometry/filtered/global', frame='map', rate=10)
    drive.odom(lambda t: ELSEWHERE @ drive.truth(t), '/odometry/filtered/local')
    drive.check(frame='map')


def gps(drive, wander=0.0):
    random = np.random.default_rng(0)

    def make(time):
        if 4 < time < 5:
            return gps_fix(START + time, 500, 500, status=-1)
        return gps_fix(START + time, *drive.truth(time)[:2, 3] + random.normal(0, wander, 2))

    drive.add('/gps/fix', make, rate=5)


@pytest.mark.parametrize('with_odometry', [False, True])
def test_gps_gives_latitudes_and_a_ground_truth(with_odometry, drive):
    gps(drive)
    if with_odometry:
        drive.odom(lambda t: ELSEWHERE @ drive.truth(t))
    bag = drive.write()
    summary = run('train', bag, '-o', path := drive.folder / 'map.onnx').stdout
    assert ('too coarse' in summary) != with_odometry
    rows = rows_of(run('info', path, '--places').stdout)
    assert {row['frame_id'] for row in rows} == {'vpr_route' if with_odometry else 'vpr_gps'}
    for row in rows:
        x, y, yaw = rigid.to_planar(drive.truth(int(row['frame']) / 4))
        east, north = (
            (float(row['longitude']) - 11) * 74_625,
            (float(row['latitude']) - 48) * 111_190,
        )
        assert (east, north) == pytest.approx((x, y), abs=0.1)
        assert with_odometry or float(row['yaw']) == pytest.approx(yaw, abs=0.4)
    assert 'GPS, within 6 m' in run('evaluate', path, bag).stdout


def test_routes_from_gps_share_one_frame(drive):
    gps(drive, wander=0.05)
    bag, path = drive.write(), drive.folder / 'map.onnx'
    run('train', bag, '-o', path)
    run('edit', path, '--add', bag, '--start', 10, '--force')
    rows = rows_of(run('info', path, '--places').stdout)
    added = next(row for row in rows if row['route'] == '1')
    expected = drive.truth(10)[:2, 3] - drive.truth(0)[:2, 3]
    assert [float(added[axis]) for axis in 'xy'] == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize('seed', range(40))
def test_any_sound_drive_keeps_all_its_poses(seed):
    """Cars and carts that start, stop, reverse and spin, at any rate, through a busy recorder."""
    random = np.random.default_rng(seed)
    top, rate = random.choice([0.3, 2, 30]), random.choice([2, 10, 50, 200])
    fine, knots = np.arange(0, 60, 0.005), np.arange(0, 61, max(top / 4, 0.5))
    speed = np.interp(fine, knots, top * random.choice([-0.2, 0, 0, 0.5, 1, 1], len(knots)))
    turning = np.interp(fine, knots, random.choice([-1, 0, 0, 1], len(knots)) * min(6 / top, 2.5))
    yaw = np.cumsum(turning) * 0.005
    x, y = np.cumsum(speed * [np.cos(yaw), np.sin(yaw)], axis=1) * 0.005
    truth = np.column_stack([x, y, 0 * x, 0 * x, 0 * x, np.sin(yaw / 2), np.cos(yaw / 2)])
    sent = np.arange(0, len(fine), 200 // rate)
    sent = sent[random.random(len(sent)) > 0.03]
    times = np.maximum.accumulate(fine[sent] + random.exponential(0.005, len(sent)))
    at = np.arange(2, 57, 0.5)
    blind = Sightings(Frame(i, time, FrameError()) for i, time in enumerate(at))
    for kind in 'odometry', 'global':
        check = PoseCheck(blind, at, kind)
        found = check.frame_poses(times, truth[sent])
        assert not check.faults
        assert np.isnan(found[:, 0]).mean() < 0.05
