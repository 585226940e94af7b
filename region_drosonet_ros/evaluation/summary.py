"""An evaluation in figures and in words."""

import math
from collections.abc import Iterable
from statistics import fmean, median
from typing import Any

import numpy as np

from region_drosonet_ros.evaluation.evaluation import RANKS, Evaluation
from region_drosonet_ros.evaluation.ground_truth import VERIFIED_DEGREES
from region_drosonet_ros.evaluation.metrics import precision_recall
from region_drosonet_ros.maps.route_graph import NEAR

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
        'verified': fmean(answer.match.verified for answer in answers),
        'median_ms': round(1000 * median(answer.seconds for answer in answers), 3),
        'ground_truth': result.truth_note if judged else None,
    }
    if not judged:
        return values | {'no_ground_truth_because': result.truth_note}
    curve = result.curve(by_vote=result.ranks_by_vote)
    on_map = [answer for answer in judged if answer.true_place is not None]
    off_map = [answer for answer in judged if answer.true_place is None]
    promises = np.array([(answer.keeps_promise, answer.match.confidence) for answer in judged]).T
    return values | {
        'judged_frames': len(judged),
        **{f'recall_at_{n}': fmean(answer.is_right(n) for answer in judged) for n in RANKS},
        'auc': curve.auc,
        'extended_precision': curve.extended_precision,
        'accepted_precision': _share(each.keeps_promise for each in judged if each.match.accepted),
        'min_confidence_for_99': precision_recall(*promises).threshold_for(_SAFE_PRECISION),
        'off_map_frames': len(off_map),
        'off_map_accepted': _share(answer.match.accepted for answer in off_map),
        'on_map_recall_at_1': _share(answer.is_right() for answer in on_map),
        **_pose_figures(result),
    }


def _pose_figures(result: Evaluation) -> dict[str, Any]:
    measured = [answer for answer in result.judged if answer.pose_error]
    values = {}
    for grade, is_verified in ('verified', True), ('unverified', False):
        if errors := [each.pose_error for each in measured if each.match.verified == is_verified]:
            (metres, degrees), worst = np.percentile(np.array(errors), (50, 95), axis=0).tolist()
            values[f'{grade}_error_m'], values[f'{grade}_error_deg'] = metres, degrees
            values[f'{grade}_error_95_m'], values[f'{grade}_error_95_deg'] = worst
    precision = _share(not result.is_off(each) for each in measured if each.match.verified)
    return values if precision is None else values | {'verified_precision': precision}


def _share(flags: Iterable[bool]) -> float | None:
    listed = list(flags)
    return fmean(listed) if listed else None


def verdict(result: Evaluation) -> str:
    values = figures(result)
    accepted = f'{values["accepted"]:.0%} of frames were accepted'
    if not result.judged:
        return f'No ground truth, so no verdict: {accepted}, but nothing says if they are right.'
    precision, of_poses = values['accepted_precision'], values.get('verified_precision', 1)
    if precision is None:
        return 'Not good enough: no match that could be judged was accepted.'
    measured = f'{accepted}, and {precision:.1%} of those were right to within {NEAR} places.'
    if 'verified_precision' in values:
        measured += (
            f' {values["verified"]:.0%} were verified, and {of_poses:.1%} of those were within '
            f'{result.pose_tolerance:g} m and {VERIFIED_DEGREES} degrees.'
        )
    if min(precision, of_poses) < _SAFE_PRECISION:
        return f'Not safe at this min_confidence: {measured}'
    on_map = (
        each
        for each in result.judged
        if each.keeps_promise or (each.truth and len(each.truth.promised))
    )
    if fmean(each.match.accepted for each in on_map) < _ENOUGH_ACCEPTED:
        return f'Safe but often silent: {measured}'
    return f'Good enough: {measured}'


def table(result: Evaluation) -> list[tuple[str, str]]:
    values = figures(result)
    rows = [
        ('Frames', str(values['frames'])),
        ('Sequence filter', 'on' if result.filtered else 'off'),
        (f'Accepted at min_confidence {result.min_confidence:g}', f'{values["accepted"]:.1%}'),
        ('Verified', f'{values["verified"]:.1%}'),
        ('Median time to match', f'{values["median_ms"]:.2f} ms'),
    ]
    if not result.judged:
        return [*rows, ('Ground truth', f'none: {result.truth_note}')]
    threshold = values['min_confidence_for_99']
    rows += [
        ('Ground truth', f'{result.truth_note} ({values["judged_frames"]} frames)'),
        *((f'Recall@{n}, at that tolerance', f'{values[f"recall_at_{n}"]:.3f}') for n in RANKS),
        ('AUC', f'{values["auc"]:.3f}'),
        ('Extended precision', f'{values["extended_precision"]:.3f}'),
        (
            'min_confidence for 99% precision',
            'none'
            if threshold is None
            else f'{math.floor(threshold * 1e6) / 1e6:g}, within {NEAR} places',
        ),
    ]
    for grade in 'verified', 'unverified':
        if f'{grade}_error_m' in values:
            errors = (values[f'{grade}_error_{unit}'] for unit in ('m', 'deg', '95_m', '95_deg'))
            text = 'median {:.3f} m, {:.2f} degrees; 95% within {:.3f} m, {:.2f} degrees'
            rows.append((f'Error of {grade} poses', text.format(*errors)))
    if off_map := values['off_map_frames']:
        rows.append(('Off the map', f'{off_map} frames, {values["off_map_accepted"]:.1%} accepted'))
        if values['on_map_recall_at_1'] is not None:
            rows.append(('Recall@1 on the map alone', f'{values["on_map_recall_at_1"]:.3f}'))
    return rows
