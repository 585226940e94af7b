"""Publish a recording as a camera, to try the node without a robot.

examples:
  ros2 run region_drosonet_ros play second_pass_bag
  ros2 run region_drosonet_ros play photos/ --topic /camera/image_raw --rate 5
"""

import argparse
from contextlib import ExitStack

from region_drosonet_ros import defaults
from region_drosonet_ros.cli import options
from region_drosonet_ros.errors import NoSuchTopicError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('recording', type=options.path, metavar='RECORDING', help=options.RECORDING_HELP)
    add(
        '--topic',
        metavar='T',
        help="the topic to publish on, which also picks among a bag's cameras "
        f"(default: the bag's own, or {defaults.IMAGE_TOPIC})",
    )
    add(
        '--rate',
        type=options.number(float, 0.01),
        metavar='HZ',
        help=f'default: as recorded, or {1 / defaults.FRAME_PERIOD:g} for a folder',
    )
    options.add_span(parser)
    add('--best-effort', action='store_true', help='publish best-effort, not reliably')


def run(arguments: argparse.Namespace) -> None:
    from region_drosonet_ros.recordings.opening import open_recording
    from region_drosonet_ros.ros.player import play

    with ExitStack() as stack:
        try:
            recording = stack.enter_context(open_recording(arguments.recording, arguments.topic))
        except NoSuchTopicError:
            recording = stack.enter_context(open_recording(arguments.recording))
        recording.span = options.span(arguments)
        play(
            recording,
            arguments.topic or recording.topic or defaults.IMAGE_TOPIC,
            arguments.ros_arguments,
            rate=arguments.rate,
            best_effort=arguments.best_effort,
        )
        options.warn_of_skipped(recording)
