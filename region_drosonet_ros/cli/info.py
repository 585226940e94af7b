"""Show what a map holds and how it was made.

examples:
  ros2 run region_drosonet_ros info map.onnx
  ros2 run region_drosonet_ros info map.onnx --places > places.csv
"""

import argparse
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from region_drosonet_ros import defaults
from region_drosonet_ros.cli import options

if TYPE_CHECKING:
    from region_drosonet_ros.maps.route_map import Map
    from region_drosonet_ros.maps.site import Site

_COLUMNS = (
    'place',
    'route',
    'source',
    'topic',
    'frame',
    'stamp',
    'frame_id',
    'x',
    'y',
    'z',
    'yaw',
    'label',
    'latitude',
    'longitude',
)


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
    from region_drosonet_ros.maps.map_file import load_map

    route_map = load_map(arguments.map)
    if arguments.places:
        options.print_csv(_COLUMNS, _place_rows(route_map.site))
    else:
        print(describe(route_map, arguments.map))


def describe(route_map: 'Map', path: Path) -> str:
    settings, site = route_map.model.settings, route_map.site
    grids = ','.join(f'{rows}x{columns}' for rows, columns in settings.grids)
    lines = [
        f'Map      {path} ({path.stat().st_size / 1e6:.1f} MB, format version {route_map.version})',
        f'Places   {len(site)}, each with a small picture',
        f'Preset   {settings.preset}, seed {settings.seed}',
        f'Network  {settings.units} units on {settings.regions} regions (grids {grids}), '
        f'hidden size {settings.hidden}, top {settings.top_k}',
    ]
    for number in site.routes:
        lines += _describe_route(site, number)
    for label in dict.fromkeys(place.label for place in site.places if place.label):
        numbers = (place.number for place in site.places if place.label == label)
        lines.append(f'Label    {label}: places {_ranges(numbers)}')
    return '\n'.join(lines)


def _describe_route(site: 'Site', number: int) -> list[str]:
    import numpy as np

    route, members = site.routes[number], np.flatnonzero(site.route == number)
    lines = [
        f'Route {number}  {route.source}: places {_ranges(site.number[members])}',
        f'  camera   {route.topic or "no topic"}, {route.width}x{route.height}',
        f'  frames   {route.frames}; skipped {route.undecodable} undecodable '
        f'and {route.blank} blank',
    ]
    if not route.pose_source:
        return [*lines, '  poses    none', '  length   unknown', _describe_landmarks(site, number)]
    without_pose = int((~site.has_pose[members]).sum())
    return [
        *lines,
        f'  poses    from {route.pose_source}, in the frame {route.frame_id}'
        + (
            ', east and north of {:.8f}, {:.8f}'.format(*route.gps_origin)
            if route.gps_origin
            else ''
        )
        + (f'; missing for {without_pose} places' if without_pose else ''),
        f'  length   {np.nansum(site.steps[members[:-1]]):.1f} m',
        _describe_landmarks(site, number),
    ]


def _describe_landmarks(site: 'Site', number: int) -> str:
    route, counts = (
        site.routes[number],
        [len(p.landmarks) for p in site.places if p.route == number],
    )
    if not route.survey:
        return f'  landmarks none, so no verified poses: {route.why_no_landmarks}'
    survey, lacking = route.survey, route.why_no_landmarks
    return (
        f'  landmarks at {len(counts) - counts.count(0)} of {len(counts)} places'
        + (f'; {lacking}' if lacking and 0 in counts else '')
        + f'\n           {math.degrees(survey.camera.lens.field_of_view):.0f} degrees wide; '
        f'{survey.source}'
        f'\n           images and poses agree to {survey.position_noise:.3f} m and '
        f'{math.degrees(survey.heading_noise):.2f} degrees'
    )


def _ranges(numbers: Iterable[int]) -> str:
    runs = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    members = ([number for _, number in run] for _, run in runs)
    return ', '.join(f'{run[0]} to {run[-1]}' for run in members)


def _place_rows(site: 'Site') -> Iterator[list[object]]:
    from region_drosonet_ros.core.poses import yaw

    for place, known, heading in zip(site.places, site.has_pose, yaw(site.pose), strict=True):
        route = site.routes[place.route]
        yield [
            place.number,
            place.route,
            options.Text(f'{route.source}/{place.file}' if place.file else route.source),
            options.Text(route.topic or ''),
            place.frame,
            '' if place.stamp is None else f'{place.stamp:.6f}',
            options.Text(route.frame_id if known else ''),
            *(f'{value:.4f}' if known else '' for value in (*place.pose[:3], heading)),
            options.Text(place.label),
            *('' if math.isnan(value) else f'{value:.8f}' for value in place.degrees),
        ]
