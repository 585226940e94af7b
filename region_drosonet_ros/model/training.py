"""From chosen places to a map. Codes come from the same operators that the map will run."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.limits import MAX_MAP_BYTES
from region_drosonet_ros.model import adam, closed_form, dense_check, graph, units
from region_drosonet_ros.model.map_file import Map, encode_pictures
from region_drosonet_ros.model.network import Network
from region_drosonet_ros.model.places import PlaceTable
from region_drosonet_ros.model.regions import REGION_HEIGHT, REGION_WIDTH
from region_drosonet_ros.model.settings import Settings
from region_drosonet_ros.recordings.selection import Place, Route
from region_drosonet_ros.work import WORKERS, parallel_map, progress

_STATISTICS_VIEWS = 150
_BATCH = 32
_CROWDED_PLACES = 2000
# Shares of the image's width, height and size.
_JITTER = np.array([0.12, 0.04, 0.1])
_OTHER_BYTES_PER_PLACE = 10_000

_Fit = tuple[Array, Array | None]
"""A unit's weights, and the mean code that they expect to be taken off, if any."""


def train(chosen: list[tuple[Route, list[Place]]], settings: Settings) -> Map:
    views = [place.view for _, places in chosen for place in places]
    _check_fits(settings, len(views))
    # In a large map, more wrong places outvote the right one.
    crowding = max(len(views) / _CROWDED_PLACES, 1) ** 0.5
    settings = replace(settings, candidates=round(settings.candidates * crowding))
    encoder = _learn_encoder(views, settings)
    codes = _codes(views, encoder)
    fits = closed_form.fit_units(codes) if settings.closed_form else _fit_by_adam(codes, settings)
    classifiers = _quantize(fits, settings, len(views))
    blocks = _blocks(views, encoder) if settings.candidates else None
    network = graph.map_graph(encoder, classifiers, blocks)
    return Map(settings, PlaceTable.of(chosen), network, encode_pictures(views))


def estimate_seconds(settings: Settings, places: int) -> float:
    """Of the part of training that grows faster than the map."""
    if settings.closed_form:
        return 0.0
    return adam.core_seconds(places, settings.units, settings.hidden) / WORKERS


def _check_fits(settings: Settings, places: int) -> None:
    inputs = 0 if settings.edges else REGION_WIDTH * REGION_HEIGHT
    size = settings.units * settings.hidden * (places + inputs) + places * _OTHER_BYTES_PER_PLACE
    if size > MAX_MAP_BYTES:
        raise VprError(
            f'The map would take {size / 1e9:.1f} GB, over the limit of {MAX_MAP_BYTES / 1e9:g}. '
            'Use fewer places or units, or a smaller --hidden.'
        )


def _learn_encoder(views: list[Array], settings: Settings) -> graph.Encoder:
    projections = units.draw_projections(settings, np.random.default_rng(settings.seed))
    encoder = graph.Encoder(settings, projections)
    if not settings.edges and not settings.candidates:
        return encoder
    network = Network(graph.statistics_graph(encoder), settings)
    sample = views[:: -(-len(views) // _STATISTICS_VIEWS)]
    results = parallel_map(lambda view: network.run(view, ['activity', 'cells']), sample)
    activity, cells = zip(*results, strict=True)
    return replace(
        encoder,
        route_mean=np.mean(activity, axis=0) if settings.edges else None,
        basis=dense_check.learn_basis(np.concatenate(cells), settings.whitening),
    )


def _codes(views: list[Array], encoder: graph.Encoder) -> Iterable[Array]:
    """Batches of (places, views, units, hidden)."""
    settings = encoder.settings
    network = Network(graph.codes_graph(encoder), settings)

    def encode(start: int) -> Array:
        random = np.random.default_rng([settings.seed, start])
        return np.array(
            [
                [network.run(each, ['codes'])[0] for each in _jitter(view, settings, random)]
                for view in views[start : start + _BATCH]
            ]
        )

    starts = range(0, len(views), _BATCH)
    return progress(parallel_map(encode, starts), 'encoding', len(starts))


def _jitter(view: Array, settings: Settings, random: np.random.Generator) -> Iterator[Array]:
    """The view, then copies as if the camera had been a little elsewhere."""
    yield view
    count, (height, width) = settings.jittered_views, view.shape
    # One draw from each stretch of each range, so that few copies cover them evenly.
    stretches = random.permuted(np.tile(np.arange(count), (3, 1)), axis=1).T
    draws = 2 * (stretches + random.random((count, 3))) / max(count, 1) - 1
    for across, down, zoom in draws * _JITTER:
        motion = np.array(
            [[1 + zoom, 0, (across - zoom / 2) * width], [0, 1 + zoom, (down - zoom / 2) * height]]
        )
        yield cv2.warpAffine(
            view, motion, (width, height), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
        )


def _fit_by_adam(batches: Iterable[Array], settings: Settings) -> Iterable[_Fit]:
    codes = np.concatenate(list(batches))[:, 0]

    def fit(unit: int) -> _Fit:
        return adam.fit_unit(codes[:, unit], np.random.default_rng([settings.seed, unit, 1])), None

    return progress(parallel_map(fit, range(settings.units)), 'training', settings.units)


def _quantize(fits: Iterable[_Fit], settings: Settings, places: int) -> units.Classifiers:
    # Half precision, since these are the largest thing that training holds.
    weights = np.empty((settings.units, settings.hidden, places), np.float16)
    centres, largest = [], 1e-6
    for unit, (weight, (fit, centre)) in enumerate(
        zip(units.unit_weights(settings), fits, strict=True)
    ):
        weights[unit] = weight * fit
        largest = max(largest, float(weight * np.abs(fit).max()))
        centres.append(centre)
    scale = largest / 126.5
    integers = np.array(
        [np.rint(each.astype(np.float32) / scale).astype(np.int8) for each in weights]
    )
    return units.Classifiers(integers, scale, np.array(centres) if settings.closed_form else None)


def _blocks(views: list[Array], encoder: graph.Encoder) -> Array:
    network = Network(graph.blocks_graph(encoder), encoder.settings)
    blocks = parallel_map(lambda view: network.run(view, ['blocks'])[0], views)
    return np.array(list(progress(blocks, 'describing', len(views))))
