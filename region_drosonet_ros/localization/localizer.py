"""The place recogniser that the node, the commands and users' programs all run."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path

from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.view import Glimpse, view_of
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.localization.sequence_filter import Estimate, SequenceFilter
from region_drosonet_ros.maps.map_file import load_map
from region_drosonet_ros.maps.route_graph import NEAR
from region_drosonet_ros.maps.route_map import Map
from region_drosonet_ros.matching.matcher import Evidence, Matcher

# After this long without a usable frame, the robot could be anywhere.
_LONGEST_GAP_SECONDS = 5.0
# Below this change of its glimpse a view is the same but for noise, and keeps its answer.
_SAME_VIEW = 0.03
# Where several places look the same, a camera a little to one side is steadily matched ahead or
# behind: an error, in places, that grows with how much its fit falls short of the taught view's.
_LEAST_BLUR, _ANOTHER_PASS = 0.3, 0.4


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
    label: str
    """Empty where the place has none."""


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
        self.map, self.single_frame, self.min_confidence = route_map, single_frame, min_confidence
        self.matcher = Matcher(route_map.model, len(route_map.site), threads)
        self.filter = SequenceFilter(route_map.graph)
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
        match = self._remembered(glimpse) or self._recognise(view, glimpse)
        return replace(
            match, accepted=match.confidence > 0 and match.confidence >= self.min_confidence
        )

    def _remembered(self, glimpse: Glimpse) -> Match | None:
        if glimpse.blank or not self._last or glimpse.change_from(self._last[0]) >= _SAME_VIEW:
            return None
        self._usable_stamp = self._stamp
        return self._last[1]

    def _recognise(self, view: Array, glimpse: Glimpse) -> Match:
        evidence = self.matcher.match(view, self.filter.expected_places())
        if glimpse.blank or not evidence.is_scene:
            place = self.map.site.places[int(evidence.votes.argmax())]
            return Match(
                place.number, 0.0, False, 0.0, 0.0, float(evidence.votes.max()), place.label
            )
        estimate = self.filter.update(evidence.log_ratios, evidence.codes)
        match = self._answer(evidence, estimate)
        self._last, self._usable_stamp = (glimpse, match), self._stamp
        return match

    def _answer(self, evidence: Evidence, estimate: Estimate) -> Match:
        index = int((evidence.ranking if self.single_frame else estimate.for_place.places).argmax())
        place = self.map.site.places[index]
        relative_fit = float(evidence.relative_fit[evidence.nearest_candidate(index)])
        blur = _LEAST_BLUR + place.lookalikes * min(abs(1 - relative_fit) / _ANOTHER_PASS, 1)
        near = min(float(estimate.for_confidence.places[self.map.graph.near(index)].sum()), 1.0)
        window, offsets = self.map.graph.along(index, NEAR)
        weights = estimate.for_place.places[window]
        return Match(
            place=place.number,
            confidence=near * math.erf((NEAR + 0.5) / (blur * math.sqrt(2))),
            accepted=False,
            offset=evidence.offset(index),
            spread=math.sqrt((weights * offsets**2).sum() / weights.sum() + blur**2),
            vote=float(evidence.votes[index]),
            label=place.label,
        )

    def _advance_clock(self, stamp: float | None) -> None:
        if stamp is None:
            stamp = max(self._stamp + defaults.FRAME_PERIOD, 0.0)
        went_back, gap = stamp < self._stamp, stamp - self._usable_stamp
        if self.single_frame or went_back or gap > _LONGEST_GAP_SECONDS:
            self.reset()
        self._stamp = stamp
