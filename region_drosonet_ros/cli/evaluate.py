"""Measure how well a map recognises a second recording.

examples:
  ros2 run region_drosonet_ros evaluate map.onnx second_pass_bag --report report/
  ros2 run region_drosonet_ros evaluate map.onnx photos/ --tolerance 2 --single-frame --json
  ros2 run region_drosonet_ros evaluate map.onnx drive.mp4 --ground-truth truth.csv
"""

import argparse
import importlib
import json

from region_drosonet_ros import defaults
from region_drosonet_ros.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_localizer_options(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        '--tolerance',
        type=options.number(int, 0),
        metavar='PLACES',
        help=f'how many places a match may be off, for recall (default: {defaults.TOLERANCE})',
    )
    add('--tolerance-m', type=options.number(float, 0), metavar='M', help='the same, in metres')
    add = parser.add_argument
    add('--ground-truth', type=options.path, metavar='CSV', help='with the columns frame,place')
    add('--json', action='store_true', help='print the figures as JSON')
    add('--report', type=options.path, metavar='DIR', help='write an HTML report and its plots')
    options.add_pose_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from region_drosonet_ros.evaluation.evaluation import evaluate
    from region_drosonet_ros.evaluation.ground_truth import NoGroundTruthError, find_ground_truth
    from region_drosonet_ros.evaluation.summary import figures, table, verdict
    from region_drosonet_ros.recordings.opening import open_recording

    localizer = options.load_localizer(arguments)
    if arguments.report:
        importlib.import_module('matplotlib')  # Missing? Say so before the work.
        arguments.report.mkdir(parents=True, exist_ok=True)
    with open_recording(arguments.recording, arguments.topic, options.span(arguments)) as recording:
        recording.with_odometry = not arguments.no_odometry
        try:
            truth = find_ground_truth(
                localizer.map,
                recording,
                options.pose_options(arguments),
                table=arguments.ground_truth,
                tolerance=arguments.tolerance,
                tolerance_m=arguments.tolerance_m,
            )
            note = truth.description
        except NoGroundTruthError as reason:
            truth, note = None, str(reason)
        result = evaluate(
            localizer, recording, truth, note, options.warn, detailed=bool(arguments.report)
        )
        options.warn_of_skipped(recording)
    if arguments.json:
        print(json.dumps(figures(result)))
    else:
        print(verdict(result), *(f'  {name:34}{value}' for name, value in table(result)), sep='\n')
    if arguments.report:
        from region_drosonet_ros.evaluation.report import write_report

        page = write_report(result, localizer.map, arguments.map.name, arguments.report)
        if not arguments.json:
            print(f'Report: {page}')
