"""The sequence filter and its confidence: with the shipped weights, and with each data set's
results taken from weights that were fitted without it."""

import multiprocessing
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from benchmarks.calibration import OFF_MAP_MARGIN, collect, fit, with_swapped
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
from region_drosonet_ros.evaluation.metrics import calibration_error
from region_drosonet_ros.localization.localizer import Localizer
from region_drosonet_ros.maps.route_graph import NEAR
from region_drosonet_ros.matching.calibration import CALIBRATIONS, Calibration

_NOISE = 2.0
_KIDNAPS, _FRAMES_EACH_SIDE = 20, 15
_LONG_STANDS = 10


class Run(NamedTuple):
    place: Array
    confidence: Array
    accepted: Array


def run(localizer: Localizer, views: Iterable[Array], period: float = 0.1) -> Run:
    localizer.reset()
    matches = [localizer.localize(view, 1 + period * frame) for frame, view in enumerate(views)]
    return Run(
        *map(np.array, zip(*((m.place, m.confidence, m.accepted) for m in matches), strict=True))
    )


def noisy(views: list[Array], copies: int) -> Iterable[Array]:
    noise = np.random.default_rng(0).normal(0, _NOISE, (37, *views[0].shape)).astype(np.float32)
    for index, view in enumerate(view for view in views for _ in range(copies)):
        yield (view + noise[index % len(noise)]).round().clip(0, 255).astype(np.uint8)


def kidnaps(localizer: Localizer, pair: Pair) -> str:
    """Median frames until the old place is dropped, and until the new one is accepted."""
    count, side, delays = len(pair.query), np.arange(_FRAMES_EACH_SIDE), []
    for start in np.linspace(0, count - len(side), _KIDNAPS).astype(int):
        old, new = start + side, (start + count // 2) % (count - len(side)) + side
        place, _, accepted = (
            values[len(side) :] for values in run(localizer, (pair.query[i] for i in [*old, *new]))
        )
        dropped = ~accepted | (abs(place - old[-1]) > 4 * NEAR)
        found = accepted & (abs(place - new) <= NEAR)
        delays.append([1 + np.argmax([*event, True]) for event in (dropped, found)])
    return '{:g}, {:g}'.format(*np.median(delays, axis=0))


def measure(pair: Pair, foreign: list[Array], calibration: Calibration) -> dict[str, Any]:
    count = len(pair.query)
    frames, beyond = np.arange(count), pair.query[count // 2 + OFF_MAP_MARGIN :]
    maps = (map_of(pair.reference[:size]) for size in (count, count // 2))
    whole, half = (
        Localizer(replace(each, model=replace(each.model, calibration=calibration)))
        for each in maps
    )

    def recall(result: Run, truth: Array) -> float:
        return float(np.mean(abs(result.place - truth) <= pair.tolerance))

    def starts(localizer: Localizer, views: list[Array]) -> float:
        return float(np.mean([run(localizer, noisy([view], 2)).accepted[-1] for view in views]))

    forward, off_map = run(whole, pair.query), run(half, beyond)
    elsewhere, leaving = run(whole, foreign), run(half, pair.query)
    near = abs(forward.place - frames) <= NEAR
    stands = [
        run(whole, noisy([view], 100), 1 / 30) for view in pair.query[:: count // _LONG_STANDS]
    ]
    return {
        'Recall@1': recall(forward, frames),
        'Recall@1, every second frame': recall(run(whole, pair.query[::2]), frames[::2]),
        'Recall@1, each frame 10 times': recall(
            run(whole, noisy(pair.query, 10), 1 / 30), frames.repeat(10)
        ),
        'Recall@1, reversed': recall(run(whole, pair.query[::-1]), frames[::-1]),
        'Accepted': float(forward.accepted.mean()),
        'Accepted off the map': float(off_map.accepted.mean()),
        'Accepted from other data sets': float(elsewhere.accepted.mean()),
        'Frames accepted after driving off the end': int(
            leaving.accepted[count // 2 + NEAR :].sum()
        ),
        'Kidnap: frames to drop, to accept': kidnaps(whole, pair),
        'Standing start: accepted': starts(whole, pair.query),
        'Standing start off the map: accepted': starts(half, beyond),
        'Standing: largest rise in confidence': max(
            float(stand.confidence.max() - stand.confidence[0]) for stand in stands
        ),
        'near': np.r_[near, np.zeros(len(beyond) + len(foreign), bool)],
        'confidence': np.r_[forward.confidence, off_map.confidence, elsewhere.confidence],
        'accepted near': near[forward.accepted],
    }


def report(title: str, pairs: list[Pair], calibrations: list[Calibration]) -> None:
    foreign = [foreign_views(pair, pairs) for pair in pairs]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context('spawn')) as pool:
        results = list(pool.map(measure, pairs, foreign, calibrations))
    names = [name for name in results[0] if name[0].isupper()]
    rows = ([name, *(result[name] for result in results)] for name in names)
    print_table([title, *(pair.name for pair in pairs)], rows)
    public = [r for r, pair in zip(results, pairs, strict=True) if pair.data_set != 'rendered']
    near, confidence, accepted_near = (
        np.concatenate([result[name] for result in public])
        for name in ('near', 'confidence', 'accepted near')
    )
    print(f'\nAccepted matches that are near: {accepted_near.sum()} of {len(accepted_near)}')
    print(f'Calibration error: {calibration_error(near, confidence):.3f}')


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument('--shipped-only', action='store_true')
    arguments = parser.parse_args()
    pairs = [*public_pairs(arguments.data), rendered_pair()]
    report('Shipped weights', pairs, [CALIBRATIONS['robust']] * len(pairs))
    if not arguments.shipped_only:
        samples = collect(with_swapped(pairs), 'robust')
        report('Left out', pairs, [fit(samples, pair.data_set) for pair in pairs])


if __name__ == '__main__':
    main()
