"""Running a recording against a map and judging each answer."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.poses import yaw
from region_drosonet_ros.evaluation.ground_truth import (
    VERIFIED_DEGREES,
    VERIFIED_METRES,
    GroundTruth,
    Truth,
)
from region_drosonet_ros.evaluation.metrics import Curve, precision_recall
from region_drosonet_ros.evaluation.replay import replay
from region_drosonet_ros.localization.localizer import Localizer
from region_drosonet_ros.localization.match import Match
from region_drosonet_ros.recordings.recording import Recording

_MISTAKES_KEPT = 6
_MISTAKES_APART = 5
RANKS = 1, 5, 10


@dataclass(frozen=True)
class Answer:
    frame: int
    time: float
    match: Match
    seconds: float
    top: list[int]
    truth: Truth | None

    def is_right(self, rank: int = 1) -> bool:
        """Whether one of the `rank` best places is within the tolerance."""
        return self.truth is not None and not set(self.top[:rank]).isdisjoint(
            self.truth.right.tolist()
        )

    @property
    def keeps_promise(self) -> bool:
        """A pose that is measured rightly does, however far the robot has turned from its place."""
        metres, degrees = self.pose_error or (math.inf, math.inf)
        if self.match.verified and metres <= VERIFIED_METRES and degrees <= VERIFIED_DEGREES:
            return True
        return self.truth is not None and self.match.place in self.truth.promised

    @property
    def true_place(self) -> int | None:
        return int(self.truth.right[0]) if self.truth and len(self.truth.right) else None

    @property
    def pose_error(self) -> tuple[float, float] | None:
        """Metres and degrees."""
        if not self.truth or self.truth.pose is None or not self.match.pose:
            return None
        turn = math.remainder(float(yaw(self.match.pose) - yaw(self.truth.pose)), math.tau)
        return math.dist(self.match.pose[:3], self.truth.pose[:3]), abs(math.degrees(turn))


@dataclass
class Evaluation:
    recording: str
    filtered: bool
    min_confidence: float
    ranks_by_vote: bool
    truth_note: str
    """Where the ground truth comes from, or why there is none."""
    pose_tolerance: float | None
    answers: list[Answer] = field(default_factory=list)
    mistakes: list[tuple[Answer, Array]] = field(default_factory=list)
    """The most confident wrong answers, with their views."""
    region_correct: list[Array] = field(default_factory=list)
    region_score: list[Array] = field(default_factory=list)

    @property
    def judged(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.truth]

    def is_off(self, answer: Answer) -> bool:
        """Whether it is verified, and its pose is further off than that promises."""
        error, most = answer.pose_error, self.pose_tolerance
        if not (answer.match.verified and error and most):
            return False
        return error[0] > most or error[1] > VERIFIED_DEGREES

    def outcome(self, answer: Answer) -> str:
        if not answer.match.accepted:
            return 'refused'
        if (answer.truth and not answer.keeps_promise) or self.is_off(answer):
            return 'wrong'
        return 'verified' if answer.match.verified else 'accepted'

    def curve(self, *, by_vote: bool = False) -> Curve:
        judged = self.judged
        scores = [each.match.vote if by_vote else each.match.confidence for each in judged]
        return precision_recall(np.array([each.is_right() for each in judged]), np.array(scores))

    def note_mistake(self, answer: Answer, view: Array) -> None:
        ranked = sorted([*self.mistakes, (answer, view)], key=lambda m: -m[0].match.confidence)
        self.mistakes = []
        for mistake in ranked:
            # One picture for each incident.
            if all(
                abs(mistake[0].frame - kept.frame) > _MISTAKES_APART for kept, _ in self.mistakes
            ):
                self.mistakes.append(mistake)
        del self.mistakes[_MISTAKES_KEPT:]


def evaluate(
    localizer: Localizer,
    recording: Recording,
    truth: GroundTruth | None,
    truth_note: str,
    warn: Callable[[str], None],
    *,
    detailed: bool = False,
) -> Evaluation:
    result = Evaluation(
        recording=recording.path.absolute().name,
        filtered=not localizer.single_frame,
        min_confidence=localizer.min_confidence,
        ranks_by_vote=localizer.single_frame and not localizer.matcher.has_dense_check,
        truth_note=truth_note,
        pose_tolerance=truth.pose_tolerance if truth else None,
    )
    for frame, view, match, seconds in replay(localizer, recording, warn):
        known = truth.of(frame.index) if truth else None
        top = localizer.top(RANKS[-1]) if known else []
        answer = Answer(frame.index, frame.time, match, seconds, top, known)
        result.answers.append(answer)
        if detailed and known:
            scores = localizer.matcher.region_scores(view)
            best = localizer.map.site.number[scores.argmax(axis=1)]
            result.region_correct.append(np.isin(best, known.right))
            result.region_score.append(scores.max(axis=1))
            if not answer.keeps_promise or result.is_off(answer):
                result.note_mistake(answer, view)
    return result
