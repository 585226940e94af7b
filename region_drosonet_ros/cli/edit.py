"""Add, remove and replace a map's routes, and label its places, without its recordings.

examples:
  ros2 run region_drosonet_ros edit site.onnx --add new_wing_bag -o bigger.onnx
  ros2 run region_drosonet_ros edit site.onnx --add aisle_5_bag --replace --force
  ros2 run region_drosonet_ros edit site.onnx --remove 1 --label dock=0-9 --force
"""

import argparse
import re

from region_drosonet_ros.cli import options
from region_drosonet_ros.cli.info import describe
from region_drosonet_ros.errors import VprError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('map', type=options.path, metavar='MAP', help='a map made by train')
    add('-o', '--output', type=options.path, metavar='OUT', help='the changed map')
    add('--force', action='store_true', help='replace OUT, or without -o MAP itself')

    def repeatable(option: str, kind: object, metavar: str, text: str) -> None:
        add(option, action='append', default=[], type=kind, metavar=metavar, help=text)  # type: ignore[arg-type]

    repeatable('--add', options.path, 'RECORDING', f'add a route: {options.RECORDING_HELP}')
    add('--replace', action='store_true', help='drop the old places that added routes pass')
    repeatable('--remove', options.number(int, 0), 'ROUTE', 'remove a route, by its number')
    repeatable('--label', _label, 'NAME=FIRST-LAST', 'name places; an empty name clears')
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from region_drosonet_ros.maps.map_file import check_writable, load_map, save_map
    from region_drosonet_ros.teaching.editing import Changes, Label, edit

    if not arguments.output and not arguments.force:
        raise VprError(f'Give -o OUT for a new map, or --force to change {arguments.map} itself.')
    if arguments.replace and not arguments.add:
        raise VprError('--replace needs a recording to replace with: give --add RECORDING.')
    old, output = load_map(arguments.map), arguments.output or arguments.map
    check_writable(output, replace=arguments.force, recordings=arguments.add)
    labels = [Label(*label) for label in arguments.label]
    changes = Changes(arguments.remove, arguments.add, arguments.replace, labels)
    new = edit(old, changes, options.reading(arguments), options.warn)
    save_map(new, output, replace=arguments.force)
    print(describe(new, output))
    kept = len(set(old.site.number) & set(new.site.number))
    print(f'\nAdded {len(new.site) - kept} places, and removed {len(old.site) - kept}.')


def _label(text: str) -> tuple[str, int, int]:
    parts = re.fullmatch(r'(.*)=\s*(\d+)(?:\s*-\s*(\d+))?\s*', text)
    if not parts or not parts[1].isprintable():
        raise argparse.ArgumentTypeError(f'{text!r} is not NAME=FIRST-LAST, such as dock=0-9')
    first, last = int(parts[2]), int(parts[3] or parts[2])
    if last < first:
        raise argparse.ArgumentTypeError(f'{text!r} ends before it starts')
    return parts[1].strip(), first, last
