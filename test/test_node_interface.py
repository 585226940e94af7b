"""The node's other topics, its services, its parameters and its lifecycle, over real DDS."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import yaml
from conftest import NOON, run

from region_drosonet_ros.core.poses import yaw
from tools.bag_writer import CAMERA, drive_entries, write_bag
from tools.processes import ROOT

pytest.importorskip('rclpy')

from cv_bridge import CvBridge
from geometry_msgs.msg import PoseWithCovarianceStamped, Vector3Stamped
from nav_msgs.msg import Path
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from robot import image_message
from sensor_msgs.msg import Image
from std_msgs.msg import String

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def test_outputs_of_a_match(robot, global_map, noon, route):
    poses = robot.listen(PoseWithCovarianceStamped, '/vpr/pose')
    offsets = robot.listen(Vector3Stamped, '/vpr/offset')
    pictures = robot.listen(Image, '/vpr/debug_image')
    robot.start_node(model=global_map, threads=2)
    match = robot.show(robot.camera(), route.image(10, replace(NOON, heading=0.16)))
    robot.until(lambda: poses and offsets and pictures)
    assert (match.header.frame_id, match.results[0].class_id) == ('lens', '20')
    assert 0.9 <= match.results[0].score <= 1
    assert (poses[0].header.frame_id, poses[0].header.stamp) == ('map', match.header.stamp)
    point, turn = poses[0].pose.pose.position, poses[0].pose.pose.orientation
    heading = yaw(np.array([0, 0, 0, turn.x, turn.y, turn.z, turn.w]))
    assert (point.x, point.y, heading) == pytest.approx(
        np.add(noon[40][1:4], (0, 0, 0.16)), abs=0.02
    )
    assert max(poses[0].pose.covariance) < 0.05**2
    assert offsets[0].vector.x == pytest.approx(0.1, abs=0.02)
    picture = CvBridge().imgmsg_to_cv2(pictures[0])
    green = picture[30:, :, 1] > picture[30:, :, 0].astype(int) + 100
    assert min(green[:, :320].sum(), green[:, 320:].sum()) > 300
    routes = robot.listen(Path, '/vpr/route', LATCHED)
    assert len(robot.until(lambda: routes)[0].poses) == 80
    assert not robot.node.count_publishers('/tf')


def test_label_is_published_on_change_and_kept_for_latecomers(robot, global_map, images, tmp_path):
    run('edit', global_map, '--label', 'Gang Süd=3-5', '-o', tmp_path / 'm.onnx')
    labels = robot.listen(String, '/vpr/label', QoSProfile(depth=9, durability=LATCHED.durability))
    robot.start_node(model=tmp_path / 'm.onnx')
    robot.until(lambda: labels)
    camera = robot.camera()
    for image in *images[2:6], images[5] * 0, images[5]:
        robot.show(camera, image)
    late = robot.listen(String, '/vpr/label', LATCHED)
    robot.until(lambda: len(labels) >= 4 and late)
    assert [label.data for label in labels[:4]] == ['', 'Gang Süd', '', 'Gang Süd']
    assert late[0].data == 'Gang Süd'
    robot.until(lambda: not late[-1].data)  # The camera has fallen silent.


def test_states_in_the_diagnostics_and_reset(robot, global_map, images):
    robot.start_node(model=global_map)
    camera = robot.camera()
    assert robot.place(camera, images[0] * 0) is None
    assert robot.diagnosis()['state'] == 'searching'
    robot.show(camera, images[7])
    values = robot.diagnosis()
    assert (values['state'], values['place'], values['dropped_frames']) == ('tracking', '7', '0')
    assert min(float(values[key]) for key in ('confidence', 'latency_ms', 'input_rate_hz')) > 0
    robot.show(camera, images[0] * 0)
    assert robot.diagnosis()['state'] == 'lost'
    assert robot.trigger('reset').success
    assert robot.diagnosis()['state'] == 'searching'
    assert robot.place(camera, images[70]) == 70


def test_lifecycle_and_changing_the_map(robot, folder_map, noon, images, tmp_path):
    run('train', write_bag(tmp_path / 'b', drive_entries(noon[:60])), '-o', tmp_path / 'odom.onnx')
    poses = robot.listen(PoseWithCovarianceStamped, '/vpr/pose')
    robot.start_node(autostart=False)
    assert not robot.change('configure')
    assert robot.state() == 'unconfigured'
    assert 'not active' in robot.trigger('reset').message
    for model, refusal in (folder_map, 'no poses'), (tmp_path / 'odom.onnx', 'odometry'):
        assert robot.set('model', str(model)).successful
        assert robot.change('configure')
        assert 'clean up' in robot.set('model', 'other.onnx').reason
        robot.until(lambda: not robot.node.count_subscribers(CAMERA))
        assert robot.change('activate')
        camera = robot.camera()
        assert robot.place(camera, images[0]) == 0
        assert refusal in robot.trigger('relocalize').message
        assert robot.change('deactivate')
        robot.until(lambda: not robot.node.count_subscribers(CAMERA))
        robot.node.destroy_publisher(camera)
        assert robot.change('cleanup')
    assert {pose.header.frame_id for pose in poses} == {'vpr_route'}
    assert robot.change('shutdown')
    robot.stop()


def test_live_parameters(robot, global_map, images, elsewhere):
    robot.start_node(model=global_map)
    camera = robot.camera()
    assert robot.place(camera, elsewhere[0]) is None
    for name, value in ('min_confidence', 1.5), ('min_confidence', 'x'), ('max_rate', float('nan')):
        assert not robot.set(name, value).successful
    assert robot.set('min_confidence', 0).successful
    assert robot.place(camera, elsewhere[0]) is not None
    assert robot.set('max_rate', 0.05).successful
    robot.matches.clear()
    robot.node.create_timer(0.05, lambda: camera.publish(image_message(images[0], 2000)))
    robot.until(lambda: int(robot.diagnosis()['rate_limited_frames']) >= 8)
    assert len(robot.matches) <= 1


def test_parameter_file_and_docs_list_every_parameter_with_its_default(robot):
    listed = yaml.safe_load((ROOT / 'config' / 'vpr.yaml').read_text())['/**']['ros__parameters']
    robot.start_node(autostart=False)
    names = robot.call(ListParameters, 'list_parameters').result.names
    names = sorted(set(names) - {'use_sim_time', 'start_type_description_service'})
    assert names == sorted(listed)
    values = robot.call(GetParameters, 'get_parameters', GetParameters.Request(names=names)).values
    field = {1: 'bool_value', 2: 'integer_value', 3: 'double_value', 4: 'string_value'}
    actual = {n: getattr(v, field[v.type]) for n, v in zip(names, values, strict=True)}
    assert actual == listed | {'autostart': False}
    request = DescribeParameters.Request(names=names)
    described = robot.call(DescribeParameters, 'describe_parameters', request).descriptors
    assert all(each.description for each in described)
    assert all(f'| `{name}` |' in (ROOT / 'docs' / 'node.md').read_text() for name in names)


@pytest.mark.parametrize(
    ('arguments', 'advice'),
    [
        ([], 'ros2 run region_drosonet_ros train'),
        (['-p', 'model:=package.xml'], 'not a map'),
        (['-p', 'min_confidence:=2.0'], 'from 0 to 1'),
        (['-p', 'image_reliability:=sometimes'], 'one of'),
        (['-p', 'min_confidance:=0.5'], 'Did you mean min_confidence'),
        (['--params-file', 'nowhere.yaml'], 'parameter file'),
    ],
)
def test_failed_start_names_the_cause(arguments, advice):
    assert advice in run('vpr_node', '--ros-args', *arguments, ok=False).stderr


def test_python_example_in_the_docs(robot, global_map, images):
    example = re.search(r'```python\n(.*?)```', (ROOT / 'docs' / 'nav2.md').read_text(), re.DOTALL)
    seeds = robot.listen(PoseWithCovarianceStamped, '/initialpose')
    robot.second = robot.node.get_clock().now().seconds_nanoseconds()[0]
    robot.start_node(model=global_map, max_pose_age=600)
    robot.start([sys.executable, '-u', '-c', example[1]])
    camera = robot.camera()
    robot.until(lambda: robot.show(camera, images[12]) and seeds)
    robot.until(lambda: 'place 12' in robot.log)


def test_demo(tmp_path):
    demo = [sys.executable, '-m', 'tools.demo', '--map', tmp_path / 'demo.onnx']
    output = subprocess.run(demo, capture_output=True, text=True, cwd=ROOT, check=True).stdout
    left, worst = re.search(r'Stopped (\S+) m .* at worst (\S+) m', output).groups()
    assert (float(left) < 0.3, float(worst) < 0.1) == (True, True)
    assert (tmp_path / 'demo.png').stat().st_size


def test_an_invalid_transition_by_id_is_refused(robot, global_map):
    robot.start_node(model=global_map, autostart='false')
    activate, configure = 3, 1
    assert not robot.change(number=activate)
    assert not robot.change(number=200)
    assert robot.change(number=configure)
    assert robot.change(number=activate)
    robot.stop()
