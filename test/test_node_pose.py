"""Seeding another localizer, TF, and driving by the pose, over real DDS."""

import lzma
import math
import sys

import numpy as np
import pytest
from conftest import DUSK, NOON
from test_released_maps import FIXTURES

from region_drosonet_ros.core import rigid
from region_drosonet_ros.core.poses import yaw
from region_drosonet_ros.localization.correction import Correction
from region_drosonet_ros.localization.match import Match
from region_drosonet_ros.maps.map_file import save_map
from tools.bag_writer import calibration, drive_entries
from tools.rendered_route import Route, wheel_odometry
from tools.trials import teach

pytest.importorskip('rclpy')

from geometry_msgs.msg import PoseWithCovarianceStamped, Twist
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage


def set_time(robot, clock, second):
    message = Clock()
    message.clock.sec = second
    robot.until(clock.get_subscription_count)
    clock.publish(message)
    robot.until(lambda: robot.reported_at == second)


def odometry_message(second, x, y, heading):
    message = Odometry(child_frame_id='base_link')
    message.header.frame_id = 'odom'
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(second * 1e9), 10**9)
    point, turn = message.pose.pose.position, message.pose.pose.orientation
    point.x, point.y, turn.z, turn.w = x, y, math.sin(heading / 2), math.cos(heading / 2)
    return message


def test_relocalize_sends_only_a_fresh_verified_pose_that_is_heard(robot, global_map, dusk):
    clock = robot.node.create_publisher(Clock, '/clock', 1)
    robot.start_node(model=global_map, use_sim_time=True, initialpose_topic='seed')
    camera = robot.camera()
    assert 'no accepted match' in robot.trigger('relocalize').message
    set_time(robot, clock, robot.second + 1)
    robot.show(camera, dusk[20].image)
    assert 'Nothing subscribes to /seed' in robot.trigger('relocalize').message
    seeds = robot.listen(PoseWithCovarianceStamped, '/seed')
    robot.until(lambda: robot.trigger('relocalize').success)
    seed = robot.until(lambda: seeds)[0]
    point = seed.pose.pose.position
    assert (seed.header.frame_id, point.x, point.y) == (
        'map',
        *(pytest.approx(v, abs=0.05) for v in dusk[20][1:3]),
    )
    assert 0 < seed.pose.covariance[0] < 0.1**2
    for late in 5, 120, 10**6:
        set_time(robot, clock, robot.second + late)
        robot.show(camera, dusk[20].image)
        assert 'too old' in robot.trigger('relocalize').message
    robot.show(camera, dusk[0].image * 0)
    assert 'no accepted match' in robot.trigger('relocalize').message
    assert len(seeds) == 1


def test_an_unverified_pose_is_published_but_seeds_nothing(robot, global_map, noon):
    poses = robot.listen(PoseWithCovarianceStamped, '/vpr/pose')
    robot.start_node(model=global_map, min_position_sigma=2.0, min_yaw_sigma=0.5)
    camera = robot.camera()
    robot.until(lambda: robot.show(camera, noon[40].image[8:-8]) and poses)
    assert poses[0].pose.pose.position.x == pytest.approx(noon[40].x, abs=1e-4)
    assert poses[0].pose.covariance[[0, 7, 35]] == pytest.approx([4.2, 4.2, 0.26], rel=0.1)
    assert 'not verified' in robot.trigger('relocalize').message


def test_a_format_1_map_says_how_to_get_landmarks(robot, images, tmp_path):
    (tmp_path / 'm').write_bytes(
        lzma.decompress((FIXTURES / 'format_1_robust.onnx.xz').read_bytes())
    )
    robot.start_node(model=tmp_path / 'm')
    camera = robot.camera()
    assert [robot.place(camera, image) for image in images[:4]][-1] == 3
    assert 'edit MAP --add RECORDING --replace' in robot.trigger('relocalize').message


def test_relocalize_on_start_waits_for_a_listener_and_sends_once(robot, global_map, images):
    robot.second = robot.node.get_clock().now().seconds_nanoseconds()[0]
    robot.start_node(model=global_map, relocalize_on_start=True, max_pose_age=600)
    camera = robot.camera()
    assert robot.place(camera, images[5]) == 5
    robot.diagnosis()
    seeds = robot.listen(PoseWithCovarianceStamped, '/initialpose')
    robot.until(lambda: seeds)
    robot.show(camera, images[6])
    assert float(robot.diagnosis()['seconds_since_verified']) < 5
    assert len(seeds) == 1


def test_tf_ties_drifting_odometry_to_the_map(robot, global_map, dusk):
    links, wheels = (
        robot.listen(TFMessage, '/tf'),
        robot.node.create_publisher(Odometry, '/odom', 10),
    )
    robot.start_node(model=global_map, publish_tf=True)
    camera = robot.camera()
    robot.until(lambda: wheels.get_subscription_count() and robot.node.count_publishers('/tf'))
    errors = []
    for shot, pose in zip(dusk[:40], wheel_odometry(dusk[:40]), strict=True):
        wheels.publish(odometry_message(robot.second + 1, *pose))
        robot.show(camera, shot.image)
        if links:
            (link,) = links[-1].transforms
            assert (link.header.frame_id, link.child_frame_id) == ('map', 'odom')
            shift, turn = link.transform.translation, link.transform.rotation
            origin = rigid.planar(shift.x, shift.y, yaw((0, 0, 0, turn.x, turn.y, turn.z, turn.w)))
            errors.append(math.dist((origin @ rigid.planar(*pose))[:2, 3], shot[1:3]))
    assert len(errors) > 30
    assert max(errors) < 0.1
    wheels.publish(odometry_message(robot.second + 1, pose[0] + 1, *pose[1:]))
    robot.until(lambda: links[-1].transforms[0].header.stamp.sec > robot.second)
    assert robot.place(camera, shot.image) is None
    assert robot.diagnosis('frozen')['odometry'] == 'true'


def test_a_correction_eases_over_noise_and_jumps_after_a_kidnap():
    correction, wheels = Correction(), (100, 50, 1)

    def believed_x(x, stamp):
        correction.update(Match(0, 1, pose=(x, 0, 0, 0, 0, 0, 1), frame_id='map'), wheels, stamp)
        return (correction.transform @ rigid.planar(*wheels))[0, 3]

    assert [believed_x(*each) for each in ((1, 0), (1.1, 0.1), (9, 0.2))] == pytest.approx(
        [1, 1.02, 9]
    )


def test_identical_frames_stay_accepted_and_are_reported(robot, global_map, images):
    robot.start_node(model=global_map)
    camera = robot.camera()
    while 'has not changed' not in (status := robot.diagnosis())['message']:
        assert robot.place(camera, images[9]) == 9
        assert robot.second < 1030
    assert status['state'] == 'tracking'


def test_the_follower_drives_a_route_at_dusk_and_stops_at_its_end(robot, tmp_path):
    route, random = Route(60, seed=8), np.random.default_rng(0)
    taught = list(route.drive(NOON))
    route_map = teach([*calibration(), *drive_entries(taught, poses='map')])
    save_map(route_map, tmp_path / 'm.onnx')
    line = np.array([route.pose(along, NOON)[:2] for along in np.arange(0, 61, 0.02)])
    commands, wheels = (
        robot.listen(Twist, '/cmd_vel'),
        robot.node.create_publisher(Odometry, '/odom', 10),
    )
    robot.start_node(model=tmp_path / 'm.onnx')
    robot.start([sys.executable, 'examples/follow_route.py'])
    camera = robot.camera()
    pose, odometry = (
        rigid.planar(*taught[0][1:4]) @ rigid.planar(0, 0.5, math.radians(20)),
        np.eye(4),
    )
    errors, still = [], 0
    while still < 5 and len(errors) < 600:
        apart = np.linalg.norm(line - pose[:2, 3], axis=1)
        wheels.publish(odometry_message(robot.second + 1, *rigid.to_planar(odometry)))
        commands.clear()
        robot.show(
            camera, route.look(*rigid.to_planar(pose), DUSK, apart.argmin() * 0.02 + 1e-3 * still)
        )
        command = robot.until(lambda: commands)[-1]
        # In step with the camera: each command is driven for 0.4 s.
        metres, turn = 0.4 * command.linear.x, 0.4 * command.angular.z
        pose = pose @ rigid.planar(metres, metres * turn / 2, turn)
        odometry = odometry @ rigid.planar(
            1.03 * metres, 0, turn + metres * random.normal(0.005, 0.01)
        )
        still = 0 if metres or not errors else still + 1
        errors += [apart.min()] if metres else []
        assert robot.second < 2000
    print(f'Mean error {np.mean(errors):.3f} m')
    assert np.mean(errors) <= 0.1
    assert math.dist(pose[:2, 3], route_map.site.pose[-1, :2]) < 0.3
