"""The site from above, with what became of each frame."""

import itertools
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core import poses
from region_drosonet_ros.evaluation.evaluation import Evaluation
from region_drosonet_ros.maps.site import Site

# Later ones are drawn on top. The shapes differ too, for readers who do not see the colours.
_STYLES = {
    'verified': ('#1a9850', 'o', 12),
    'accepted': ('#1667b1', 's', 12),
    'refused': ('#f0a020', '^', 18),
    'wrong': ('#d1341f', 'x', 40),
}
_NUMBERED, _MOST_PANELS, _LONGEST_LABEL = 12, 4, 30


def dots(axes: Axes, points: Array, outcomes: Iterable[str]) -> None:
    kinds = np.array(list(outcomes))
    for outcome, (colour, marker, size) in _STYLES.items():
        if len(chosen := points[kinds == outcome]):
            label = f'{outcome} ({len(chosen)})'
            axes.scatter(
                chosen[:, 0],
                chosen[:, 1],
                s=size,
                color=colour,
                marker=marker,
                label=label,
                zorder=3,
            )


def site_plot(result: Evaluation, site: Site) -> Figure:
    """A panel for each origin that frames were seen in. The site must have poses."""
    seen = _whereabouts(result, site)
    origins = list(dict.fromkeys(each[0] for each in seen)) or [site.origin[site.has_pose][0]]
    origins = origins[:_MOST_PANELS]
    width, height = np.ptp(site.pose[site.has_pose, :2], axis=0) + 2
    figure = Figure(
        (9, len(origins) * np.clip(8 * height / width + 1.3, 3.5, 8)), layout='constrained'
    )
    for number, origin in enumerate(origins, 1):
        axes = figure.add_subplot(len(origins), 1, number)
        draw_site(axes, site, origin)
        here = [each for each in seen if each[0] == origin]
        dots(axes, np.array([each[1] for each in here]).reshape(-1, 2), (each[2] for each in here))
        axes.legend(loc='lower center', bbox_to_anchor=(0.5, 1), ncol=5, frameon=False)
    return figure


def draw_site(axes: Axes, site: Site, origin: int) -> None:
    members = np.flatnonzero(site.has_pose & (site.origin == origin))
    breaks = np.flatnonzero((np.diff(members) > 1) | ~site.leads_on[members[:-1]]) + 1
    line = np.insert(site.pose[members, :2], breaks, np.nan, axis=0)
    axes.plot(*line.T, color='#d5d9df', linewidth=7, solid_capstyle='round', label='taught')

    def write(text: str, place: int, side: int, **style: object) -> None:
        heading = poses.yaw(site.pose[place])
        axes.annotate(
            text.replace('$', r'\$'),  # Or matplotlib would take it for a formula.
            tuple(site.pose[place, :2]),
            (-side * np.sin(heading), side * np.cos(heading)),
            textcoords='offset points',
            ha='center',
            va='center',
            arrowprops={'arrowstyle': '-', 'color': '#8a8f98', 'linewidth': 0.5},
            **style,  # type: ignore[arg-type]
        )

    for place in members[:: -(-len(members) // _NUMBERED)]:
        write(str(site.number[place]), place, -22, fontsize=8, color='#57606a')
    for label, group in itertools.groupby(members, lambda place: site.places[place].label):
        if label:
            places = list(group)
            box = {'boxstyle': 'round', 'facecolor': 'white', 'edgecolor': '#8a8f98'}
            write(label[:_LONGEST_LABEL], places[len(places) // 2], 36, fontsize=9, bbox=box)
    frame = (site.route_at(members[0]).frame_id or '').replace('$', r'\$')
    axes.set(xlabel=f'x in {frame} (m)', ylabel='y (m)')
    axes.set_aspect('equal', 'datalim')
    axes.margins(0.1, 0.15)


def _whereabouts(result: Evaluation, site: Site) -> list[tuple[int, Array, str]]:
    """Each frame's origin, position and outcome: where it was, or else was last believed to be."""
    seen, last = [], None
    for answer in result.answers:
        match, truth = answer.match, answer.truth
        if truth and truth.pose is not None:
            last = site.origin[site.has_pose.argmax()], truth.pose[:2]
        elif (
            answer.true_place is not None
            and site.has_pose[true := site.index_of(answer.true_place)]
        ):
            last = site.origin[true], site.pose[true, :2]
        elif match.pose:
            last = site.origin[site.index_of(match.place)], np.array(match.pose[:2])
        if last:
            seen.append((*last, result.outcome(answer)))
    return seen
