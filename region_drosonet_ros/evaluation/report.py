"""The HTML report: one page that needs no other file, with its plots beside it as PNG."""

import base64
from html import escape
from pathlib import Path

import cv2
from matplotlib.figure import Figure

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.evaluation import plots
from region_drosonet_ros.evaluation.evaluation import Answer, Evaluation
from region_drosonet_ros.evaluation.site_plot import site_plot
from region_drosonet_ros.evaluation.summary import table, verdict
from region_drosonet_ros.maps.route_map import Map

_PICTURE_WIDTH = 256
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 900px; margin: 2em auto; padding: 0 1em;
       color: #1c2128; background: white; overflow-wrap: anywhere }
h1 { font-size: 1.5em } h2 { font-size: 1.2em; margin-top: 2em } img { max-width: 100% }
.verdict { font-size: 1.2em; padding: .7em 1em; background: #eef3f9; border-radius: 6px }
th { text-align: left; font-weight: 500; padding-right: 2em; vertical-align: top; min-width: 16em }
.pictures { display: flex; flex-wrap: wrap; gap: 1em; margin-bottom: 1.5em }
figure { margin: 0 } figcaption { font-size: .85em; color: #57606a }
"""


def write_report(result: Evaluation, route_map: Map, map_name: str, folder: Path) -> Path:
    def plot(name: str, heading: str, figure: Figure, note: str = '') -> str:
        file = folder / f'{name}.png'
        figure.savefig(file, dpi=100)
        return f'<h2>{heading}</h2><p>{note}</p>{_image(file.read_bytes(), "png", heading)}'

    title = escape(f'{result.recording} against {map_name}')
    rows = (f'<tr><th>{escape(name)}<td>{escape(value)}' for name, value in table(result))
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>',
        f'<p class="verdict">{escape(verdict(result))}</p><table>{"".join(rows)}</table>',
    ]
    if route_map.site.has_pose.any():
        note = 'Each frame is where it truly was or, without ground truth, was last believed to be.'
        parts.append(plot('site', 'The route from above', site_plot(result, route_map.site), note))
    parts.append(plot('timeline', 'Matched place against time', plots.timeline_plot(result)))
    if result.judged:
        parts += [
            plot('precision_recall', 'Precision and recall', plots.precision_recall_plot(result)),
            plot(
                'regions',
                'AUC per region',
                plots.regions_plot(result, route_map.model.settings.grids),
                'Each region alone, laid out as in the image, with its recall@1 in brackets.',
            ),
            '<h2>Worst mistakes</h2>'
            + ('' if result.mistakes else '<p>No best place was over 5 places off.</p>'),
            *(_mistake(answer, view, route_map) for answer, view in result.mistakes),
        ]
    page = folder / 'index.html'
    page.write_text('\n'.join(parts), encoding='utf-8', errors='replace')
    return page


def _mistake(answer: Answer, view: Array, route_map: Map) -> str:
    match = answer.match
    matched = route_map.site.picture(match.place, _PICTURE_WIDTH)
    outcome = 'accepted' if match.accepted else 'refused'
    where = ', off the map' if answer.true_place is None else ''
    pictures = [
        (cv2.resize(view, matched.shape[::-1]), f'Frame {answer.frame}{where}'),
        (matched, f'Matched place {match.place}: {match.confidence:.2f}, {outcome}'),
    ]
    if answer.true_place is not None:
        true_picture = route_map.site.picture(answer.true_place, _PICTURE_WIDTH)
        pictures.append((true_picture, f'True place {answer.true_place}'))
    figures = (
        f'<figure>{_image(cv2.imencode(".jpg", pixels)[1].tobytes(), "jpeg", caption)}'
        f'<figcaption>{caption}</figcaption></figure>'
        for pixels, caption in pictures
    )
    return f'<div class="pictures">{"".join(figures)}</div>'


def _image(data: bytes, kind: str, description: str) -> str:
    source = f'data:image/{kind};base64,{base64.b64encode(data).decode()}'
    return f'<img alt="{description}" src="{source}">'
