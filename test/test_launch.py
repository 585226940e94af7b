"""Runs wherever `ros2 launch` can find the installed package."""

import os

import pytest

from tools.processes import ROOT

pytest.importorskip('launch_ros')

from ament_index_python import get_packages_with_prefixes
from rcl_interfaces.srv import GetParameters

pytestmark = pytest.mark.skipif(
    'region_drosonet_ros' not in get_packages_with_prefixes(), reason='the package is not installed'
)
LAUNCH = ['ros2', 'launch', str(ROOT / 'launch' / 'vpr.launch.py')]


@pytest.mark.parametrize('section', ['/**', 'vpr'])
def test_only_given_arguments_override_the_file(section, robot, global_map, images, tmp_path):
    (tmp_path / 'p.yaml').write_text(
        f'{section}:\n  ros__parameters:\n'
        f'    model: {global_map}\n    image_topic: /from_file\n    min_confidence: 0.7\n'
    )
    robot.start([*LAUNCH, f'params_file:={tmp_path}/p.yaml', 'image_topic:=/given'])
    assert robot.place(robot.camera('/given'), images[4]) == 4
    request = GetParameters.Request(names=['min_confidence'])
    assert robot.call(GetParameters, 'get_parameters', request).values[0].double_value == 0.7


def test_tf_and_odometry_arguments(robot, global_map):
    robot.start([*LAUNCH, f'model:={global_map}', 'publish_tf:=true', 'odom_topic:=/wheels'])
    robot.until(
        lambda: robot.node.count_subscribers('/wheels') and robot.node.count_publishers('/tf')
    )
    assert not robot.node.count_subscribers('/odom')


def test_namespace(robot, global_map):
    robot.start([*LAUNCH, f'model:={global_map}', 'namespace:=left', 'use_sim_time:=true'])
    robot.until(lambda: robot.node.count_subscribers('/left/camera/image_raw'))
    assert robot.node.count_publishers('/left/vpr/match') == 1
    assert robot.node.count_subscribers('/clock') == 1


def test_a_scoped_include_leaks_nothing_either_way(robot, global_map, tmp_path):
    """The second include is that of docs/node.md, under a parent with arguments of its own."""
    (tmp_path / 'parent.launch.yaml').write_text(f"""
launch:
- include:
    file: {LAUNCH[-1]}
    arg: [{{name: autostart, value: 'false'}}]
- arg: {{name: params_file, default: of_nav2.yaml}}
- log: {{message: 'parent has $(var params_file)'}}
- let: {{name: model, value: standard}}
- group:
    forwarding: false
    children:
    - include:
        file: {LAUNCH[-1]}
        arg: [{{name: model, value: {global_map}}}, {{name: namespace, value: left}}]
""")
    robot.start(
        [*LAUNCH[:2], str(tmp_path / 'parent.launch.yaml')],
        env=os.environ | {'PYTHONUNBUFFERED': '1'},
    )
    robot.until(lambda: robot.node.count_subscribers('/left/camera/image_raw'))
    assert 'parent has of_nav2.yaml' in robot.log
