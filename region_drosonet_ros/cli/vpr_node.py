"""Run the node: camera images in, ~/match out.

examples:
  ros2 launch region_drosonet_ros vpr.launch.py model:=site.onnx
  ros2 run region_drosonet_ros vpr_node --ros-args -p image_topic:=/front/image_raw
"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = '%(prog)s [-h] [--ros-args ...]'


def run(arguments: argparse.Namespace) -> None:
    from region_drosonet_ros.ros.node import run_node

    run_node(arguments.ros_arguments)
