"""Fits the weights of the single-frame evidence, on all data sets and with each left out."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchmarks.data import map_of, parser_for, print_table
from benchmarks.situations import WRONG, Situation, situations
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.matching.calibration import SATURATION, Calibration, log_ratios
from region_drosonet_ros.matching.matcher import Matcher
from region_drosonet_ros.work import parallel_map

# Long runs count for more than short ones, but not in proportion.
_BALANCE = 0.7
# Frames on the map whose place is no candidate say little about the candidates.
_MISSED_WEIGHT = 0.3


class Frame(NamedTuple):
    data_set: str
    run: str
    places: int
    features: Array
    errors: Array
    on_map: bool


def collect(shown: list[Situation], preset: str) -> list[Frame]:
    def frames(situation: Situation) -> list[Frame]:
        route_map = map_of(situation.taught, preset, situation.size)
        matcher = Matcher(route_map.model, route_map.graph, route_map.site.lens)
        return [
            Frame(
                situation.data_set,
                run.kind,
                len(errors),
                seen.features,
                errors[seen.candidates],
                errors.min() <= 1,
            )
            for run in situation.runs
            for seen, errors in zip(map(matcher.match, run.views), run.errors, strict=True)
        ]

    # Identical corridors are both right by their look, so they can teach it nothing.
    shown = [situation for situation in shown if situation.data_set != 'twins']
    return [frame for each in parallel_map(frames, shown) for frame in each]


def fit(frames: list[Frame], left_out: str | None = None) -> Calibration:
    """Maximum likelihood of the right place, or of being off the map."""
    used = [frame for frame in frames if frame.data_set != left_out]
    _, runs, places, values, errors, on_map = map(np.array, zip(*used, strict=True))
    right, wrong, counts = errors <= 1, errors > WRONG, Counter(runs)
    has_right = right.any(axis=1)
    weights = np.array([counts[run] ** -_BALANCE for run in runs])
    weights *= np.where(on_map & ~has_right, _MISSED_WEIGHT, 1) / weights.sum()
    scale = np.sqrt(np.square(values).mean(axis=(0, 1))) + 1e-9
    values = values / scale

    def loss(scaled: Array) -> tuple[float, Array]:
        ratios = log_ratios(values, scaled)
        odds = np.exp(ratios) / places[:, None]
        good = (odds * right).sum(axis=1) + ~has_right
        total = good + has_right + (odds * wrong).sum(axis=1)
        slope = odds * ((right | wrong) / total[:, None] - right / good[:, None])
        slope *= weights[:, None] / np.cosh(ratios / SATURATION)
        return weights @ np.log(total / good), np.einsum('fc,fcw->w', slope, values)

    return Calibration(
        *(minimize(loss, np.zeros(len(scale)), jac=True).x / scale).round(2).tolist()
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument('--preset', choices=('robust', 'paper'), default='robust')
    arguments = parser.parse_args()
    shown = list(situations(arguments.data))
    if arguments.preset == 'paper':  # Adam takes minutes on a large map.
        shown = [each for each in shown if len(each.taught) < 200]
    frames = collect(shown, arguments.preset)
    data_sets = [None, *dict.fromkeys(frame.data_set for frame in frames)]
    rows = ([name or 'nothing', *fit(frames, name)] for name in data_sets)
    print_table(['Left out', *Calibration._fields], rows)


if __name__ == '__main__':
    main()
