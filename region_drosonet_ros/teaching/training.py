"""From chosen places to a model. Codes come from the same operators that the map will run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.errors import VprError
from region_drosonet_ros.limits import MAX_MAP_BYTES
from region_drosonet_ros.maps.places import Place
from region_drosonet_ros.matching import dense_check, graph, shortlist, units
from region_drosonet_ros.matching.calibration import CALIBRATIONS
from region_drosonet_ros.matching.matcher import Model
from region_drosonet_ros.matching.network import Network
from region_drosonet_ros.matching.regions import REGION_HEIGHT, REGION_WIDTH
from region_drosonet_ros.matching.settings import Settings
from region_drosonet_ros.teaching import adam, closed_form
from region_drosonet_ros.work import WORKERS, parallel_map, progress

_STATISTICS_VIEWS = 150
_BATCH = 32
_MONOTONOUS = 0.5
# Shares of the image's width, height and size.
_JITTER = np.array([0.12, 0.04, 0.1])
_OTHER_BYTES_PER_PLACE = 18_000

_Fit = tuple[Array, Array | None]
"""A unit's weights, and the mean code that they expect to be taken off, if any."""


def fit_model(places: Sequence[Place], settings: Settings, *, shortlisted: bool = True) -> Model:
    """From the stored views, so that a map edited into a state equals one trained into it."""
    _check_fits(settings, len(places))
    encoder = _learn_encoder(places, settings)
    codes = _codes(places, encoder)
    fits = closed_form.fit_units(codes) if settings.closed_form else _fit_by_adam(codes, settings)
    classifiers = _quantize(fits, settings, len(places))
    blocks = _blocks(places, encoder) if settings.candidates else None
    empty = () if blocks is None or encoder.backdrop is None else dense_check.empty_blocks(blocks)
    is_large = settings.closed_form and blocks is not None and len(places) > shortlist.FROM_PLACES
    sketch = (
        shortlist.learn_sketch(classifiers.weights, settings.seed)
        if is_large and shortlisted
        else None
    )
    network = graph.map_graph(encoder, classifiers, blocks, empty, sketch)
    return Model(settings, CALIBRATIONS[settings.preset], network, empty)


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


def _learn_encoder(places: Sequence[Place], settings: Settings) -> graph.Encoder:
    projections = units.draw_projections(settings, np.random.default_rng(settings.seed))
    encoder = graph.Encoder(settings, projections)
    if not settings.edges and not settings.candidates:
        return encoder
    network = Network(graph.statistics_graph(encoder), settings)
    sample = places[:: -(-len(places) // _STATISTICS_VIEWS)]
    results = parallel_map(lambda place: network.run(place.view(), ['activity', 'cells']), sample)
    activity, cells = zip(*results, strict=True)
    is_monotonous = np.median([place.variety for place in places]) < _MONOTONOUS
    backdrop = np.median(cells, axis=0) if is_monotonous else None
    return replace(
        encoder,
        backdrop=backdrop,
        route_mean=np.mean(activity, axis=0) if settings.edges else None,
        basis=dense_check.learn_basis(
            np.concatenate(cells) - (0 if backdrop is None else backdrop), settings.whitening
        ),
    )


def _codes(places: Sequence[Place], encoder: graph.Encoder) -> Iterable[Array]:
    """Batches of (places, views, units, hidden)."""
    settings = encoder.settings
    network = Network(graph.codes_graph(encoder), settings)

    def encode(start: int) -> Array:
        random = np.random.default_rng([settings.seed, start])
        return np.array(
            [
                [network.run(each, ['codes'])[0] for each in _jitter(view, settings, random)]
                for view in map(Place.view, places[start : start + _BATCH])
            ]
        )

    starts = range(0, len(places), _BATCH)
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


def _blocks(places: Sequence[Place], encoder: graph.Encoder) -> Array:
    network = Network(graph.blocks_graph(encoder), encoder.settings)
    blocks = parallel_map(lambda place: network.run(place.view(), ['blocks'])[0], places)
    return np.array(list(progress(blocks, 'describing', len(places))))
