"""Reading a ground-truth CSV."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings.tables import readings

_OFF_MAP = -1


def read_labels(path: Path, frame_count: int, places: Collection[int]) -> dict[int, list[int]]:
    """The columns `frame` and `place`. An empty place, or -1, is off the map.

    A frame with several true places has a row for each, or lists them with spaces between.
    """
    for rows in readings(path):
        for line, row in enumerate(rows, 1):
            names = [cell.lower().lstrip('# ') for cell in row]
            if 'frame' in names and 'place' in names:
                return _parse(path, names, rows, line, frame_count, places)
    raise VprError(f'{path} needs a header row with the columns `frame` and `place`.')


def _parse(
    path: Path,
    names: list[str],
    rows: list[list[str]],
    header_line: int,
    frame_count: int,
    places: Collection[int],
) -> dict[int, list[int]]:
    if names.count('frame') + names.count('place') > 2:
        raise VprError(f'{path} has the column `frame` or `place` twice.')
    labels: dict[int, list[int]] = {}
    numbers = range(_OFF_MAP, max(places) + 1)
    for line, row in enumerate(rows[header_line:], header_line + 1):
        if not any(row):
            continue
        cells, where = dict(zip(names, row, strict=False)), f'{path}, line {line}'
        if 'place' not in cells or any(row[len(names) :]):
            raise VprError(f'{where}: {len(row)} cells, but the header has {len(names)}.')
        frame = _whole_number(cells.get('frame', ''), range(frame_count), f'{where}: frame')
        words = re.split(r' +(?!0\d)', cells['place'] or '-1')
        listed = [_whole_number(word, numbers, f'{where}: place') for word in words]
        if gone := [place for place in listed if place != _OFF_MAP and place not in places]:
            raise VprError(f'{where}: the map no longer has place {gone[0]}.')
        if frame in labels:
            listed = (labels[frame] or [_OFF_MAP]) + listed
        if _OFF_MAP in listed and max(listed) != _OFF_MAP:
            raise VprError(f'{where}: frame {frame} is both on the map and off it.')
        labels[frame] = [place for place in listed if place != _OFF_MAP]
    if not labels:
        raise VprError(f'{path} has no rows under its header.')
    return labels


def _whole_number(text: str, allowed: range, what: str) -> int:
    # pandas writes 12.0 and NumPy 1.2e+01. But 1.000 may be one or a thousand.
    with suppress(ValueError):
        value = float(text)
        if value.is_integer() and int(value) in allowed and not re.fullmatch(r'\d+\.000', text):
            return int(value)
    raise VprError(f'{what} {text!r} is not a plain whole number from 0 to {allowed[-1]}.')
