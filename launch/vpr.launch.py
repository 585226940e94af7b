"""Starts the node. An argument that is not given leaves the parameter file's value alone."""

from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchContext, LaunchDescription

PACKAGE = 'region_drosonet_ros'
OVERRIDES = {
    'model': (str, 'The map made by train.'),
    'image_topic': (str, 'The camera topic.'),
    'min_confidence': (float, 'Matches below this are not reported.'),
    'single_frame': (bool, 'Turns the sequence filter off.'),
    'odom_topic': (str, 'The odometry topic.'),
    'publish_tf': (bool, "Broadcast the map's frame to the odometry's."),
    'relocalize_on_start': (bool, 'Seed another localizer once, as soon as possible.'),
    'autostart': (bool, 'false leaves the transitions to a lifecycle manager.'),
    'use_sim_time': (bool, 'Use the time on /clock.'),
}


def start_node(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    overrides = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, (kind, _) in OVERRIDES.items()
        if given[name]
    }
    # Given as an argument, a missing file is an error. Among `parameters` it would be skipped.
    arguments = ['--params-file', given['params_file']]
    node = Node(
        package=PACKAGE,
        executable='vpr_node',
        name='vpr',
        namespace=given['namespace'],
        ros_arguments=arguments,
        parameters=[overrides],
        output='screen',
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    default_file = PathJoinSubstitution([FindPackageShare(PACKAGE), 'config', 'vpr.yaml'])
    actions = [
        DeclareLaunchArgument(
            'params_file', default_value=default_file, description='A parameter file.'
        ),
        DeclareLaunchArgument('namespace', default_value='', description="The node's."),
        *(
            DeclareLaunchArgument(name, default_value='', description=description)
            for name, (_, description) in OVERRIDES.items()
        ),
        OpaqueFunction(function=start_node),
    ]
    # In a scope, or our defaults would become those of whatever is included after us.
    return LaunchDescription([GroupAction(actions)])
