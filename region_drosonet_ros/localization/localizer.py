"""The place recogniser that the node, the commands and users' programs all run."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.localization.alignment import blur_at, offset_at
from region_drosonet_ros.localization.evidence import CALIBRATIONS, is_covered, log_ratios
from region_drosonet_ros.localization.neighbours import NEAR, Neighbours
from region_drosonet_ros.localization.sequence_filter import SequenceFilter
from region_drosonet_ros.model.map_file import Map, load_map
from region_drosonet_ros.model.network import Network, Observation
from region_drosonet_ros.recordings.view import Glimpse, view_of

# After this long without a usable frame, the robot could be anywhere.
_LONGEST_GAP_SECONDS = 5.0
# Below this change of its glimpse a view is the same but for noise, and keeps its answer.
_SAME_VIEW = 0.03
_FAVOUR = 1e9


@dataclass(frozen=True)
class Match:
    place: int
    """The best place, accepted or not."""
    confidence: float
    """The probability that the true place is within 5 places of it."""
    accepted: bool
    offset: float
    """A share of the image's width; positive when the scene lies further right than in the map."""
    spread: float
    """The deviation of the belief around `place`, in places."""
    vote: float
    """The units' vote for `place`."""


class Localizer:
    """Not thread-safe: give each camera its own."""

    def __init__(
        self,
        route_map: Map,
        *,
        single_frame: bool = False,
        min_confidence: float = defaults.MIN_CONFIDENCE,
        threads: int = 1,
    ) -> None:
        if not 0 <= min_confidence <= 1:
            raise VprError(f'min_confidence must be from 0 to 1, not {min_confidence}.')
        # OpenCV has one pool a process, and waking it costs more than it saves on images so small.
        cv2.setNumThreads(threads)
        self.map, self.single_frame, self.min_confidence = route_map, single_frame, min_confidence
        self.network = Network(route_map.graph, route_map.settings, threads)
        self.calibration = CALIBRATIONS[route_map.settings.preset]
        self.filter = SequenceFilter(route_map.places.route)
        self._neighbours = Neighbours(route_map.places)
        self._last: tuple[Glimpse, Match] | None = None
        self._stamp = self._usable_stamp = -math.inf

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        single_frame: bool = False,
        min_confidence: float = defaults.MIN_CONFIDENCE,
        threads: int = 1,
    ) -> 'Localizer':
        route_map = load_map(Path(path).expanduser())
        return cls(
            route_map, single_frame=single_frame, min_confidence=min_confidence, threads=threads
        )

    def reset(self) -> None:
        """Forget the earlier frames."""
        self.filter.reset()
        self._last = None

    def localize(self, image: Array, stamp: float | None = None) -> Match:
        """Match a uint8 grey or BGR image, taken at `stamp` seconds."""
        view = view_of(image)
        glimpse = Glimpse(view)
        self._advance_clock(stamp)
        if glimpse.blank or self._last is None or glimpse.change_from(self._last[0]) >= _SAME_VIEW:
            observation = self._observe(view)
            if glimpse.blank or is_covered(observation):
                votes = observation.votes
                return Match(int(votes.argmax()), 0.0, False, 0.0, 0.0, float(votes.max()))
            self._last = glimpse, self._match(observation)
        self._usable_stamp = self._stamp
        _, match = self._last
        return replace(match, accepted=bool(match.confidence >= self.min_confidence))

    def _observe(self, view: Array) -> Observation:
        favour = np.zeros(len(self.map.places), np.float32)
        if self.map.settings.candidates:
            favour[self.filter.expected_places()] = _FAVOUR
        return self.network.observe(view, favour)

    def _match(self, observation: Observation) -> Match:
        ratios = log_ratios(observation, self.calibration)
        locator, sceptic = self.filter.update(ratios, observation.codes)
        by_vote = self.single_frame and observation.similarity is None
        place = int((observation.votes if by_vote else locator.places).argmax())
        confidence = min(float(sceptic.places[self._neighbours.near(place)].sum()), 1.0)
        blur = blur_at(observation, place, self.map.places.alike[place])
        confidence *= math.erf((NEAR + 0.5) / (blur * math.sqrt(2)))
        window = self._neighbours.along_route(place)
        weights = locator.places[window]
        return Match(
            place=place,
            confidence=confidence,
            accepted=False,
            offset=offset_at(observation, place),
            spread=math.sqrt((weights * (window - place) ** 2).sum() / weights.sum() + blur**2),
            vote=float(observation.votes[place]),
        )

    def _advance_clock(self, stamp: float | None) -> None:
        if stamp is None:
            stamp = max(self._stamp + defaults.FRAME_PERIOD, 0.0)
        went_back, gap = stamp < self._stamp, stamp - self._usable_stamp
        if self.single_frame or went_back or gap > _LONGEST_GAP_SECONDS:
            self.reset()
        self._stamp = stamp
