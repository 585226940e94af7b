"""Frames in, matches out: between real processes, over real DDS."""

import os
import signal
from array import array

import cv2
import pytest
from conftest import run, write_folder
from helpers import rows_of

from region_drosonet_ros.recordings.pixels import header_stamp
from tools.bag_writer import CAMERA, START, drive_entries, jpeg_image, raw_image, write_bag
from tools.processes import command, loopback_profile

pytest.importorskip('rclpy')

from rclpy.qos import ReliabilityPolicy
from robot import image_message
from sensor_msgs.msg import CompressedImage
from vision_msgs.msg import Classification

BEST_EFFORT = ReliabilityPolicy.BEST_EFFORT


def play_and_compare(robot, map_path, bag, options, *play_options, env=None):
    robot.diagnosis()  # Discovery can take seconds.
    player = robot.start(command('play', bag, *play_options), env=env)
    robot.until(lambda: player.poll() is not None, 90)
    assert player.returncode == 0
    expected = {
        row['stamp']: row for row in rows_of(run('localize', map_path, bag, *options).stdout)
    }
    assert len(robot.matches) >= 0.95 * len(expected)
    for match in robot.matches:
        row = expected[f'{match.header.stamp.sec + match.header.stamp.nanosec / 1e9:.6f}']
        accepted = [row['place']] if row['accepted'] == 'true' else []
        assert [result.class_id for result in match.results] == accepted


def test_node_answers_as_localize_does(robot, global_map, dusk, tmp_path):
    bag = write_bag(tmp_path / 'q', drive_entries(dusk[:40], jpeg=True))
    topic = f'{CAMERA}/compressed'
    robot.start_node(model=global_map, image_topic=topic, min_confidence=0.0)
    camera = robot.camera(topic, CompressedImage)
    for shot, row in zip(
        dusk[:40], rows_of(run('localize', global_map, bag, '--no-odometry').stdout), strict=True
    ):
        jpeg = CompressedImage(format='jpeg', data=array('B', jpeg_image(0, shot.image).data))
        (result,) = robot.show(camera, jpeg).results
        assert result.class_id == row['place']
        assert result.score == pytest.approx(float(row['confidence']), abs=1e-5)


def test_play_keeps_a_bags_topic_type_and_stamps(robot, dusk, tmp_path):
    frames = robot.listen(CompressedImage, f'{CAMERA}/compressed')
    robot.start(command('play', write_bag(tmp_path / 'q', drive_entries(dusk[:4], jpeg=True))))
    robot.until(lambda: len(frames) == 4)
    times = [header_stamp(frame) - START for frame in frames]
    assert times == pytest.approx([shot.time for shot in dusk[:4]], abs=1e-5)
    assert bytes(frames[3].data) == jpeg_image(0, dusk[3].image).data.tobytes()


@pytest.mark.parametrize('best_effort', [False, True])
def test_gardens_point_at_10_hz(best_effort, robot, datasets, tmp_path):
    for name in 'day_left', 'day_right':
        files = sorted((datasets / 'gardens_point' / name).iterdir())
        frames = ((1 + i / 10, cv2.imread(str(file))) for i, file in enumerate(files))
        write_bag(tmp_path / name, ((CAMERA, t, raw_image(t, image)) for t, image in frames))
    model, query = tmp_path / 'm.onnx', tmp_path / 'day_right'
    run('train', tmp_path / 'day_left', '--every-frame', '-o', model)
    robot.start_node(model=model, single_frame=True, min_confidence=0.0)
    options = ['--single-frame', '--min-confidence', 0]
    if best_effort:
        env = os.environ | loopback_profile(tmp_path)
        play_and_compare(robot, model, query, options, '--best-effort', env=env)
    else:
        play_and_compare(robot, model, query, options)


def test_large_best_effort_frames_arrive_with_the_profile(robot, folder_map, images, tmp_path):
    folder = write_folder(
        tmp_path / 'q', [cv2.resize(i, (640, 480)) for i in images[:50]], '{}.jpg'
    )
    robot.start_node(model=folder_map)
    robot.diagnosis()  # Discovery can take seconds.
    env = os.environ | loopback_profile(tmp_path)
    robot.start(command('play', folder, '--best-effort'), env=env)
    # Without the profile, next to none arrive.
    robot.until(lambda: len(robot.matches) >= 15)
    assert sum(bool(match.results) for match in robot.matches) >= 12


def test_follows_a_camera_that_starts_late_and_restarts_otherwise(robot, global_map, images):
    robot.start_node(model=global_map, single_frame=True)
    assert CAMERA in robot.diagnosis('nothing publishes')['message']
    assert f'No frames on {CAMERA}' in robot.log
    camera = robot.camera(reliability=BEST_EFFORT)
    robot.diagnosis('lost in transport')
    assert robot.place(camera, cv2.resize(images[5], (160, 120))) == 5
    robot.node.destroy_publisher(camera)
    robot.until(lambda: not robot.node.count_publishers(CAMERA))
    camera = robot.camera()
    robot.until(lambda: robot.log.count('(Image, reliable)') == 2)
    assert robot.place(camera, cv2.resize(images[9], (640, 480))) == 9
    robot.node.destroy_publisher(camera)
    jpeg = CompressedImage(format='jpeg', data=array('B', cv2.imencode('.jpg', images[20])[1]))
    assert robot.place(robot.camera(kind=CompressedImage), jpeg) == 20
    robot.stop(signal.SIGTERM)


def test_forced_reliability_that_cannot_work_is_diagnosed(robot, global_map):
    robot.start_node(model=global_map, image_reliability='reliable')
    robot.start(command('play', global_map.parent / 'noon', '--best-effort'))
    assert 'set it to auto' in robot.diagnosis('best-effort')['message']


def test_no_backlog_builds_up(robot, global_map, images):
    robot.start_node(model=global_map, single_frame=True)
    camera = robot.camera()
    robot.show(camera, images[0])
    robot.process.send_signal(signal.SIGSTOP)
    for second in range(2000, 2030):
        camera.publish(image_message(images[second - 2000][::4, ::4], second))
    robot.process.send_signal(signal.SIGCONT)
    robot.until(lambda: robot.matches[-1].header.stamp.sec == 2029)
    assert len(robot.matches) < 20


def test_malformed_frames_are_dropped_counted_and_logged_once(robot, global_map, images):
    robot.start_node(model=global_map)
    camera = robot.camera()
    robot.show(camera, images[0])
    for field, value in ('height', 999), ('width', 0), ('encoding', 'odd'), ('encoding', '32FC1'):
        frame = image_message(images[0], 1001)
        setattr(frame, field, value)
        camera.publish(frame)
        status = robot.diagnosis('Dropping')
    assert ('depth' in status['message'], status['malformed_frames']) == (True, '4')
    assert robot.place(camera, images[1]) == 1
    for image in images[2:5]:
        robot.show(camera, image[30:210])
    robot.stop()
    assert (robot.log.count('Dropping frames'), robot.log.count('aspect ratio')) == (1, 1)


def test_two_namespaced_nodes_serve_two_cameras(robot, global_map, images):
    robot.start_node('-r', '__ns:=/front', model=global_map)
    robot.start_node('-r', '__ns:=/back', '-r', 'camera/image_raw:=/rear', model=global_map)
    front, back = (robot.listen(Classification, f'/{side}/vpr/match') for side in ('front', 'back'))
    assert robot.place(robot.camera('/front/camera/image_raw'), images[3], front) == 3
    rear = robot.camera('/rear', reliability=BEST_EFFORT)
    assert robot.place(rear, images[60][::2, ::2], back) == 60
    assert {match.results[0].class_id for match in front} == {'3'}


def test_two_publishers_are_reported(robot, global_map, images):
    robot.start_node(model=global_map)
    cameras = robot.camera(), robot.camera()
    robot.node.create_timer(0.2, lambda: cameras[0].publish(image_message(images[0], 1)))
    assert '/robot, /robot' in robot.diagnosis('2 publishers')['message']


def test_a_namespaced_node_keeps_its_maps_transport(robot, noon, tmp_path):
    bag = write_bag(tmp_path / 'b', drive_entries(noon[:9], poses=None, jpeg=True))
    run('train', bag)
    robot.start_node('-r', '__ns:=/left')
    assert robot.until(lambda: robot.node.count_subscribers('/left/camera/image_raw/compressed'))
