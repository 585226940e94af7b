"""Recall@1 and AUC on the pairs, swapped too, and with each ingredient off in turn."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.data import Pair, map_of, parser_for, print_table, public_pairs, rendered_pair
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.evaluation.metrics import precision_recall
from region_drosonet_ros.localization.localizer import Localizer
from region_drosonet_ros.maps.route_graph import NEAR

_ABLATIONS: dict[str, dict[str, Any]] = {
    'Nothing else': {},
    'Oriented edges (pixels instead)': {'edges': False, 'signed_units': False},
    'Signed units': {'signed_units': False},
    'Jittered views': {'jittered_views': 0},
    'Closed form (Adam instead, no jitter)': {'closed_form': False, 'jittered_views': 0},
    'Dense check': {'candidates': 0},
    'Its loose blocks': {'loose_blocks': False},
    'Its whitening': {'whitening': 0.0},
}


def measure(pair: Pair, preset: str = 'robust', **changes: Any) -> tuple[float, float]:
    localizer = Localizer(map_of(pair.reference, preset, pair.size, **changes), single_frame=True)
    matches = [localizer.localize(view) for view in pair.query]
    error = np.array([match.place - frame for frame, match in enumerate(matches)])
    correct = abs(error) <= pair.tolerance
    scores = [match.vote if preset == 'paper' else match.confidence for match in matches]
    return float(correct.mean()), precision_recall(correct, np.array(scores)).auc


def straight_ahead(pair: Pair, **changes: Any) -> float:
    """Recall@1 of single frames, with no search over turns."""
    matcher = Localizer(map_of(pair.reference, size=pair.size, **changes)).matcher
    places = np.array([matcher.match(view).ranking.argmax() for view in pair.query])
    return float(np.mean(abs(places - np.arange(len(places))) <= pair.tolerance))


def follow(pair: Pair, preset: str = 'robust') -> tuple[float, float, int]:
    """With the filter: recall@1, the share accepted, and how many of those are wrong."""
    localizer = Localizer(map_of(pair.reference, preset, pair.size))
    matches = [localizer.localize(view) for view in pair.query]
    error = np.array([abs(match.place - frame) for frame, match in enumerate(matches)])
    accepted = np.array([match.accepted for match in matches])
    return (
        float(np.mean(error <= pair.tolerance)),
        accepted.mean(),
        (accepted & (error > NEAR)).sum(),
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument('--preset', choices=('robust', 'paper'), default='robust')
    parser.add_argument('--no-ablation', action='store_true')
    arguments = parser.parse_args()
    pairs = [*public_pairs(arguments.data), rendered_pair()]
    header = [*(pair.name for pair in pairs[:-1]), 'Mean', pairs[-1].name]

    def row(name: str, values: Array) -> list[object]:
        return [name, *values[:-1], values[:-1].mean(), values[-1]]

    def over_seeds(pair: Pair) -> Array:
        # Adam takes minutes.
        seeds = 1 if arguments.preset == 'paper' else 3
        results = [measure(pair, arguments.preset, seed=seed) for seed in range(seeds)]
        return np.asarray(np.mean(results, axis=0))

    def accuracy() -> Iterator[list[object]]:
        recall, auc = np.array([over_seeds(pair) for pair in pairs]).T
        yield row('Recall@1', recall)
        yield row('AUC', auc)
        followed = np.array([follow(pair, arguments.preset) for pair in pairs]).T
        yield from map(row, ('Recall@1, filter', 'Accepted', 'Wrong'), followed)
        if arguments.preset == 'robust':
            yield row('Recall@1, swapped', np.array([over_seeds(p.swapped())[0] for p in pairs]))

    print_table([arguments.preset, *header], accuracy())
    if arguments.preset == 'robust' and not arguments.no_ablation:
        rows = (
            row(name, np.array([straight_ahead(pair, **changes) for pair in pairs]))
            for name, changes in _ABLATIONS.items()
        )
        print_table(['Without turns, and without', *header], rows)


if __name__ == '__main__':
    main()
