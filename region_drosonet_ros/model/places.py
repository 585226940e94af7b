"""What a map knows about its places, apart from how they look to the network."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.recordings import poses
from region_drosonet_ros.recordings.selection import Place, Route
from region_drosonet_ros.recordings.view import Glimpse

_ALIKE_CHANGE, _ALIKE_REACH = 0.1, 15


@dataclass(frozen=True)
class PlaceTable:
    """One entry a place in every field but `routes`."""

    routes: list[Route]
    route: Array
    frame: list[int]
    stamp: list[float | None]
    file: list[str]
    pose: Array
    alike: list[int]
    """How many places in a row, before and after, look the same as this one."""

    @classmethod
    def of(cls, chosen: list[tuple[Route, list[Place]]]) -> 'PlaceTable':
        places = [place for _, run in chosen for place in run]
        return cls(
            routes=[route for route, _ in chosen],
            route=np.repeat(np.arange(len(chosen)), [len(run) for _, run in chosen]),
            frame=[place.frame for place in places],
            stamp=[place.stamp for place in places],
            file=[place.file for place in places],
            pose=np.array([place.pose for place in places]),
            alike=[count for _, run in chosen for count in _count_alike(run)],
        )

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> 'PlaceTable':
        converted: dict[str, Any] = {
            'routes': [Route(**route) for route in data['routes']],
            'route': np.array(data['route']),
            'pose': np.array([row or poses.UNKNOWN for row in data['pose']], float),
        }
        return cls(**data | converted)

    def to_json(self) -> dict[str, Any]:
        pose = [None if np.isnan(row[0]) else row.round(6).tolist() for row in self.pose]
        return asdict(self) | {'route': self.route.tolist(), 'pose': pose}

    def __len__(self) -> int:
        return len(self.route)

    def route_of(self, place: int) -> Route:
        return self.routes[int(self.route[place])]

    def aspect_warning(self, width: int, height: int) -> str | None:
        if any(abs(width * r.height / (height * r.width) - 1) < 0.05 for r in self.routes):
            return None
        return (
            f'the images are {width}x{height}, another aspect ratio than the '
            f'{self.routes[0].width}x{self.routes[0].height} of the map. If the camera sees more '
            'or less than it did, fewer places will be recognised.'
        )

    @cached_property
    def has_pose(self) -> Array:
        return np.asarray(~np.isnan(self.pose[:, 0]))

    @cached_property
    def pose_frame(self) -> Array:
        """Equal for places whose poses can be compared: each odometry has a frame of its own."""
        names = [
            str(index) if route.frame_id in (None, poses.ROUTE_FRAME) else f'/{route.frame_id}'
            for index, route in enumerate(self.routes)
        ]
        return np.asarray(np.array([names.index(name) for name in names])[self.route])

    @cached_property
    def steps(self) -> Array:
        """Metres from each place to the next; NaN at joins and where a pose is missing."""
        lengths = poses.distance(self.pose[:-1], self.pose[1:])
        return np.where(np.diff(self.route) == 0, lengths, np.nan)

    @cached_property
    def spacing(self) -> float:
        known = self.steps[~np.isnan(self.steps)]
        return float(np.median(known)) if len(known) else 0.0


def _count_alike(run: list[Place]) -> list[int]:
    glimpses, counts = [Glimpse(place.view) for place in run], [0] * len(run)
    for first, glimpse in enumerate(glimpses):
        for second in range(first + 1, min(first + 1 + _ALIKE_REACH, len(run))):
            if glimpse.change_from(glimpses[second]) > _ALIKE_CHANGE:
                break
            counts[first] += 1
            counts[second] += 1
    return counts
