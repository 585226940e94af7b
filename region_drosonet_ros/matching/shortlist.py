"""The places of a large map that are worth a vote.

The plain sum of the units' scores is one linear map of their codes. Cut to a low rank, it is two
small products, whose cost hardly grows with the map.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.matching.builder import FLOAT, GraphBuilder
from region_drosonet_ros.matching.units import CODE_ONE

FROM_PLACES = 400
_RANK, _LENGTH, _USUAL_MAP = 192, 60, 1000
_CHUNK = 2048


@dataclass(frozen=True)
class Sketch:
    """int8 factors of all the units' weights."""

    reduce: Array
    """(units x hidden, rank)"""
    expand: Array
    """(rank, places)"""


def length(places: int) -> int:
    return int(_LENGTH * max(places / _USUAL_MAP, 1) ** 0.42)


def learn_sketch(weights: Array, seed: int) -> Sketch:
    """By a randomized SVD, a few places at a time. `weights` is (units, hidden, places)."""
    flat = weights.reshape(-1, weights.shape[2])
    rank = min(round(_RANK * max(flat.shape[1] / _USUAL_MAP, 1) ** 0.2), *flat.shape)
    chunks = [flat[:, start : start + _CHUNK] for start in range(0, flat.shape[1], _CHUNK)]
    basis = np.random.default_rng(seed).standard_normal((len(flat), rank), np.float32)
    for _ in range(2):
        floats = (chunk.astype(np.float32) for chunk in chunks)
        basis = reduce(np.add, (each @ (each.T @ basis) for each in floats))
        lengths, axes = np.linalg.eigh((basis.T @ basis).astype(float))
        basis = basis @ (axes / np.sqrt(lengths.clip(1e-12 * lengths[-1]) + 1e-30)).astype(
            np.float32
        )
    expand = np.hstack([basis.T @ chunk.astype(np.float32) for chunk in chunks])
    # Mixed at random, all components are of one size, so that eight bits serve them all.
    mix = np.linalg.qr(np.random.default_rng(seed).standard_normal((rank, rank), np.float32))[0]
    return Sketch(_eight_bits(basis @ mix), _eight_bits(mix.T @ expand))


def add_shortlist(g: GraphBuilder, centred: str, weights: str, boost: str, sketch: Sketch) -> str:
    """From the units' centred codes and how much each unit counts."""
    step, zero = np.float32(1), np.array(CODE_ONE, np.uint8)
    counted = g('Mul', g('Sub', centred, float(CODE_ONE)), g('Min', weights, 1.0))
    codes = g('QuantizeLinear', g('Reshape', counted, [1, -1]), np.array(step), zero)
    reduced = g('Cast', g('MatMulInteger', codes, sketch.reduce, zero), to=FLOAT)
    largest = g('Add', g('ReduceMax', g('Abs', reduced), keepdims=0), 1.0)
    small = g('QuantizeLinear', reduced, g('Div', largest, float(CODE_ONE)), zero)
    sums = g('Reshape', g('Cast', g('MatMulInteger', small, sketch.expand, zero), to=FLOAT), [-1])
    return g.several(2, 'TopK', g('Add', sums, boost), [length(sketch.expand.shape[1])], sorted=0)[
        1
    ]


def _eight_bits(values: Array) -> Array:
    return np.asarray(np.rint(values * (127 / (abs(values).max() + 1e-30))), np.int8)
