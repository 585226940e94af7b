"""Match each frame of a recording against a map, and print the matches as CSV.

examples:
  ros2 run region_drosonet_ros localize map.onnx second_pass_bag > matches.csv
  ros2 run region_drosonet_ros localize map.onnx photos/ --single-frame
"""

import argparse

from region_drosonet_ros.cli import options

_COLUMNS = (
    'frame',
    'stamp',
    'place',
    'confidence',
    'accepted',
    'offset',
    'label',
    'verified',
    'x',
    'y',
    'yaw',
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_localizer_options(parser)
    parser.add_argument(
        '--top', type=options.number(int, 1), default=0, metavar='N', help='add the N best places'
    )


def run(arguments: argparse.Namespace) -> None:
    from region_drosonet_ros.evaluation.replay import replay
    from region_drosonet_ros.recordings.opening import open_recording

    localizer = options.load_localizer(arguments)
    count = min(arguments.top, len(localizer.map.site))
    with open_recording(arguments.recording, arguments.topic, options.span(arguments)) as recording:
        recording.with_odometry = not arguments.no_odometry
        rows = (
            (
                frame.index,
                f'{frame.time:.6f}',
                match.place,
                f'{match.confidence:.6f}',
                str(match.accepted).lower(),
                f'{match.offset:.4f}',
                options.Text(match.label),
                str(match.verified).lower(),
                *_planar(match.pose),
                *localizer.top(count),
            )
            for frame, _, match, _ in replay(localizer, recording, options.warn)
        )
        options.print_csv([*_COLUMNS, *(f'top_{rank + 1}' for rank in range(count))], rows)
        options.warn_of_skipped(recording)


def _planar(pose: tuple[float, ...] | None) -> list[str]:
    from region_drosonet_ros.core.poses import yaw

    return [f'{value:.4f}' for value in (*pose[:2], yaw(pose))] if pose else [''] * 3
