"""The paper's training of a unit: softmax regression by full-batch Adam."""

import numpy as np

from region_drosonet_ros.arrays import Array

EPOCHS = 200
_RATE, _BETA1, _BETA2, _EPSILON = 1e-3, 0.9, 0.999, 1e-8
# Scores for this many images at a time stay in the cache, and bound the memory.
_ROWS = 256
_MULTIPLICATIONS_PER_CORE_SECOND = 3e10


def fit_unit(codes: Array, random: np.random.Generator) -> Array:
    """Weights of shape (hidden, places) from one binary code a place."""
    codes = codes.astype(np.float32)
    places, hidden = codes.shape
    weights: Array = (random.uniform(-1, 1, (hidden, places)) / hidden**0.5).astype(np.float32)
    momentum, variance = np.zeros_like(weights), np.zeros_like(weights)
    for epoch in range(1, EPOCHS + 1):
        gradient = _gradient(codes, weights)
        momentum *= _BETA1
        momentum += (1 - _BETA1) * gradient
        variance *= _BETA2
        variance += (1 - _BETA2) * np.square(gradient, out=gradient)
        correction = (1 - _BETA2**epoch) ** 0.5
        step = np.sqrt(variance, out=gradient)
        step += _EPSILON * correction
        np.divide(momentum, step, out=step)
        step *= _RATE * correction / (1 - _BETA1**epoch)
        weights -= step
    return weights


def core_seconds(places: int, units: int, hidden: int) -> float:
    """A rough estimate of the training time on a desktop core."""
    return 2 * EPOCHS * units * hidden * places**2 / _MULTIPLICATIONS_PER_CORE_SECOND


def _gradient(codes: Array, weights: Array) -> Array:
    """Of the mean cross-entropy."""
    places = len(codes)
    gradient: Array = np.multiply(codes.T, np.float32(-1 / places), order='C')
    ones = np.ones(places, np.float32)
    for start in range(0, places, _ROWS):
        rows = codes[start : start + _ROWS]
        scores = rows @ weights
        # The true place's score is near the largest, and needs no search.
        scores -= scores.diagonal(start)[:, None].copy()
        np.exp(scores, out=scores)
        # Dividing the codes, not the scores, normalises the softmax in fewer steps.
        gradient += (rows / (places * (scores @ ones))[:, None]).T @ scores
    return gradient
