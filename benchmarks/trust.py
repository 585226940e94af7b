"""What is accepted, rightly and wrongly, on maps without poses.

The second pair of columns takes each data set's results from weights that were fitted without it.
The ablation replays the same evidence through the filter with one rule off at a time.
"""

import multiprocessing
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from benchmarks.calibration import collect, fit
from benchmarks.data import map_of, parser_for, print_table
from benchmarks.situations import WRONG, Situation, situations
from region_drosonet_ros import defaults
from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.view import Glimpse
from region_drosonet_ros.evaluation.metrics import calibration_error
from region_drosonet_ros.localization.localizer import Localizer
from region_drosonet_ros.localization.sequence_filter import Belief, SequenceFilter, Tuning
from region_drosonet_ros.matching.calibration import CALIBRATIONS, Calibration
from region_drosonet_ros.matching.matcher import Evidence

_ABLATIONS: dict[str, dict[str, Any]] = {
    'Nothing': {},
    'Counting what a spot shows once': {'memory': 0, 'memory_out_of_sight': 0},
    'Forgetting spots out of sight': {'memory_out_of_sight': Tuning.memory},
    'The toll': {'toll': 0},
    'The cap on a step': {'most_gain': 100},
    'Ties': {'tie': 0},
    'Loss': {'loss': 0},
    'Evidence against': {'against': 0},
    'Abrupt changes': {'leave_abruptly': 0},
    'Insisting on the present frame': {'insistence': 0},
    'Reshaping': {'reshape': False},
}


class Outcome(NamedTuple):
    kind: str
    variant: str
    confidence: float
    error: float
    on_map: bool


class _Recorder(Localizer):
    heard: tuple[Glimpse, Evidence] | None = None

    def _believe(self, glimpse: Glimpse, evidence: Evidence, entry_costs: Array | float) -> Belief:
        self.heard = glimpse, evidence
        return super()._believe(glimpse, evidence, entry_costs)


def outcomes(situation: Situation, calibration: Calibration, ablate: bool) -> list[Outcome]:
    route_map = map_of(situation.taught, size=situation.size)
    localizer = _Recorder(
        replace(route_map, model=replace(route_map.model, calibration=calibration))
    )
    graph, results = route_map.graph, []
    tunings = {name: Tuning(**changes) for name, changes in _ABLATIONS.items() if ablate}
    for run in situation.runs:
        localizer.reset()
        filters = {name: SequenceFilter(graph, 0, tuning) for name, tuning in tunings.items()}
        for view, errors in zip(run.views, run.errors, strict=True):
            localizer.heard = None
            match, on_map = localizer.localize(view), errors.min() <= 1
            results.append(Outcome(run.kind, '', match.confidence, errors[match.place], on_map))
            for name, each in filters.items():
                confidence, spot = _replay(each, localizer)
                error = errors[graph.places_of([spot])].min()
                results.append(Outcome(run.kind, name, confidence, error, on_map))
    return results


def _replay(sequence: SequenceFilter, localizer: _Recorder) -> tuple[float, int]:
    if not localizer.heard:
        return 0.0, 0
    (glimpse, evidence), graph = localizer.heard, localizer.map.graph
    sequence.predict(glimpse, localizer.timeline.stamp, None)
    belief = sequence.update(
        glimpse, *map(graph.best_of_spots, (evidence.log_ratios, graph.tied(evidence.ranking)))
    )
    spot = int(belief.sharp.argmax())
    return sequence.confidence(graph.near_spots(spot)), spot


def _grouped(results: Iterable[Outcome], by: str) -> dict[str, Array]:
    groups = defaultdict(list)
    for each in results:
        groups[getattr(each, by)].append(each[2:])
    return {name: np.array(rows, float).T for name, rows in groups.items()}


def _figures(group: Array) -> list[object]:
    """Recall and the share accepted, both of the frames on the map; and wrong acceptances."""
    confidence, error, on_map = group
    accepted, on_map = confidence >= defaults.MIN_CONFIDENCE, on_map > 0
    shares = (error <= 1, accepted & (error <= WRONG))
    return [
        *(each[on_map].mean() if on_map.any() else '' for each in shares),
        (accepted & (error > WRONG)).sum(),
    ]


def _run(shown: list[Situation], calibrations: list[Calibration], ablate: bool) -> list[Outcome]:
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context('spawn')) as pool:
        results = pool.map(outcomes, shown, calibrations, [ablate] * len(shown))
        return [outcome for each in results for outcome in each]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument('--ablation', action='store_true')
    parser.add_argument(
        '--seed', type=int, default=200, help='of the made-up sites; the fit used 100'
    )
    arguments = parser.parse_args()
    shown = list(situations(arguments.data, arguments.seed))
    results = _run(shown, [CALIBRATIONS['robust']] * len(shown), arguments.ablation)
    frames = collect(shown, 'robust')
    fits = {name: fit(frames, name) for name in {situation.data_set for situation in shown}}
    left_out = _grouped(_run(shown, [fits[each.data_set] for each in shown], False), 'kind')
    shipped = _grouped((each for each in results if not each.variant), 'kind')

    def rows() -> Iterator[list[object]]:
        for kind, group in shipped.items():
            yield [kind, group.shape[1], *_figures(group), *_figures(left_out[kind])[1:]]

    print_table(
        ['Run', 'Frames', 'Recall@1', 'Accepted', 'Wrong', 'Left out: accepted', 'Wrong'], rows()
    )
    for name, groups in ('shipped', shipped), ('left out', left_out):
        confidence, error, _ = everything = np.hstack(list(groups.values()))
        accepted = (confidence >= defaults.MIN_CONFIDENCE).sum()
        print(
            f'\n{name}: {_figures(everything)[2]} wrong of {accepted} '
            f'accepted; calibration error {calibration_error(error <= WRONG, confidence):.3f}'
        )
    if arguments.ablation:
        variants = _grouped((each for each in results if each.variant), 'variant')
        print_table(
            ['Without', 'Recall@1', 'Accepted', 'Wrong'],
            ([n, *_figures(g)] for n, g in variants.items()),
        )


if __name__ == '__main__':
    main()
