"""Options and output that several commands share."""

import argparse
import csv
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from region_drosonet_ros import defaults
from region_drosonet_ros.errors import VprError

if TYPE_CHECKING:
    from region_drosonet_ros.localization.localizer import Localizer
    from region_drosonet_ros.recordings.frame import Span
    from region_drosonet_ros.recordings.frame_poses import PoseOptions
    from region_drosonet_ros.recordings.recording import Recording
    from region_drosonet_ros.teaching.teacher import Reading

RECORDING_HELP = 'a bag, a folder of images or a video file'


def path(text: str) -> Path:
    return Path(text).expanduser()


def number(kind: type, lowest: float, highest: float = math.inf) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        value = kind(text)
        if not (lowest <= value <= highest and math.isfinite(value)):
            allowed = f'from {lowest} to {highest}' if highest < math.inf else f'{lowest} or more'
            raise argparse.ArgumentTypeError(f'must be {allowed}, not {text}')
        return value

    parse.__name__ = kind.__name__
    return parse


def add_topic(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--topic', metavar='T', help='the camera topic, if a bag has several')


def add_span(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('--start', type=number(float, 0), default=0, metavar='S', help='skip the first S seconds')
    add('--end', type=number(float, 0), default=math.inf, metavar='S', help='stop at S seconds')


def span(arguments: argparse.Namespace) -> 'Span':
    from region_drosonet_ros.recordings.frame import Span

    if arguments.end < arguments.start:
        raise VprError('--end lies before --start.')
    return Span(arguments.start, arguments.end)


def add_pose_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group('poses')
    add = group.add_mutually_exclusive_group().add_argument
    add('--poses', type=path, metavar='FILE', help='a TUM, KITTI or CSV file of poses')
    add(
        '--pose-source',
        default='auto',
        metavar='S',
        help='auto (TF, then odometry, then GPS; the default), none, or a topic',
    )
    add = group.add_argument
    add(
        '--map-frame',
        metavar='F',
        help=f'the global frame (in a bag, by default {defaults.MAP_FRAME})',
    )
    add('--base-frame', default=defaults.BASE_FRAME, metavar='F', help='default: %(default)s')


def pose_options(arguments: argparse.Namespace) -> 'PoseOptions':
    from region_drosonet_ros.recordings.frame_poses import PoseOptions

    return PoseOptions(
        arguments.pose_source, arguments.map_frame, arguments.base_frame, arguments.poses
    )


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    add_topic(parser)
    add_span(parser)
    parser.add_argument(
        '--fov',
        type=number(float, 5, 170),
        metavar='DEGREES',
        help='the horizontal field of view, in place of CameraInfo',
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        '--spacing',
        type=number(float, 0.001),
        metavar='M',
        help=f'metres between places, given poses (default: {defaults.SPACING})',
    )
    add('--every-frame', action='store_true', help='make every usable frame a place')
    add_pose_options(parser)


def reading(arguments: argparse.Namespace) -> 'Reading':
    from region_drosonet_ros.teaching.teacher import Reading

    return Reading(
        topic=arguments.topic,
        poses=pose_options(arguments),
        span=span(arguments),
        spacing=arguments.spacing,
        every_frame=arguments.every_frame,
        field_of_view=arguments.fov and math.radians(arguments.fov),
    )


def add_localizer_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('map', type=path, metavar='MAP', help='a map made by train')
    parser.add_argument('recording', type=path, metavar='RECORDING', help=RECORDING_HELP)
    add_topic(parser)
    add_span(parser)
    parser.add_argument('--single-frame', action='store_true', help='turn the sequence filter off')
    parser.add_argument('--no-odometry', action='store_true', help="ignore a bag's odometry")
    parser.add_argument(
        '--min-confidence',
        type=number(float, 0, 1),
        default=defaults.MIN_CONFIDENCE,
        metavar='P',
        help='accept matches from this confidence (default: %(default)s)',
    )


def load_localizer(arguments: argparse.Namespace) -> 'Localizer':
    from region_drosonet_ros.localization.localizer import Localizer

    return Localizer.load(
        arguments.map, single_frame=arguments.single_frame, min_confidence=arguments.min_confidence
    )


def warn(message: str) -> None:
    print(f'warning: {message}', file=sys.stderr)


def warn_of_skipped(recording: 'Recording') -> None:
    for note in recording.notes:
        warn(f'{recording.path.name}: {note}.')
    if recording.undecodable:
        warn(f'skipped {recording.undecodable} undecodable frames')


class Text(str):
    """A user's text in a CSV, which a spreadsheet must not take for a formula."""


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator='\n')
    for index, row in enumerate(rows):
        if index == 0:  # Not before, so that a bad recording leaves no output.
            writer.writerow(header)
        writer.writerow(_defuse(cell) if isinstance(cell, Text) else cell for cell in row)


def _defuse(text: str) -> str:
    text = text.replace('\r', ' ')
    return f"'{text}" if text.lstrip().startswith(('=', '+', '-', '@')) else text
