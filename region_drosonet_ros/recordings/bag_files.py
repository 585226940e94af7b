"""The files of a ROS 1 or ROS 2 bag as one stream of messages.

The storage files are read directly, since metadata.yaml is the first thing that a flat battery
loses. Only standard types are ever decoded, so a bag's own type definitions do not matter.
"""

import math
import shlex
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings.messages import DECODERS, standard_name
from region_drosonet_ros.recordings.storage import STEP_BACK_SECONDS, STORAGES, Channel, Storage

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'
_LEAST_STEP = 0.01
_REPAIRS = {
    '.mcap': 'mcap recover {0} -o repaired.mcap',
    '.db3': 'sqlite3 {0} .recover | sqlite3 repaired.db3',
    '.zstd': 'zstd -dc {0} > {1}',
    '.bag': 'rosbag reindex {0}',
    '.active': 'rosbag reindex {0}',
}


class Topic(NamedTuple):
    name: str
    type: str
    messages: int


class Record(NamedTuple):
    topic: str
    logged: float
    message: Any
    """None if the bytes do not fit the topic's type."""


def absolute(topic: str) -> str:
    return '/' + topic.strip('/')


class BagFiles:
    def __init__(self, path: Path, files: list[Path], cleanup: ExitStack) -> None:
        _check_none_missing(path)
        self.notes: list[str] = []
        self._parts: dict[Path, Storage] = {}
        # Playing a compressed bag leaves unpacked twins beside its files.
        unique = {file.name.removesuffix('.zstd'): file for file in files}
        for name, file in unique.items():
            if len(unique) > 1 and not file.stat().st_size:
                self.notes.append(f'{file.name} is empty, and was left out')
                continue
            with _reading(file):
                storage = STORAGES[Path(name).suffix.lower()]
                self._parts[file] = storage(_unpacked(file, cleanup), cleanup)
        counts: Counter[tuple[str, str]] = Counter()
        for part in self._parts.values():
            for channel, count in part.counts.items():
                counts[_name_and_type(channel)] += count if channel.encoding in DECODERS else 0
        self.topics = [Topic(*key, count) for key, count in sorted(counts.items()) if count]
        if not self.topics and any(part.counts.total() for part in self._parts.values()):
            raise VprError(f'{path} is an MCAP file, but not a ROS bag: it has no ROS messages.')

    def records(self, topics: Collection[Topic]) -> Iterator[Record]:
        """Where the recorder's clock stepped back, the times run on."""
        wanted = {(topic.name, topic.type) for topic in topics}
        latest: dict[str, float] = {}
        shift = 0.0
        for file, part in self._parts.items():
            channels = {
                channel: _name_and_type(channel)
                for channel in part.counts
                if _name_and_type(channel) in wanted and channel.encoding in DECODERS
            }
            with _reading(file):
                for channel, nanoseconds, data in part.messages(channels) if channels else ():
                    (name, kind), logged = channels[channel], nanoseconds / 1e9
                    if logged + shift < latest.get(name, -math.inf) - STEP_BACK_SECONDS:
                        shift = max(latest.values()) - logged + _LEAST_STEP
                    latest[name] = logged + shift
                    yield Record(name, latest[name], DECODERS[channel.encoding](_plain(data), kind))

    def first(self, topic: Topic) -> Any:
        """Its first message that decodes, if any."""
        return next((record.message for record in self.records([topic]) if record.message), None)


def _name_and_type(channel: Channel) -> tuple[str, str]:
    return absolute(channel.topic), standard_name(channel.type)


def _plain(data: bytes) -> bytes:
    with suppress(zstd.ZstdError):
        return zstd.decompress(data) if data[:4] == _ZSTD_MAGIC else data
    return data


def _unpacked(file: Path, cleanup: ExitStack) -> Path:
    journal = file.with_name(file.name + '-wal')
    if journal.exists() and journal.stat().st_size:
        raise VprError(
            f'{file} was not closed, and its last messages are in {journal.name}. Repair it with:\n'
            f'  sqlite3 {shlex.quote(str(file))} "PRAGMA wal_checkpoint(TRUNCATE)"'
        )
    if file.suffix != '.zstd':
        file.open('rb').close()  # So that a permission error is not taken for damage.
        return file
    plain = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / file.stem
    with zstd.open(file) as packed, plain.open('wb') as unpacked:
        shutil.copyfileobj(packed, unpacked)
    return plain


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    """Turn the many ways in which the readers fail into one message."""
    try:
        yield
    except (VprError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise
        if isinstance(error, OSError) and file.suffix == '.zstd':
            raise VprError(
                f'Cannot unpack {file}: {error.strerror}. Set TMPDIR to a folder with more room.'
            ) from error
        repair = _REPAIRS[file.suffix.lower()].format(*map(shlex.quote, (str(file), file.stem)))
        raise VprError(
            f'{file} is truncated or damaged. Repair it with:\n  {repair}\nand use the result.'
        ) from error


def _check_none_missing(path: Path) -> None:
    listed = []
    with suppress(OSError, YAMLError, LookupError, TypeError):
        metadata = YAML(typ='safe').load(path / 'metadata.yaml')
        listed = metadata['rosbag2_bagfile_information']['relative_file_paths']
    for entry in listed:
        name = Path(entry).name.removesuffix('.zstd')
        if not (path / name).exists() and not (path / f'{name}.zstd').exists():
            raise VprError(
                f'{path} lacks {name}, which its metadata.yaml lists. Copy it in, '
                'or remove metadata.yaml to use the files that are there.'
            )
