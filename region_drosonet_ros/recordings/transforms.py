"""Streams of poses from a bag, and the TF tree that is made of them."""

from array import array
from collections import defaultdict
from functools import reduce
from typing import Any

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import poses
from region_drosonet_ros.recordings.bag_files import Record
from region_drosonet_ros.recordings.messages import pose_row
from region_drosonet_ros.recordings.pixels import header_stamp

# A localizer's first correction may come a little after the first image.
_EARLY_SECONDS = 1.0


class Stream:
    """The poses of one frame in another."""

    def __init__(self, parent: str = '', child: str = '', *, static: bool = False) -> None:
        self.parent, self.child, self.static = parent, child, static
        self._values = array('d')

    def add(self, stamped: Any, logged: float, pose: tuple[float, ...]) -> None:
        self._values.extend((header_stamp(stamped), logged, *pose))

    @property
    def columns(self) -> tuple[Array, Array, Array]:
        """Header stamps, times of recording and poses."""
        rows = np.frombuffer(self._values).reshape(-1, 9)
        return rows[:, 0], rows[:, 1], rows[:, 2:]

    def held_at(self, times: Array) -> Array:
        """What had last been said. Blending would smear a jump into poses that never were."""
        _, logged, rows = self.columns
        if self.static:
            return np.repeat(rows[-1:], len(times), axis=0)
        held: Array = rows[(np.searchsorted(logged, times, 'right') - 1).clip(0)]
        held[times < logged[0] - _EARLY_SECONDS] = np.nan
        return held


class Tree:
    def __init__(self) -> None:
        self._links: dict[str, dict[tuple[bool, str], Stream]] = defaultdict(dict)

    def add(self, record: Record) -> None:
        static = 'static' in record.topic
        for stamped in record.message.transforms:
            parent, child = stamped.header.frame_id.strip('/'), stamped.child_frame_id.strip('/')
            links = self._links[child]
            if (static, parent) not in links:
                links[static, parent] = Stream(parent, child, static=static)
            pose = pose_row(stamped.transform.translation, stamped.transform.rotation)
            links[static, parent].add(stamped, record.logged, pose)

    @property
    def frames(self) -> list[str]:
        links = [link for each in self._links.values() for link in each.values()]
        return sorted({frame for link in links for frame in (link.parent, link.child)})

    def above(self, frame: str) -> dict[str, list[Stream]]:
        """The frame and its ancestors, nearest first, each with its links down to the frame."""
        chains: dict[str, list[Stream]] = {frame: []}
        for child in (queue := [frame]):
            # A moving link beats a static one that was left running beside it.
            for _, link in sorted(self._links.get(child, {}).items()):
                if link.parent not in chains:
                    chains[link.parent] = [link, *chains[child]]
                    queue.append(link.parent)
        return chains


def composed(chain: list[Stream]) -> tuple[Array, Array, Array]:
    """The columns of a chain of links, at the times of the one that carries the robot's motion."""

    def carries_motion(link: Stream) -> tuple[bool, bool, float]:
        extent = np.ptp(np.nan_to_num(link.columns[2][:, :3]), axis=0).sum()
        return not link.static, 'odom' not in link.child, extent

    moving = max(chain, key=carries_motion)
    stamps, logged, own = moving.columns
    links = [own if link is moving else link.held_at(logged) for link in chain]
    return stamps, logged, reduce(poses.compose, links)
