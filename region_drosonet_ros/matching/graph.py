"""Putting the ONNX graphs together: the map's, and the parts of it that training runs."""

from dataclasses import dataclass

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.matching import dense_check, shortlist, units
from region_drosonet_ros.matching.builder import FLOAT, INT8, INT32, INT64, UINT8, GraphBuilder
from region_drosonet_ros.matching.regions import REGION_HEIGHT, REGION_WIDTH
from region_drosonet_ros.matching.settings import Settings

# Without a dense check, candidates are only the places that the confidence looks at.
_PLAIN_CANDIDATES = 24
_CROWDED_PLACES = 2500


@dataclass(frozen=True)
class Encoder:
    """Everything that comes before the places' own weights."""

    settings: Settings
    projections: Array
    route_mean: Array | None = None
    basis: Array | None = None
    backdrop: Array | None = None
    """The dense check's cells that a monotonous route shows everywhere, which prove nothing."""


def statistics_graph(encoder: Encoder) -> bytes:
    """Gives what the route's mean and the dense check's basis are learnt from."""
    g, regions = _start(encoder.settings)
    activity = units.add_activity(g, regions, encoder.settings, encoder.projections)
    g.output('activity', activity, FLOAT)
    g.output('cells', dense_check.add_cells(g, regions, encoder.settings), FLOAT)
    return g.serialize()


def codes_graph(encoder: Encoder) -> bytes:
    g, regions = _start(encoder.settings)
    g.output('codes', _codes(g, regions, encoder), UINT8)
    return g.serialize()


def blocks_graph(encoder: Encoder) -> bytes:
    g, regions = _start(encoder.settings)
    g.output('blocks', dense_check.add_blocks(g, _patches(g, regions, encoder)), INT8)
    return g.serialize()


def map_graph(
    encoder: Encoder,
    classifiers: units.Classifiers,
    blocks: Array | None,
    empty_blocks: tuple[int, ...] = (),
    sketch: shortlist.Sketch | None = None,
) -> bytes:
    settings, places = encoder.settings, classifiers.weights.shape[2]
    g, regions = _start(settings)
    every_unit = np.ones((settings.units, 1), np.float32)
    weights = g.input('unit_weights', FLOAT, [settings.units, 1], default=every_unit)
    boost = g.input('boost', FLOAT, [places], default=np.zeros(places, np.float32))
    codes, listed, voted = _codes(g, regions, encoder), None, places
    if classifiers.centre is None:
        scores = units.add_probabilities(g, codes, classifiers)
    else:
        centred = units.add_centred(g, codes, classifiers.centre)
        if sketch:
            listed = shortlist.add_shortlist(g, centred, weights, boost, sketch)
            voted = shortlist.length(places)
        scores = units.add_scores(g, centred, classifiers.weights, listed)
    votes = units.add_vote(g, scores, weights, voted, settings.top_k)
    # In a large map, more wrong places outvote the right one.
    crowding = max(places / _CROWDED_PLACES, 1) ** 0.5
    count = min(round(settings.candidates * crowding) or _PLAIN_CANDIDATES, voted)
    boosted = g('Add', votes, g('Gather', boost, listed) if listed else boost)
    _, candidates = g.several(2, 'TopK', boosted, [count])
    if listed:
        votes = g('ScatterElements', np.zeros(places, np.float32), listed, votes)
        candidates = g('Gather', listed, candidates)
    g.output('scores', scores, INT32 if settings.closed_form else FLOAT, [settings.units, voted])
    g.output('codes', codes, UINT8, [settings.units, settings.hidden])
    g.output('votes', votes, FLOAT, [places])
    g.output('candidates', candidates, INT64, [count])
    if listed:
        g.output('shortlist', listed, INT64, [voted])
    if blocks is not None:
        patches = _patches(g, regions, encoder)
        fit = dense_check.add_check(g, patches, candidates, count, blocks, settings)
        g.output('block_fit', fit, FLOAT, [2 * dense_check.REACH + 1, dense_check.BLOCKS, count])
        g.output(
            'own_fit',
            g('Gather', dense_check.own_fit(blocks, empty_blocks), candidates),
            FLOAT,
            [count],
        )
    return g.serialize()


def _start(settings: Settings) -> tuple[GraphBuilder, str]:
    g = GraphBuilder()
    return g, g.input('regions', UINT8, [settings.regions, REGION_HEIGHT, REGION_WIDTH])


def _codes(g: GraphBuilder, regions: str, encoder: Encoder) -> str:
    activity = units.add_activity(g, regions, encoder.settings, encoder.projections)
    return units.add_codes(g, activity, encoder.settings, encoder.route_mean)


def _patches(g: GraphBuilder, regions: str, encoder: Encoder) -> str:
    assert encoder.basis is not None
    cells = dense_check.add_cells(g, regions, encoder.settings)
    if encoder.backdrop is not None:
        cells = g('Sub', cells, encoder.backdrop)
    return dense_check.add_patches(g, cells, encoder.basis)
