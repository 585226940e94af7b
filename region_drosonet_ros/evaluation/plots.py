"""The report's plots."""

import numpy as np
from matplotlib.figure import Figure

from region_drosonet_ros.evaluation.evaluation import Evaluation
from region_drosonet_ros.evaluation.metrics import precision_recall
from region_drosonet_ros.evaluation.site_plot import dots
from region_drosonet_ros.evaluation.summary import figures
from region_drosonet_ros.matching.settings import Grid

_BLUE, _GREY = '#1667b1', '#8a8f98'


def precision_recall_plot(result: Evaluation) -> Figure:
    curve, values = result.curve(by_vote=result.ranks_by_vote), figures(result)
    figure = Figure((9, 3.6), layout='constrained')
    axes = figure.subplots()
    axes.plot(np.r_[0, curve.recall], np.r_[curve.precision[0], curve.precision], color=_BLUE)
    axes.set(xlim=(0, 1.01), ylim=(0, 1.03), xlabel='Recall, of the right matches')
    axes.set_ylabel('Precision')
    axes.set_title(
        f'AUC {curve.auc:.3f}, extended precision {curve.extended_precision:.3f}, '
        f'recall@1 {values["recall_at_1"]:.3f}'
    )
    axes.grid(alpha=0.3)
    return figure


def timeline_plot(result: Evaluation) -> Figure:
    figure = Figure((9, 5), layout='constrained')
    places, confidence = figure.subplots(2, sharex=True, gridspec_kw={'height_ratios': (3, 1)})
    answers = result.answers
    times, unit = np.array([answer.time for answer in answers]), 'Time (s)'
    if (np.diff(times) <= 0).any():  # Unusable stamps.
        times, unit = np.array([answer.frame for answer in answers]), 'Frame'
    times = times - times[0]
    # Dots, since a line would join the passes of a spot that the map holds twice.
    truths = [
        (t, each.true_place)
        for t, each in zip(times, answers, strict=True)
        if each.true_place is not None
    ]
    if truths:
        places.scatter(*np.transpose(truths), s=70, color='#e3e6ea', label='true place')
    dots(places, np.c_[times, [each.match.place for each in answers]], map(result.outcome, answers))
    places.set_ylabel('Matched place')
    places.legend(loc='lower center', bbox_to_anchor=(0.5, 1), ncol=5, frameon=False)
    confidence.plot(times, [answer.match.confidence for answer in answers], color=_BLUE)
    confidence.axhline(result.min_confidence, color=_GREY, linestyle=':')
    confidence.set(ylim=(-0.05, 1.05), xlabel=unit, ylabel='Confidence')
    return figure


def regions_plot(result: Evaluation, grids: tuple[Grid, ...]) -> Figure:
    correct, score = np.array(result.region_correct).T, np.array(result.region_score).T
    auc = np.array([precision_recall(*region).auc for region in zip(correct, score, strict=True)])
    columns = min(len(grids), 3)
    rows = -(-len(grids) // columns)
    figure = Figure((9, 2.5 * rows), layout='constrained')
    first = 0
    for index, grid in enumerate(grids):
        axes = figure.add_subplot(rows, columns, index + 1)
        members = first + np.arange(grid[0] * grid[1]).reshape(grid)
        axes.imshow(auc[members], vmin=0, vmax=1, cmap='Blues', aspect='auto')
        for (row, column), region in np.ndenumerate(members):
            label = f'{auc[region]:.2f}\n({correct[region].mean():.2f})'
            colour = 'white' if auc[region] > 0.6 else 'black'
            axes.text(column, row, label, ha='center', va='center', color=colour, fontsize=8)
        axes.set(title=f'{grid[0]}x{grid[1]}', xticks=[], yticks=[])
        first += members.size
    return figure
