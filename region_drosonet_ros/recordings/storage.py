"""One file of a bag, in any of its three formats.

Messages come in the order of their times, unless the recorder's clock stepped back: sorting would
then shuffle two stretches of the route into each other.
"""

import sqlite3
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from mcap.reader import SeekingReader
from rosbags import rosbag1

STEP_BACK_SECONDS = 0.1
# A file with more steps back than this was written in no order at all.
_MOST_STEPS_BACK, _MOST_SHARE_BACK = 2, 0.05


class Channel(NamedTuple):
    topic: str
    type: str
    encoding: str


Messages = Iterator[tuple[Channel, int, bytes]]
"""With their times of recording, in nanoseconds."""


class Storage(Protocol):
    counts: Counter[Channel]

    def __init__(self, file: Path, cleanup: ExitStack) -> None: ...

    def messages(self, channels: Collection[Channel]) -> Messages: ...


class Mcap:
    def __init__(self, file: Path, cleanup: ExitStack) -> None:
        self._file, self._in_time_order = file, False
        stream = cleanup.enter_context(file.open('rb'))
        summary = SeekingReader(stream).get_summary()
        if summary and summary.statistics and summary.channels and summary.schemas:
            self.counts: Counter[Channel] = Counter()
            for number, count in summary.statistics.channel_message_counts.items():
                channel = summary.channels[number]
                self.counts[_channel(summary.schemas.get(channel.schema_id), channel)] += count
        else:
            self.counts = Counter(channel for channel, _, _ in self._read(None))
        if summary and summary.chunk_indexes:
            spans = defaultdict(list)
            for chunk in summary.chunk_indexes:
                for number in chunk.message_index_offsets:
                    spans[number].append((chunk.message_start_time, chunk.message_end_time))
            # Where topics were written one after another, their outer chunks hold two.
            inner = (np.array(each[1:-1]).reshape(-1, 2) for each in spans.values())
            self._in_time_order = not _clock_stepped_back(s[1:, 0] - s[:-1, 1] for s in inner)

    def messages(self, channels: Collection[Channel]) -> Messages:
        found = self._read({channel.topic for channel in channels})
        return (message for message in found if message[0] in channels)

    def _read(self, topics: set[str] | None) -> Messages:
        with self._file.open('rb') as stream:
            reader = SeekingReader(stream, validate_crcs=True)
            for schema, channel, message in reader.iter_messages(
                topics, log_time_order=self._in_time_order
            ):
                yield _channel(schema, channel), message.log_time, message.data


class Sqlite:
    def __init__(self, file: Path, cleanup: ExitStack) -> None:
        address = f'{file.resolve().as_uri()}?immutable=1'
        self._database = cleanup.enter_context(closing(sqlite3.connect(address, uri=True)))
        topics = self._database.execute('SELECT id, name, type, serialization_format FROM topics')
        self._channels = {number: Channel(*rest) for number, *rest in topics}
        times: dict[int, array[int]] = defaultdict(lambda: array('q'))
        for number, time in self._database.execute('SELECT topic_id, timestamp FROM messages'):
            times[number].append(time)
        self.counts: Counter[Channel] = Counter()
        for number, channel in self._channels.items():
            self.counts[channel] += len(times[number])
        self._order = 'id' if _clock_stepped_back(map(np.diff, times.values())) else 'timestamp'

    def messages(self, channels: Collection[Channel]) -> Messages:
        numbers = ','.join(str(n) for n, channel in self._channels.items() if channel in channels)
        rows = self._database.execute(
            'SELECT topic_id, timestamp, data FROM messages '
            f'WHERE topic_id IN ({numbers}) ORDER BY {self._order}'
        )
        return ((self._channels[number], time, data) for number, time, data in rows)


class Ros1:
    def __init__(self, file: Path, cleanup: ExitStack) -> None:
        self._reader = cleanup.enter_context(rosbag1.Reader(file))
        connections = self._reader.connections
        self._channels = {
            each.id: Channel(each.topic, each.msgtype, 'ros1') for each in connections
        }
        self.counts: Counter[Channel] = Counter()
        for each in connections:
            self.counts[self._channels[each.id]] += each.msgcount

    def messages(self, channels: Collection[Channel]) -> Messages:
        wanted = [each for each in self._reader.connections if self._channels[each.id] in channels]
        found = self._reader.messages(wanted)
        return ((self._channels[connection.id], time, data) for connection, time, data in found)


STORAGES: dict[str, type[Storage]] = {'.mcap': Mcap, '.db3': Sqlite, '.bag': Ros1, '.active': Ros1}


def _channel(schema: Any, channel: Any) -> Channel:
    return Channel(channel.topic, schema.name if schema else '', channel.message_encoding)


def _clock_stepped_back(steps_by_topic: Iterable[Any]) -> bool:
    """From the nanoseconds between each topic's messages, as they were written."""
    backs = [((steps < -1e9 * STEP_BACK_SECONDS).sum(), len(steps)) for steps in steps_by_topic]
    are_few = all(back <= max(_MOST_STEPS_BACK, _MOST_SHARE_BACK * steps) for back, steps in backs)
    return are_few and any(back for back, _ in backs)
