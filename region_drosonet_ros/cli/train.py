"""Make a map from one or more recordings of a route.

examples:
  ros2 run region_drosonet_ros train my_route_bag
  ros2 run region_drosonet_ros train day_bag night_bag -o site.onnx --spacing 1
  ros2 run region_drosonet_ros train photos/ --preset paper --grids 1x1 --units-per-region 82
"""

import argparse
import dataclasses
import shlex

from region_drosonet_ros import defaults
from region_drosonet_ros.cli import options
from region_drosonet_ros.cli.info import describe
from region_drosonet_ros.matching.settings import PRESETS, Grid, Settings

_NETWORK_OPTIONS = ('grids', 'units_per_region', 'hidden', 'top_k', 'seed')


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
    options.add_reading_options(parser)
    add = parser.add_argument_group("network (the defaults are the preset's)").add_argument
    add('--grids', type=_grids, nargs='+', metavar='RxC', help='rows x columns, such as 1x1,2x4')
    add('--units-per-region', type=options.number(int, 1, 256), metavar='Z')
    add('--hidden', type=options.number(int, 2, 4096), metavar='N', help='size of each code')
    add('--top-k', type=options.number(int, 1), metavar='K', help='places that a unit votes for')
    add('--seed', type=options.number(int, 0), metavar='N')


def run(arguments: argparse.Namespace) -> None:
    from region_drosonet_ros.maps.map_file import check_writable, save_map
    from region_drosonet_ros.teaching.teacher import train

    check_writable(arguments.output, replace=arguments.force, recordings=arguments.recordings)
    reading, settings = options.reading(arguments), _settings(arguments)
    route_map = train(arguments.recordings, reading, settings, options.warn)
    save_map(route_map, arguments.output, replace=arguments.force)
    print(describe(route_map, arguments.output))
    is_default = arguments.output == defaults.map_path()
    model = '' if is_default else ' ' + shlex.quote(f'model:={arguments.output.absolute()}')
    print(f'\nNext:\n  ros2 launch region_drosonet_ros vpr.launch.py{model}')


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
