"""The map on disk: an ONNX model whose metadata holds everything else. See docs/map-format.md."""

import base64
import json
import os
import re
import secrets
import zlib
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.limits import MAX_MAP_BYTES
from region_drosonet_ros.model.places import PlaceTable
from region_drosonet_ros.model.settings import Settings

FORMAT_VERSION = 1
_PREFIX = 'region_drosonet.'
_PICTURE_SIZE, _PICTURE_QUALITY = (128, 64), 60
_VERSION = re.compile(rb'region_drosonet\.format_version\x12.(\d{1,9})', re.DOTALL)
_SEAL = re.compile(rb'(\d{10}) (\d{10}) (\d{10}) (\d{10}) (\d{10}) ([0-9a-f]{8})\Z')
_SEAL_LENGTH = 5 * 11 + 8
_TAIL_LENGTH = 256
_PRODUCER = b'\x12\x13region_drosonet_ros'


@dataclass(frozen=True)
class Map:
    settings: Settings
    places: PlaceTable
    graph: bytes = field(repr=False)
    pictures: bytes = field(repr=False)
    """A line of base64 for each place's JPEG."""

    def picture(self, place: int, width: int) -> Array:
        """The place's grey picture, in the proportions of its camera."""
        jpeg = np.frombuffer(base64.b64decode(self._picture_lines[place]), np.uint8)
        stored = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
        route = self.places.route_of(place)
        height = int(np.clip(width * route.height / route.width, width // 8, 2 * width))
        return cv2.resize(stored, (width, height))

    @cached_property
    def _picture_lines(self) -> list[bytes]:
        return self.pictures.split()


def encode_pictures(views: list[Array]) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, _PICTURE_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    jpegs = (cv2.imencode('.jpg', cv2.resize(view, _PICTURE_SIZE), options)[1] for view in views)
    return b'\n'.join(base64.b64encode(jpeg.tobytes()) for jpeg in jpegs)


def check_writable(path: Path, *, replace: bool) -> None:
    if path.is_dir():
        raise VprError(f'{path} is a folder. Give the name of the map, such as {path}/map.onnx.')
    if path.exists() and not replace:
        raise VprError(f'{path} exists. Add --force to replace it, or choose another with -o.')
    if path.exists() and not path.is_file():
        raise VprError(f'{path} is not a regular file. Choose another with -o.')
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        probe = _temporary_name(path)
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise VprError(f'Cannot write {path}: {error.strerror}.') from error


def save_map(route_map: Map, path: Path, *, replace: bool = False) -> None:
    """Either the whole new map is under `path` afterwards, or what was there before."""
    check_writable(path, replace=replace)
    temporary = _temporary_name(path)
    try:
        with temporary.open('xb') as file:
            file.writelines(_serialize(route_map))
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path.resolve())
    except OSError as error:
        raise VprError(f'Cannot write {path}: {error.strerror}.') from error
    finally:
        temporary.unlink(missing_ok=True)


def load_map(path: Path) -> Map:
    data = _read_checked(path)
    seal = _SEAL.search(data[-_SEAL_LENGTH:])
    if not seal or zlib.crc32(memoryview(data)[:-8]) != int(seal[6], 16):
        raise VprError(f'{path} is damaged: its checksum is wrong. Copy or train it again.')
    graph_end, pictures_start, pictures_end, json_start, json_end = map(int, seal.groups()[:5])
    graph = data[:graph_end]
    # ONNX keeps the name of an external weights file under this key.
    if b'location' in graph:
        raise VprError(f'{path} refers to other files, which no map does.')
    try:
        description = json.loads(data[json_start:json_end])
        settings = Settings.from_json(description['settings'])
        places = PlaceTable.from_json(description['places'])
    except (ValueError, LookupError, TypeError) as error:
        raise VprError(f'{path} is damaged: its description cannot be read.') from error
    return Map(settings, places, graph, data[pictures_start:pictures_end])


def _read_checked(path: Path) -> bytes:
    """The file's bytes, if its ends are those of a map that this release reads."""
    if not path.is_file():
        raise VprError(
            f'There is no map at {path}. Make one with:\n'
            f'  ros2 run region_drosonet_ros train MY_BAG -o {path}'
        )
    size = path.stat().st_size
    if size > MAX_MAP_BYTES:
        raise VprError(f'{path} is not a map: it is over the limit of 2 GB.')
    with path.open('rb') as file:
        head = file.read(_TAIL_LENGTH)
        file.seek(max(size - _TAIL_LENGTH, 0))
        version = _VERSION.search(file.read())
        if not version and _PRODUCER in head:
            raise VprError(f'{path} is truncated or damaged. Copy or train it again.')
        if not version:
            raise VprError(f'{path} is not a map made by `train`.')
        if int(version[1]) > FORMAT_VERSION:
            raise VprError(
                f'{path} has the newer map format {int(version[1])}; this release reads format '
                f'{FORMAT_VERSION}. Upgrade region_drosonet_ros.'
            )
    return path.read_bytes()


def _serialize(route_map: Map) -> list[bytes]:
    from onnx import ModelProto, StringStringEntryProto

    chunks = [route_map.graph]

    def append(key: str, value: bytes) -> tuple[int, int]:
        """Protocol buffers merge when joined, and an entry ends with its value."""
        entry = StringStringEntryProto(key=_PREFIX + key, value=value.decode())
        chunks.append(ModelProto(metadata_props=[entry]).SerializeToString())
        end = sum(map(len, chunks))
        return end - len(value), end

    description = {'settings': asdict(route_map.settings), 'places': route_map.places.to_json()}
    offsets = [
        len(route_map.graph),
        *append('pictures', route_map.pictures),
        *append('description', json.dumps(description, separators=(',', ':')).encode()),
    ]
    append('format_version', b'%d' % FORMAT_VERSION)
    append('seal', b''.join(b'%010d ' % offset for offset in offsets) + b'0' * 8)
    chunks[-1] = chunks[-1][:-8]
    checksum = 0
    for chunk in chunks:
        checksum = zlib.crc32(chunk, checksum)
    return [*chunks, b'%08x' % checksum]


def _temporary_name(path: Path) -> Path:
    return path.resolve().with_name(f'.map-{secrets.token_hex(4)}.partial')
