"""The files of a ROS 1 or ROS 2 bag as one stream of messages.

The storage files are read directly, since metadata.yaml is the first thing that a flat battery
loses. Only standard types are ever decoded, so a bag's own type definitions do not matter.
"""

import shlex
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from region_drosonet_ros.errors import VprError
from region_drosonet_ros.recordings.messages import deserialize_cdr, deserialize_ros1

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'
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
        self._ros1 = files[0].suffix.lower() in ('.bag', '.active')
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        self._readers: dict[Path, Any] = {}
        # Playing a compressed bag leaves unpacked twins beside its files.
        unique = {file.name.removesuffix('.zstd'): file for file in files}
        for index, (name, file) in enumerate(unique.items()):
            with _reading(file):
                staged = _stage(file, scratch / f'{index}{Path(name).suffix.lower()}')
                reader = rosbag1.Reader(staged) if self._ros1 else rosbag2.Reader(staged)
                self._readers[file] = cleanup.enter_context(reader)
        counts: Counter[tuple[str, str]] = Counter()
        for reader in self._readers.values():
            for connection in reader.connections:
                counts[absolute(connection.topic), connection.msgtype] += connection.msgcount
        self.topics = [Topic(*key, count) for key, count in sorted(counts.items()) if count]

    def records(self, topics: Collection[Topic]) -> Iterator[Record]:
        wanted = {(topic.name, topic.type) for topic in topics}
        for file, reader in self._readers.items():
            connections = [
                connection
                for connection in reader.connections
                if (absolute(connection.topic), connection.msgtype) in wanted
            ]
            if not connections:
                continue
            with _reading(file):
                for connection, logged, data in reader.messages(connections):
                    message = self._deserialize(data, connection.msgtype)
                    yield Record(absolute(connection.topic), logged / 1e9, message)

    def _deserialize(self, data: bytes, message_type: str) -> Any:
        if self._ros1:
            return deserialize_ros1(data, message_type)
        if data[:4] == _ZSTD_MAGIC:
            with suppress(zstd.ZstdError):
                data = zstd.decompress(data)
        return deserialize_cdr(data, message_type)


def _stage(file: Path, staged: Path) -> Path:
    """Unpack or link the file under a plain name: SQLite misreads `#`, `?` and `%` in paths."""
    journal = file.with_name(file.name + '-wal')
    if journal.exists() and journal.stat().st_size:
        raise VprError(
            f'{file} was not closed, and its last messages are in {journal.name}. Repair it with:\n'
            f'  sqlite3 {shlex.quote(str(file))} "PRAGMA wal_checkpoint(TRUNCATE)"'
        )
    if file.suffix == '.zstd':
        with zstd.open(file) as packed, staged.open('wb') as unpacked:
            shutil.copyfileobj(packed, unpacked)
    else:
        file.open('rb').close()  # So that a permission error names the user's file.
        staged.symlink_to(file.resolve())
    return staged


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    """Turn the many ways in which the readers fail into one message."""
    try:
        yield
    except VprError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise
        if isinstance(error, OSError) and file.suffix == '.zstd':
            raise VprError(
                f'Cannot unpack {file}: {error.strerror}. Set TMPDIR to a folder with more room.'
            ) from error
        if 'Profile is not ros2' in str(error):
            raise VprError(f'{file} is an MCAP file, but not a ROS 2 bag.') from error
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
