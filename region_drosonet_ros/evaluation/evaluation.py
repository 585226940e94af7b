"""Running a recording against a map and judging each answer."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.evaluation.ground_truth import GroundTruth
from region_drosonet_ros.evaluation.metrics import Curve, precision_recall
from region_drosonet_ros.evaluation.replay import replay
from region_drosonet_ros.localization.localizer import Localizer
from region_drosonet_ros.localization.match import Match
from region_drosonet_ros.recordings.recording import Recording

_MISTAKES_KEPT = 6
_MISTAKES_APART = 5


@dataclass(frozen=True)
class Answer:
    frame: int
    time: float
    match: Match
    seconds: float
    correct: bool | None
    """None without ground truth."""
    true_place: int | None
    """None also for a frame off the map."""


@dataclass
class Evaluation:
    recording: str
    filtered: bool
    min_confidence: float
    ranks_by_vote: bool
    truth_note: str
    """Where the ground truth comes from, or why there is none."""
    answers: list[Answer] = field(default_factory=list)
    mistakes: list[tuple[Answer, Array]] = field(default_factory=list)
    """The most confident wrong answers, with their views."""
    region_correct: list[Array] = field(default_factory=list)
    region_score: list[Array] = field(default_factory=list)

    @property
    def judged(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.correct is not None]

    def curve(self, *, by_vote: bool = False) -> Curve:
        judged = self.judged
        scores = [each.match.vote if by_vote else each.match.confidence for each in judged]
        return precision_recall(np.array([each.correct for each in judged]), np.array(scores))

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
    )
    for frame, view, match, seconds in replay(localizer, recording, warn):
        right = truth.right_places(frame.index) if truth else None
        answer = Answer(
            frame=frame.index,
            time=frame.time,
            match=match,
            seconds=seconds,
            correct=None if right is None else match.place in right,
            true_place=int(right[0]) if right is not None and len(right) else None,
        )
        result.answers.append(answer)
        if detailed and right is not None:
            scores = localizer.matcher.region_scores(view)
            result.region_correct.append(
                np.isin(localizer.map.site.number[scores.argmax(axis=1)], right)
            )
            result.region_score.append(scores.max(axis=1))
            if not answer.correct:
                result.note_mistake(answer, view)
    return result
