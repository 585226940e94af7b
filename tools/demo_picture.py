"""The demo's picture: the site from above, beside the camera and its landmarks."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from region_drosonet_ros import Localizer
from region_drosonet_ros.core.view import VIEW_HEIGHT, VIEW_WIDTH
from region_drosonet_ros.evaluation.site_plot import dots, draw_site
from tools.demo_robot import Step
from tools.rendered_route import Pass, Warehouse

_SHOWN_AT, _SIZE = 0.62, (640, 480)


def draw(world: Warehouse, localizer: Localizer, steps: list[Step]) -> Figure:
    figure = Figure((11, 4.2), layout='constrained')
    above, camera = figure.subplots(1, 2, gridspec_kw={'width_ratios': (6, 5)})
    for y in world.AISLES[:-1]:
        above.add_patch(Rectangle((0, y + 1.5), 16, 2, color='#f1e3cb'))
    draw_site(above, localizer.map.site, 0)
    outcomes = ('verified' if s.verified else 'accepted' if s.place else 'refused' for s in steps)
    dots(above, np.array([step.pose[:2] for step in steps]), outcomes)
    above.legend(loc='lower center', bbox_to_anchor=(0.5, 1), ncol=4, frameon=False)
    shown = steps[int(_SHOWN_AT * len(steps))]
    for step, text, rise in (steps[0], 'set down', -30), (shown, 'camera', -38):
        style = {'textcoords': 'offset points', 'ha': 'center', 'arrowprops': {'arrowstyle': '->'}}
        above.annotate(text, step.pose[:2], (0, rise), **style)

    image = world.look(*shown.pose, Pass(size=_SIZE))
    match = localizer.localize(image)
    camera.imshow(image[..., ::-1])
    if match.landmarks is not None:
        x, y = ((match.landmarks + 0.5) * _SIZE / (VIEW_WIDTH, VIEW_HEIGHT)).T
        camera.scatter(x, y, s=40, facecolors='none', edgecolors='#30ff60', linewidths=1.5)
    camera.set_title(f'Place {match.place}, with the landmarks that were found again', fontsize=11)
    camera.set_axis_off()
    return figure
