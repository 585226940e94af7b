"""Show what a map holds and how it was made.

examples:
  ros2 run region_drosonet_ros info map.onnx
  ros2 run region_drosonet_ros info map.onnx --places > places.csv
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from region_drosonet_ros import defaults
from region_drosonet_ros.cli import options

if TYPE_CHECKING:
    from region_drosonet_ros.model.map_file import Map
    from region_drosonet_ros.model.places import PlaceTable

_COLUMNS = ('place', 'route', 'source', 'topic', 'frame', 'stamp', 'frame_id', 'x', 'y', 'z', 'yaw')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'map',
        type=options.path,
        nargs='?',
        default=defaults.map_path(),
        metavar='MAP',
        help='default: %(default)s',
    )
    parser.add_argument('--places', action='store_true', help='list the places as CSV')


def run(arguments: argparse.Namespace) -> None:
    from region_drosonet_ros.model.map_file import load_map

    route_map = load_map(arguments.map)
    if arguments.places:
        options.print_csv(_COLUMNS, _place_rows(route_map.places))
    else:
        print(describe(route_map, arguments.map))


def describe(route_map: 'Map', path: Path) -> str:
    import numpy as np

    from region_drosonet_ros.model.map_file import FORMAT_VERSION

    settings, places = route_map.settings, route_map.places
    grids = ','.join(f'{rows}x{columns}' for rows, columns in settings.grids)
    lines = [
        f'Map      {path} ({path.stat().st_size / 1e6:.1f} MB, format version {FORMAT_VERSION})',
        f'Places   {len(places)}, each with a small picture',
        f'Preset   {settings.preset}, seed {settings.seed}',
        f'Network  {settings.units} units on {settings.regions} regions (grids {grids}), '
        f'hidden size {settings.hidden}, top {settings.top_k}',
    ]
    for index, route in enumerate(places.routes):
        members = np.flatnonzero(places.route == index)
        length = np.nansum(places.steps[members[:-1]])
        without_pose = int((~places.has_pose[members]).sum())
        lines += [
            f'Route {index}  {route.source}: places {members[0]} to {members[-1]}',
            f'  camera   {route.topic or "no topic"}, {route.width}x{route.height}',
            f'  frames   {route.frames}; skipped {route.undecodable} undecodable '
            f'and {route.blank} blank',
            f'  poses    from {route.pose_source}, in the frame {route.frame_id}'
            + (f'; missing for {without_pose} places' if without_pose else '')
            if route.pose_source
            else '  poses    none',
            f'  length   {length:.1f} m' if route.pose_source else '  length   unknown',
        ]
    return '\n'.join(lines)


def _place_rows(places: 'PlaceTable') -> Iterator[list[object]]:
    from region_drosonet_ros.recordings.poses import yaw

    for place, (pose, heading) in enumerate(zip(places.pose, yaw(places.pose), strict=True)):
        route, stamp, file = places.route_of(place), places.stamp[place], places.file[place]
        known = places.has_pose[place]
        yield [
            place,
            places.route[place],
            options.Text(f'{route.source}/{file}' if file else route.source),
            options.Text(route.topic or ''),
            places.frame[place],
            '' if stamp is None else f'{stamp:.6f}',
            options.Text(route.frame_id if known else ''),
            *(f'{value:.4f}' if known else '' for value in (*pose[:3], heading)),
        ]
