"""The DrosoNets as graph operators: project by H, threshold, multiply by W, vote."""

from dataclasses import dataclass

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.matching.builder import FLOAT, UINT8, GraphBuilder, Operand
from region_drosonet_ros.matching.edges import ORIENTATIONS, lift_shadows, oriented_edges
from region_drosonet_ros.matching.regions import REGION_HEIGHT, REGION_WIDTH
from region_drosonet_ros.matching.settings import Settings

_PIXELS = REGION_WIDTH * REGION_HEIGHT
_PIXEL_DENSITY, _EDGE_DENSITY = 0.1, 0.05
_DERIVATIVE = np.outer([1, 1], [-1, 1]) / 2
# In a halved region. Wide cells let the scene slide sideways without changing the code.
_CELL_WIDTH, _CELLS = 8, (8, 4)
_FEATURES = ORIENTATIONS * _CELLS[0] * _CELLS[1]
_FEATURE_STEP = np.array(1 / 48, np.float32)
_SIGNED_UNIT_WEIGHT = 0.5
# Keeps centred codes under 128: see builder.rows_times.
CODE_ONE = 63


@dataclass(frozen=True)
class Classifiers:
    weights: Array
    """int8, of shape (units, hidden, places)."""
    scale: float
    """What a weight of 1 stands for."""
    centre: Array | None
    """The mean code, if the weights expect it to be taken off: (units, hidden)."""


def draw_projections(settings: Settings, random: np.random.Generator) -> Array:
    """Binary matrices H: for edges one for each of a region's units, for pixels one a region."""
    if settings.edges:
        count, inputs, columns = settings.units_per_region, _FEATURES, settings.hidden
    else:
        count, inputs = settings.regions, _PIXELS
        columns = settings.units_per_region * settings.hidden
    ones = round(inputs * (_EDGE_DENSITY if settings.edges else _PIXEL_DENSITY))
    projections = np.zeros((count, columns, inputs), np.int8)
    for column in projections.reshape(-1, inputs):
        column[random.choice(inputs, ones, replace=False)] = 1
    return projections.swapaxes(1, 2)


def unit_weights(settings: Settings) -> Array:
    """How much each unit counts in the vote. A region's units are consecutive."""
    signed = settings.signed_units & (np.arange(settings.units_per_region) % 2 == 1)
    return np.tile(np.where(signed, _SIGNED_UNIT_WEIGHT, 1.0), settings.regions)


def add_activity(g: GraphBuilder, regions: str, settings: Settings, projections: Array) -> str:
    """Each unit's input times its H: (units, hidden)."""
    if settings.edges:
        features = _edge_features(g, regions, settings)
        products = [
            g('MatMulInteger', features[unit % len(features)], projection)
            for unit, projection in enumerate(projections)
        ]
        activity = g('Concat', *products, axis=1)
    else:
        activity = g.rows_times(g('Flatten', regions), projections)
    return g('Reshape', g('Cast', activity, to=FLOAT), [settings.units, settings.hidden])


def add_codes(g: GraphBuilder, activity: str, settings: Settings, route_mean: Array | None) -> str:
    """1 for the upper half of each unit's activity: above its median, or for edges its mean."""
    if route_mean is None:
        upper, _ = g.several(2, 'TopK', activity, [settings.hidden // 2 + 1], sorted=0)
        threshold = g('ReduceMin', upper, axes=[1])
    else:
        activity = g('Sub', activity, route_mean)
        threshold = g('ReduceMean', activity, axes=[1])
    return g('Cast', g('Greater', activity, threshold), to=UINT8)


def add_probabilities(g: GraphBuilder, codes: str, classifiers: Classifiers) -> str:
    """For weights trained by Adam, each unit's softmax over the places: (units, places)."""
    logits = g('Cast', g.rows_times(codes, classifiers.weights), to=FLOAT)
    return g('Softmax', g('Mul', logits, classifiers.scale))


def add_centred(g: GraphBuilder, codes: str, centre: Array) -> str:
    """Whole numbers about CODE_ONE. That is cheaper than adding a bias to the many scores."""
    low = np.rint(CODE_ONE * (1 - centre))
    return g('Add', g('Mul', g('Cast', codes, to=FLOAT), float(CODE_ONE)), low)


def add_scores(g: GraphBuilder, centred: str, weights: Array, places: str | None) -> str:
    """Each unit's int32 score, in no particular unit, for these places or for all."""
    codes = g('Cast', centred, to=UINT8)
    if places is None:
        return g.rows_times(codes, weights, zero=CODE_ONE)
    # With a row for each place, the few that are wanted are quick to fetch.
    rows = g('Gather', np.ascontiguousarray(weights.reshape(-1, weights.shape[2]).T), places)
    chosen = g('Reshape', g('Transpose', rows), [*weights.shape[:2], -1])
    zero = np.array(CODE_ONE, np.uint8)
    return g('Squeeze', g('MatMulInteger', g('Unsqueeze', codes, [1]), chosen, zero), [1])


def add_vote(g: GraphBuilder, scores: str, weights: Operand, places: int, top_k: int) -> str:
    """For each place, the sum of the scores that are among their unit's `top_k` highest."""
    best, which = g.several(2, 'TopK', scores, [min(top_k, places)], sorted=0)
    empty = np.zeros(places, np.float32)
    flat = [
        g('Reshape', value, [-1]) for value in (which, g('Mul', g('Cast', best, to=FLOAT), weights))
    ]
    return g('ScatterElements', empty, *flat, reduction='add')


def _edge_features(g: GraphBuilder, regions: str, settings: Settings) -> list[str]:
    images = lift_shadows(g, regions, halve=True)
    edges = oriented_edges(g, images, _DERIVATIVE, cell_width=_CELL_WIDTH, cells=_CELLS)
    kinds = [edges.unsigned]
    if settings.signed_units:
        kinds.append(g('Concat', edges.signed, edges.signed, axis=1))
    # Unsigned values lie in 0 to 4, and signed ones within 2 of 0.
    zero_points = (np.array(0, np.uint8), np.array(128, np.uint8))
    return [
        g('QuantizeLinear', g('Flatten', kind), _FEATURE_STEP, zero_point)
        for kind, zero_point in zip(kinds, zero_points, strict=False)
    ]
