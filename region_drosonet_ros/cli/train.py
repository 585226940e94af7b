"""Make a map from one or more recordings of a route.

examples:
  ros2 run region_drosonet_ros train my_route_bag
  ros2 run region_drosonet_ros train day_bag night_bag -o site.onnx --spacing 1
  ros2 run region_drosonet_ros train photos/ --preset paper --grids 1x1 --units-per-region 82
"""

import argparse
import dataclasses
import importlib
import shlex
import statistics
from typing import TYPE_CHECKING

from region_drosonet_ros import defaults
from region_drosonet_ros.cli import options
from region_drosonet_ros.cli.info import describe
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.limits import MAX_PLACES
from region_drosonet_ros.model.settings import PRESETS, Grid, Settings

if TYPE_CHECKING:
    from region_drosonet_ros.recordings.selection import Place, Route

_NETWORK_OPTIONS = ('grids', 'units_per_region', 'hidden', 'top_k', 'seed')
_LONG_SECONDS = 300
_MOST_ALIKE = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        'recordings', nargs='+', type=options.path, metavar='RECORDING', help=options.RECORDING_HELP
    )
    add(
        '-o',
        '--output',
        type=options.path,
        default=defaults.map_path(),
        metavar='MAP',
        help='default: %(default)s',
    )
    add('--force', action='store_true', help='replace MAP if it exists')
    add('--preset', choices=PRESETS, default='robust', help='default: %(default)s')
    options.add_topic(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        '--spacing',
        type=options.number(float, 0.001),
        metavar='M',
        help=f'metres between places, in a bag with poses (default: {defaults.SPACING})',
    )
    add('--every-frame', action='store_true', help='make every usable frame a place')
    options.add_pose_options(parser)
    add = parser.add_argument_group("network (the defaults are the preset's)").add_argument
    add('--grids', type=_grids, nargs='+', metavar='RxC', help='rows x columns, such as 1x1,2x4')
    add('--units-per-region', type=options.number(int, 1, 256), metavar='Z')
    add('--hidden', type=options.number(int, 2, 4096), metavar='N', help='size of each code')
    add('--top-k', type=options.number(int, 1), metavar='K', help='places that a unit votes for')
    add('--seed', type=options.number(int, 0), metavar='N')


def run(arguments: argparse.Namespace) -> None:
    from region_drosonet_ros.model.map_file import check_writable, save_map

    importlib.import_module('onnx')  # Missing? Say so before the recording is read.
    from region_drosonet_ros.model.training import estimate_seconds, train

    check_writable(arguments.output, replace=arguments.force)
    settings = _settings(arguments)
    chosen = _choose_places(arguments)
    seconds = estimate_seconds(settings, sum(len(places) for _, places in chosen))
    if seconds > _LONG_SECONDS:
        options.warn(
            f'this will take very long, roughly {seconds / 60:.0f} minutes: the time of the paper '
            'preset grows with the square of the places. Use fewer, or --preset robust.'
        )
    route_map = train(chosen, settings)
    save_map(route_map, arguments.output, replace=arguments.force)
    print(describe(route_map, arguments.output))
    if len(route_map.places) == 1:
        options.warn('the map has one place. If the robot did move, try --pose-source none.')
    if statistics.median(route_map.places.alike) > _MOST_ALIKE:
        options.warn(
            'the places lie so close that many in a row look the same, so a second pass will '
            'seldom be accepted. Use fewer images, a larger --spacing or no --every-frame.'
        )
    is_default = arguments.output == defaults.map_path()
    model = '' if is_default else ' ' + shlex.quote(f'model:={arguments.output.absolute()}')
    print(f'\nNext:\n  ros2 launch region_drosonet_ros vpr.launch.py{model}')


def _choose_places(arguments: argparse.Namespace) -> 'list[tuple[Route, list[Place]]]':
    from region_drosonet_ros.recordings.opening import open_recording
    from region_drosonet_ros.recordings.selection import choose_places

    for path in arguments.recordings:
        if not path.exists():
            raise VprError(f'{path} does not exist.')
    chosen, room = [], MAX_PLACES
    for path in arguments.recordings:
        with open_recording(path, arguments.topic) as recording:
            route, places = choose_places(
                recording,
                options.pose_options(arguments),
                spacing=arguments.spacing,
                every_frame=arguments.every_frame,
                room=room,
            )
        chosen.append((route, places))
        room -= len(places)
    return chosen


def _settings(arguments: argparse.Namespace) -> Settings:
    given = {name: getattr(arguments, name) for name in _NETWORK_OPTIONS}
    given['grids'] = sum(given['grids'] or [], ()) or None
    changes = {name: value for name, value in given.items() if value is not None}
    return dataclasses.replace(PRESETS[arguments.preset], **changes)


def _grids(text: str) -> tuple[Grid, ...]:
    grids = []
    for grid in text.lower().split(','):
        rows, _, columns = grid.strip().partition('x')
        if not all(side.isdecimal() and 1 <= int(side) <= 8 for side in (rows, columns)):
            raise argparse.ArgumentTypeError(f'{grid!r} is not a grid from 1x1 to 8x8')
        grids.append((int(rows), int(columns)))
    return tuple(grids)
