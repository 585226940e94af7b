"""An evaluation in figures and in words."""

import math
from statistics import fmean, median
from typing import Any

from region_drosonet_ros.evaluation.evaluation import Evaluation

_SAFE_PRECISION = 0.99
_ENOUGH_ACCEPTED = 0.5


def figures(result: Evaluation) -> dict[str, Any]:
    """Those that need ground truth are left out where there is none."""
    answers, judged = result.answers, result.judged
    values: dict[str, Any] = {
        'frames': len(answers),
        'filter': result.filtered,
        'min_confidence': result.min_confidence,
        'accepted': fmean(answer.match.accepted for answer in answers),
        'median_ms': round(1000 * median(answer.seconds for answer in answers), 3),
        'ground_truth': result.truth_note if judged else None,
    }
    if not judged:
        return values | {'no_ground_truth_because': result.truth_note}
    curve = result.curve(by_vote=result.ranks_by_vote)
    accepted = [bool(answer.correct) for answer in judged if answer.match.accepted]
    on_map = [bool(answer.correct) for answer in judged if answer.true_place is not None]
    off_map = [answer.match.accepted for answer in judged if answer.true_place is None]
    threshold = result.curve().threshold_for(_SAFE_PRECISION)
    return values | {
        'judged_frames': len(judged),
        'recall_at_1': fmean(bool(answer.correct) for answer in judged),
        'auc': curve.auc,
        'extended_precision': curve.extended_precision,
        'accepted_precision': fmean(accepted) if accepted else None,
        'min_confidence_for_99': threshold,
        'off_map_frames': len(off_map),
        'off_map_accepted': fmean(off_map) if off_map else None,
        'on_map_recall_at_1': fmean(on_map) if on_map else None,
    }


def verdict(result: Evaluation) -> str:
    values = figures(result)
    accepted = f'{values["accepted"]:.0%} of frames were accepted'
    if not result.judged:
        return f'No ground truth, so no verdict: {accepted}, but nothing says if they are right.'
    precision = values['accepted_precision']
    if precision is None:
        return 'Not good enough: no match that could be judged was accepted.'
    measured = f'{accepted}, and {precision:.1%} of those were right.'
    if precision < _SAFE_PRECISION:
        return f'Not safe at this tolerance and min_confidence: {measured}'
    on_map = [each.match.accepted for each in result.judged if each.true_place is not None]
    if fmean(on_map) < _ENOUGH_ACCEPTED:
        return f'Safe but often silent: {measured}'
    return f'Good enough: {measured}'


def table(result: Evaluation) -> list[tuple[str, str]]:
    values = figures(result)
    rows = [
        ('Frames', str(values['frames'])),
        ('Sequence filter', 'on' if result.filtered else 'off'),
        (f'Accepted at min_confidence {result.min_confidence:g}', f'{values["accepted"]:.1%}'),
        ('Median time to match', f'{values["median_ms"]:.2f} ms'),
    ]
    if not result.judged:
        return [*rows, ('Ground truth', f'none: {result.truth_note}')]
    threshold = values['min_confidence_for_99']
    rows += [
        ('Ground truth', f'{result.truth_note} ({values["judged_frames"]} frames)'),
        ('Recall@1', f'{values["recall_at_1"]:.3f}'),
        ('AUC', f'{values["auc"]:.3f}'),
        ('Extended precision', f'{values["extended_precision"]:.3f}'),
        (
            'min_confidence for 99% precision',
            'none' if threshold is None else f'{math.floor(threshold * 1e6) / 1e6:g}',
        ),
    ]
    if off_map := values['off_map_frames']:
        rows.append(('Off the map', f'{off_map} frames, {values["off_map_accepted"]:.1%} accepted'))
        if values['on_map_recall_at_1'] is not None:
            rows.append(('Recall@1 on the map alone', f'{values["on_map_recall_at_1"]:.3f}'))
    return rows
