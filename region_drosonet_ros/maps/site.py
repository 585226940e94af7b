"""A site: all that a map knows apart from its trained model, and the ways to change it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import earth, poses
from region_drosonet_ros.core.camera import Lens
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.maps.places import Place, Route

ASPECT_ADVICE = 'No pose will be verified, and fewer places may be recognised.'


@dataclass(frozen=True, eq=False)
class Site:
    """Users know a place by its number. Arrays hold it at its index in `places`."""

    routes: Mapping[int, Route] = field(default_factory=dict)
    places: Sequence[Place] = ()
    """In the order of their numbers."""
    next_route: int = 0
    next_place: int = 0
    next_origin: int = 0
    """Like the other two, it only grows, so that no name ever means two things."""

    def __len__(self) -> int:
        return len(self.places)

    def with_route(self, route: Route, places: Sequence[Place]) -> 'Site':
        new_origin = route.has_odometry_poses
        if new_origin:
            route = replace(route, frame_id=poses.odometry_frame(self.next_origin))
        numbered = (
            replace(place, number=number, route=self.next_route)
            for number, place in enumerate(places, self.next_place)
        )
        return Site(
            routes={**self.routes, self.next_route: route},
            places=[*self.places, *numbered],
            next_route=self.next_route + 1,
            next_place=self.next_place + len(places),
            next_origin=self.next_origin + new_origin,
        )

    def without_route(self, number: int) -> 'Site':
        if number not in self.routes:
            known = ', '.join(map(str, self.routes))
            raise VprError(f'The map has no route {number}. Its routes are: {known}.')
        return self.without_places({p.number for p in self.places if p.route == number})

    def without_places(self, numbers: Collection[int]) -> 'Site':
        places = [place for place in self.places if place.number not in numbers]
        routes = {place.route: self.routes[place.route] for place in places}
        return replace(self, routes=routes, places=places)

    def with_labels(self, labels: Mapping[int, str]) -> 'Site':
        """`labels` is by place number."""
        places = [replace(p, label=labels.get(p.number, p.label)) for p in self.places]
        return replace(self, places=places)

    def index_of(self, number: int) -> int:
        if number not in self._indices:
            raise VprError(f'The map has no place {number}. `info` lists its places.')
        return self._indices[number]

    def place(self, number: int) -> Place:
        return self.places[self.index_of(number)]

    def route_at(self, index: int) -> Route:
        return self.routes[self.places[index].route]

    def picture(self, number: int, width: int) -> Array:
        """The place's grey picture, in the proportions of its camera."""
        place = self.place(number)
        route = self.routes[place.route]
        height = int(np.clip(width * route.height / route.width, width // 8, 2 * width))
        return cv2.resize(place.view(), (width, height))

    def aspect_mismatch(self, width: int, height: int) -> str | None:
        if not self.routes or any(r.has_aspect_of(width, height) for r in self.routes.values()):
            return None
        route = next(iter(self.routes.values()))
        return (
            f'the images are {width}x{height}, another aspect ratio than the '
            f'{route.width}x{route.height} of the map'
        )

    @property
    def gps_origin(self) -> earth.Degrees | None:
        """All routes with poses from GPS share one frame."""
        return next((route.gps_origin for route in self.routes.values() if route.gps_origin), None)

    @cached_property
    def number(self) -> Array:
        return np.array([place.number for place in self.places], int)

    @cached_property
    def route(self) -> Array:
        return np.array([place.route for place in self.places], int)

    @cached_property
    def repeats(self) -> Array:
        return np.array([place.repeats for place in self.places], bool)

    @cached_property
    def lens(self) -> Lens:
        """Good enough to turn views with, even where it is a guess."""
        known = (route.survey.camera.lens for route in self.routes.values() if route.survey)
        first = next(iter(self.routes.values()))
        return next(known, None) or Lens.pinhole(first.width, first.height)

    @cached_property
    def pose(self) -> Array:
        return np.array([place.pose for place in self.places], float).reshape(-1, 7)

    @cached_property
    def has_pose(self) -> Array:
        return np.asarray(~np.isnan(self.pose[:, 0]))

    @cached_property
    def origin(self) -> Array:
        """Equal for places whose poses can be compared. Each odometry has its own."""
        first_in_frame: dict[str | None, int] = {}
        origins = {
            number: number
            if route.has_odometry_poses or not route.frame_id
            else first_in_frame.setdefault(route.frame_id, number)
            for number, route in self.routes.items()
        }
        return np.array([origins[place.route] for place in self.places], int)

    @cached_property
    def leads_on(self) -> Array:
        """For each place but the last: whether its recording went straight on to the next."""
        return np.asarray((np.diff(self.route) == 0) & (np.diff(self.number) == 1))

    @cached_property
    def steps(self) -> Array:
        """Metres from each place to the next; NaN at breaks and where a pose is missing."""
        return np.where(self.leads_on, poses.distance(self.pose[:-1], self.pose[1:]), np.nan)

    @cached_property
    def spacing(self) -> float:
        known = self.steps[~np.isnan(self.steps)]
        return float(np.median(known)) if len(known) else 0.0

    @cached_property
    def _indices(self) -> dict[int, int]:
        return {place.number: index for index, place in enumerate(self.places)}
