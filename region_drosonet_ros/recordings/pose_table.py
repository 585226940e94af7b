"""Reading a file of poses: TUM, KITTI, or a table with named columns."""

import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import poses, rigid
from region_drosonet_ros.core.camera import FORWARD
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings.tables import readings

_POSITION, _QUATERNION, _DEGREES = ['x', 'y', 'z'], ['qx', 'qy', 'qz', 'qw'], ['lat', 'lon']
_DELIMITERS = ',;\t '
_MATRIX = [f'm{index}' for index in range(12)]
_UNNAMED = {8: ['time', *_POSITION, *_QUATERNION], 12: _MATRIX}
_NAMES = {
    r'(field\.header\.)?(time_?)?stamp|time|t|sec(ond)?s?': 'time',
    r'file(_?name)?|image|name': 'file',
    r'frame|index': 'frame',
    r'(?:t|p|p_rs_r|(?:.*\.)?pos(?:ition)?)?[._]?([xyz])': r'\1',
    r'(?:q|q_rs|quat|(?:.*\.)?orientation)[._]?([xyzw])': r'q\1',
    r'(?:yaw|theta)(?:_rad)?': 'yaw',
    r'(?:yaw|theta)_deg(?:rees)?': 'yaw_deg',
    r'(lat|lon)(?:g?itude|g)?': r'\1',
}
_UNREAD_ANGLES = re.compile(r'heading|angle|rot.*|orientation|[qr].?\d')


class PoseTable(NamedTuple):
    poses: Array
    """Without a quaternion if the file has no heading. In GPS files, x and y are degrees."""
    is_gps: bool
    times: Array | None
    frames: Array | None
    files: list[str] | None


def read_pose_table(path: Path) -> PoseTable:
    names, rows = _find_columns(path)
    if not rows:
        raise VprError(f'{path} has no rows under its header.')
    for line, row in rows:
        if len(row) < len(names) or any(row[len(names) :]):
            raise VprError(f'{path}, line {line}: {len(row)} cells, where {len(names)} belong.')

    def column(name: str) -> Array | None:
        if name not in names:
            return None
        at = names.index(name)
        return np.array([_number(row[at], f'{path}, line {line}: {name}') for line, row in rows])

    def columns(wanted: list[str]) -> Array:
        return np.column_stack(
            [np.zeros(len(rows)) if (c := column(n)) is None else c for n in wanted]
        )

    is_gps = 'x' not in names and names != _MATRIX
    if names == _MATRIX:
        found = np.array([rigid.to_pose(each) for each in columns(_MATRIX).reshape(-1, 3, 4)])
    else:
        found = columns([*_DEGREES, *[''] * 5] if is_gps else _POSITION + _QUATERNION)
    if not is_gps and 'qw' not in names and {'yaw', 'yaw_deg'} & set(names):
        yaw = np.radians(columns(['yaw_deg'])) + columns(['yaw'])
        if 'yaw' in names and _are_degrees(yaw):
            raise VprError(f'{path} seems to have its yaw in degrees. If so, name it yaw_deg.')
        found[:, 5:] = np.hstack([np.sin(yaw / 2), np.cos(yaw / 2)])
    files = [row[names.index('file')] for _, row in rows] if 'file' in names else None
    return PoseTable(
        found if is_gps else _upright(found), is_gps, column('time'), column('frame'), files
    )


def _find_columns(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The columns' names, and the rows of values with their line numbers."""
    unnamed = None
    for delimiter, reading in zip(_DELIMITERS, readings(path, _DELIMITERS), strict=True):
        rows = [(line, row) for line, row in enumerate(reading, 1) if any(row)]
        if delimiter == ';':  # As saved where the comma is the decimal sign.
            rows = [(n, [re.sub(r'^(-?\d+),(\d+)$', r'\1.\2', c) for c in row]) for n, row in rows]
        data = [(line, row) for line, row in rows if not row[0].startswith('#')]
        for line, row in rows:
            cells = row[row[0] == '#' :]
            names = [
                _standard_name(cell)
                for cell in cells[: len(cells) - (not cells[-1:] or not cells[-1])]
            ]
            if {'x', 'y'} <= set(names) or set(_DEGREES) <= set(names):
                _check_names(path, names)
                return names, [each for each in data if each[0] > line]
            if sum(bool(re.fullmatch(r'[-+.,\deE]+', cell)) for cell in row) > 2:
                break
        if data and (count := sum(map(bool, data[0][1]))) in _UNNAMED:
            unnamed = unnamed or (_UNNAMED[count], data)
    if unnamed:
        return unnamed
    raise VprError(
        f'{path} holds no poses that can be read. Give TUM (time x y z qx qy qz qw), KITTI '
        '(12 numbers a line), or a CSV with the columns x, y and yaw, or latitude and longitude.'
    )


def _standard_name(cell: str) -> str:
    name = re.sub(r'[\[(]\s*(deg.*|°)\s*[\])]', '_deg', cell.lower())
    name = re.sub(r'[\[(].*|[#%\s]', '', name)
    name = name if name.startswith(('yaw', 'theta')) else name.removesuffix('_deg')
    matches = ((re.fullmatch(pattern, name), standard) for pattern, standard in _NAMES.items())
    return next((match.expand(standard) for match, standard in matches if match), name)


def _check_names(path: Path, names: list[str]) -> None:
    for name in *_POSITION, *_QUATERNION, *_DEGREES, 'yaw':
        if names.count(name) > 1:
            raise VprError(f'{path} has the column {name} twice.')
    has_heading = {'yaw', 'yaw_deg'} & set(names) or set(_QUATERNION) <= set(names)
    unread = [name for name in names if name in _QUATERNION or _UNREAD_ANGLES.fullmatch(name)]
    if 'x' in names and unread and not has_heading:
        raise VprError(
            f'{path}: what {unread[0]} means is not clear. Give yaw (radians, to the left of x), '
            'yaw_deg, or all of qx, qy, qz and qw.'
        )


def _number(text: str, what: str) -> float:
    """An empty cell is a value that is not known."""
    try:
        return float(text) if text else math.nan
    except ValueError:
        raise VprError(f'{what} is {text!r}, not a number with a decimal point.') from None


def _are_degrees(yaw: Array) -> bool:
    """Radians may count on over many turns, but only in small steps."""
    known = yaw[~np.isnan(yaw)]
    steps = abs((np.diff(known) + math.pi) % math.tau - math.pi)
    return bool(
        abs(known).max(initial=0) > 1.01 * math.tau and np.quantile(np.r_[0, steps], 0.9) > 0.5
    )


def _upright(rows: Array) -> Array:
    """Cameras' poses have z ahead, and often y down in their world too. A robot's have z up."""
    is_known = np.isfinite(rows).all(axis=1) & rows[:, 3:].any(axis=1)
    if is_known.sum() < 2:
        return rows
    sample = rows[is_known][:: -(-is_known.sum() // 500)]
    turns = np.array([rigid.from_pose(row)[:3, :3] for row in sample])
    travel = abs(np.einsum('nij,ni->nj', turns[:-1], np.diff(sample[:, :3], axis=0))).sum(axis=0)
    extent = np.ptp(sample[:, :3], axis=0)
    is_y_down = turns[:, 1, 1].mean() > 0.8 and extent[2] > extent[1] and travel[2] > travel[1]
    world = FORWARD if is_y_down else np.eye(4)
    up = (world[:3, :3] @ turns)[:, 2].mean(axis=0)
    body = np.eye(4)
    if (axis := abs(up).argmax()) != 2:
        ahead, up = np.eye(3)[2], np.sign(up[axis]) * np.eye(3)[axis]
        body[:3, :3] = np.column_stack([ahead, np.cross(up, ahead), up])
    turned = poses.compose(rigid.to_pose(world)[None], rows)
    return poses.compose(turned, np.tile(rigid.to_pose(body), (len(rows), 1)))
