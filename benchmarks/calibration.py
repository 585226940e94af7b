"""Fits the weights of the single-frame evidence, on all data sets and with each left out."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchmarks.data import (
    Pair,
    foreign_views,
    map_of,
    parser_for,
    print_table,
    public_pairs,
    rendered_pair,
)
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.matching.calibration import Calibration
from region_drosonet_ros.matching.matcher import Matcher

OFF_MAP_MARGIN = 10
# Brings the features to one size, which the optimiser needs.
_SCALE = np.array([100, 100, 1, 1, 1, 1])


class Sample(NamedTuple):
    """Frames that were shown to one map."""

    data_set: str
    places: int
    features: Array
    right: Array
    off_map: Array


def collect(pairs: list[Pair], preset: str) -> list[Sample]:
    """Each pair whole; then a part of it as the map, with the rest and other data sets off it."""
    samples = []
    for pair in pairs:
        count = len(pair.reference)
        for places in count, count // 2, 25:
            route_map = map_of(pair.reference[:places], preset)
            matcher = Matcher(route_map.model, places)
            shown = [(pair.query[frame], frame) for frame in range(places)]
            if places < count:
                beyond = (
                    pair.query[places + OFF_MAP_MARGIN :][:places]
                    + foreign_views(pair, pairs)[:: 3 * count // places // 2]
                )
                shown += [(view, -count) for view in beyond]
            seen = [matcher.match(view, np.empty(0, int)) for view, _ in shown]
            truth = np.array([frame for _, frame in shown])
            right = abs([each.candidates for each in seen] - truth[:, None]) <= pair.tolerance
            values = np.array([each.features for each in seen])
            samples.append(Sample(pair.data_set, places, values, right, truth < 0))
    return samples


def fit(samples: list[Sample], left_out: str | None = None) -> Calibration:
    """Maximum likelihood, with each data set counting the same."""
    used = [sample for sample in samples if sample.data_set != left_out]
    names = [sample.data_set for sample in used]

    def loss(scaled: Array) -> float:
        weights, total = scaled * _SCALE, 0.0
        miss = np.exp(weights[-1])
        for sample in used:
            odds = np.exp((sample.features @ weights[:-1]).clip(-40, 40)) / sample.places
            on_map = np.where(sample.right.any(axis=1), (odds * sample.right).sum(axis=1), miss)
            chance = np.where(sample.off_map, 1, on_map) / (1 + miss + odds.sum(axis=1))
            total -= np.log(chance).mean() / names.count(sample.data_set)
        return total

    return Calibration(*(minimize(loss, np.zeros(len(_SCALE))).x * _SCALE).round(2).tolist())


def with_swapped(pairs: list[Pair]) -> list[Pair]:
    return [*pairs, *(pair.swapped() for pair in pairs)]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument('--preset', choices=('robust', 'paper'), default='robust')
    arguments = parser.parse_args()
    pairs = [*public_pairs(arguments.data), rendered_pair()]
    if arguments.preset == 'paper':  # Adam takes minutes on a large map.
        shown = [pair._replace(reference=pair.reference[:300]) for pair in pairs]
        shown = [pair._replace(query=pair.query[:300]) for pair in shown]
    else:
        shown = with_swapped(pairs)
    samples = collect(shown, arguments.preset)
    data_sets = [None, *dict.fromkeys(pair.data_set for pair in pairs)]
    rows = ([name or 'nothing', *fit(samples, name)] for name in data_sets)
    print_table(['Left out', *Calibration._fields], rows)


if __name__ == '__main__':
    main()
