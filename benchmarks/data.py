"""The benchmark pairs as views, and maps trained on them."""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.poses import UNKNOWN
from region_drosonet_ros.core.view import view_of
from region_drosonet_ros.maps.places import Place, Route, compress, with_variety_and_repeats
from region_drosonet_ros.maps.route_map import Map
from region_drosonet_ros.maps.site import Site
from region_drosonet_ros.matching.settings import PRESETS
from region_drosonet_ros.recordings.opening import open_recording
from region_drosonet_ros.teaching import teacher
from tools import rendered_route

_FOLDERS = {
    'GP side': ('gardens_point/day_left', 'gardens_point/day_right', 2),
    'GP night': ('gardens_point/day_right', 'gardens_point/night_right', 2),
    'GP both': ('gardens_point/day_left', 'gardens_point/night_right', 2),
    'Corridor': ('corridor/ref', 'corridor/query', 2),
    'Nordland': ('nordland/summer', 'nordland/winter', 1),
}
_SIZES = {'gardens_point': (16, 9), 'nordland': (16, 9)}


class Pair(NamedTuple):
    """Query i shows place i, within the tolerance."""

    name: str
    data_set: str
    reference: list[Array]
    query: list[Array]
    tolerance: int
    size: tuple[int, int] = (4, 3)
    """The proportions of its images."""

    def swapped(self) -> 'Pair':
        return self._replace(reference=self.query, query=self.reference)


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument('data', type=Path, help='the folder of the public data sets')
    return parser


def public_pairs(data: Path) -> list[Pair]:
    return [
        Pair(
            name,
            first.split('/')[0],
            views_in(data / first),
            views_in(data / second),
            tolerance,
            _SIZES.get(first.split('/')[0], (4, 3)),
        )
        for name, (first, second, tolerance) in _FOLDERS.items()
    ]


def rendered_pair(seed: int = 11) -> Pair:
    route, noon = rendered_route.Route(100, seed), rendered_route.Pass()
    dusk = rendered_route.Pass(sideways=0.7, heading=-0.15, dusk=True)
    reference = [view_of(route.image(0.5 * place, noon)) for place in range(200)]
    query = [view_of(route.image(0.5 * place + 0.2, dusk)) for place in range(200)]
    return Pair('Rendered', 'rendered', reference, query, 2)


def foreign_views(pair: Pair, pairs: list[Pair]) -> list[Array]:
    """A run of 50 frames from each of the other data sets."""
    others = {other.data_set: other for other in pairs if other.data_set != pair.data_set}
    return [view for other in others.values() for view in other.query[30:80]]


def map_of(
    views: list[Array], preset: str = 'robust', size: tuple[int, int] = (4, 3), **changes: Any
) -> Map:
    route = Route('benchmark', None, *size, len(views), 0, 0, None, None)
    places = [Place(frame, None, '', UNKNOWN, compress(view)) for frame, view in enumerate(views)]
    return teacher.map_of(
        Site().with_route(route, with_variety_and_repeats(places)),
        replace(PRESETS[preset], **changes),
        print,
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, a row as soon as it is measured."""
    print(f'\n| {" | ".join(header)} |\n|{"---|" * len(header)}')
    for row in rows:
        cells = (f'{cell:.3f}' if isinstance(cell, float) else str(cell) for cell in row)
        print(f'| {" | ".join(cells)} |', flush=True)


@cache
def views_in(folder: Path) -> list[Array]:
    with open_recording(folder) as recording:
        return [decoded.view for _, decoded in recording.decoded()]
