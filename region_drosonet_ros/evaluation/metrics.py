"""The paper's metrics. Recall counts correct best matches, so read AUC beside recall@1."""

from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array


class Curve(NamedTuple):
    """One point for each distinct score, from the highest down."""

    threshold: Array
    precision: Array
    recall: Array

    @property
    def auc(self) -> float:
        earlier = np.r_[self.precision[0], self.precision[:-1]]
        return float(np.sum(np.diff(self.recall, prepend=0) * (self.precision + earlier) / 2))

    @property
    def extended_precision(self) -> float:
        return float(self.precision[0] + self.recall[self.precision == 1].max(initial=0)) / 2

    def threshold_for(self, precision: float) -> float | None:
        """The lowest threshold that is this precise, if any is."""
        precise = self.threshold[self.precision >= precision]
        return float(precise[-1]) if len(precise) else None


def precision_recall(correct: Array, score: Array) -> Curve:
    order = np.argsort(-score, kind='stable')
    hits = np.cumsum(correct[order])
    last_of_equals = np.flatnonzero(np.r_[np.diff(score[order]) != 0, True])
    hits = hits[last_of_equals]
    return Curve(score[order][last_of_equals], hits / (last_of_equals + 1), hits / max(hits[-1], 1))


def calibration_error(correct: Array, confidence: Array, bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over equal-width bins."""
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, weights=confidence - correct)).sum() / len(correct))
