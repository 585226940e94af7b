"""The map on disk: checksummed, written atomically, and handed to its format's reader."""

import os
import secrets
import shutil
import zlib
from collections.abc import Iterable
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from region_drosonet_ros.errors import VprError
from region_drosonet_ros.limits import MAX_MAP_BYTES
from region_drosonet_ros.maps import format_1, format_2
from region_drosonet_ros.maps.route_map import FORMAT_VERSION, Map
from region_drosonet_ros.matching.builder import PRODUCER

_READERS = {1: format_1.read, 2: format_2.read}
_PREFIX = 'region_drosonet.'
_CHECKSUM_DIGITS = 8
_HEAD_BYTES = 64


def check_writable(path: Path, *, replace: bool, recordings: Iterable[Path] = ()) -> None:
    for recording in recordings:
        # Any file of a bag names the whole of it.
        whole = recording.parent if (recording.parent / 'metadata.yaml').exists() else recording
        if path.resolve().is_relative_to(whole.resolve()):
            raise VprError(
                f'{path} would be written into the recording {whole}. Choose another with -o.'
            )
    if path.is_dir():
        raise VprError(f'{path} is a folder. Give the name of the map, such as {path}/map.onnx.')
    if path.exists() and not replace:
        raise VprError(f'{path} exists. Add --force to replace it, or choose another with -o.')
    if path.exists() and not (
        path.is_file() and (_starts_as_a_map(path) or not path.stat().st_size)
    ):
        raise VprError(
            f'{path} is not a map, and --force replaces only maps. Choose another with -o.'
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        probe = _temporary_name(path)
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise VprError(f'Cannot write {path}: {error.strerror}.') from error


def save_map(route_map: Map, path: Path, *, replace: bool = False) -> None:
    """Either the whole new map is under `path` afterwards, or what was there before."""
    assert route_map.model.graph, "A loaded Localizer's map has given its graph away."
    check_writable(path, replace=replace)
    temporary = _temporary_name(path)
    try:
        with temporary.open('xb') as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.writelines(_serialize(route_map))
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path.resolve())
    except OSError as error:
        raise VprError(f'Cannot write {path}: {error.strerror}.') from error
    finally:
        temporary.unlink(missing_ok=True)


def load_map(path: Path) -> Map:
    model, intact = _parse(path)
    metadata = {str(entry.key).removeprefix(_PREFIX): entry.value for entry in model.metadata_props}
    version = str(metadata.get('format_version'))
    if version.isdecimal() and int(version) > FORMAT_VERSION:
        raise VprError(
            f'{path} has the newer map format {version}; this release reads formats up to '
            f'{FORMAT_VERSION}. Upgrade region_drosonet_ros.'
        )
    if not intact:
        raise VprError(f'{path} is truncated or damaged. Copy or train it again.')
    # ONNX keeps the name of an external weights file under this key.
    if b'location' in model.graph.SerializeToString():
        raise VprError(f'{path} refers to other files, which no map does.')
    try:
        return _READERS[int(version)](model, metadata)
    except (ValueError, LookupError, TypeError) as error:
        raise VprError(f'{path} is damaged: its description cannot be read.') from error


def _starts_as_a_map(path: Path) -> bool:
    with path.open('rb') as file:
        return PRODUCER.encode() in file.read(_HEAD_BYTES)


def _parse(path: Path) -> tuple[onnx.ModelProto, bool]:
    """The model, and whether its checksum is right."""
    if not path.is_file():
        raise VprError(
            f'There is no map at {path}. Make one with:\n'
            f'  ros2 run region_drosonet_ros train MY_BAG -o {path}'
        )
    if path.stat().st_size > MAX_MAP_BYTES:
        raise VprError(f'{path} is not a map: it is over the limit of 2 GB.')
    if not _starts_as_a_map(path):
        raise VprError(f'{path} is not a map made by `train`.')
    data = path.read_bytes()
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        return onnx.ModelProto(), False
    return model, data.endswith(_checksum([memoryview(data)[:-_CHECKSUM_DIGITS]]))


def _serialize(route_map: Map) -> list[bytes]:
    """Protocol buffers merge when joined, and an entry ends with its value."""
    data, metadata = format_2.write(route_map)
    metadata |= {'format_version': str(FORMAT_VERSION), 'checksum': '0' * _CHECKSUM_DIGITS}
    ending = onnx.ModelProto()
    onnx.helper.set_model_props(ending, {_PREFIX + key: text for key, text in metadata.items()})
    unsealed = ending.SerializeToString()[:-_CHECKSUM_DIGITS]
    chunks = [route_map.model.graph, data.SerializeToString(), unsealed]
    return [*chunks, _checksum(chunks)]


def _checksum(chunks: list[bytes] | list[memoryview]) -> bytes:
    checksum = 0
    for chunk in chunks:
        checksum = zlib.crc32(chunk, checksum)
    return b'%08x' % checksum


def _temporary_name(path: Path) -> Path:
    return path.resolve().with_name(f'.map-{secrets.token_hex(4)}.partial')
