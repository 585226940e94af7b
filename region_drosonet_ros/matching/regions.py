"""Cutting a view into the grey 64x32 regions that the graph takes."""

from functools import cache

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.core.view import VIEW_HEIGHT, VIEW_WIDTH
from region_drosonet_ros.matching.settings import Grid

REGION_WIDTH, REGION_HEIGHT = 64, 32


def partition(view: Array, grids: tuple[Grid, ...]) -> Array:
    """The regions of each grid in turn, row by row."""
    steps, order = _plan(grids)
    images = [view]
    for source, height, width in steps:
        images.append(_shrunk(images[source], height, width))
    lines = np.concatenate([image.reshape(-1, REGION_WIDTH) for image in images])
    return np.asarray(lines.take(order, axis=0))


@cache
def _plan(grids: tuple[Grid, ...]) -> tuple[list[tuple[int, int, int]], Array]:
    """How to make each size from an earlier one, and where in them all the regions' lines lie."""
    sizes, steps, order = [(VIEW_HEIGHT, VIEW_WIDTH)], list[tuple[int, int, int]](), []

    def index_of(height: int, width: int) -> int:
        if (height, width) not in sizes:
            steps.append(
                (index_of(min(2 * height, VIEW_HEIGHT), min(2 * width, VIEW_WIDTH)), height, width)
            )
            sizes.append((height, width))
        return sizes.index((height, width))

    for rows, columns in grids:
        index = index_of(rows * REGION_HEIGHT, columns * REGION_WIDTH)
        first = sum(height * width // REGION_WIDTH for height, width in sizes[:index])
        lines = np.arange(rows * REGION_HEIGHT * columns).reshape(rows, REGION_HEIGHT, columns)
        order.append(first + lines.swapaxes(1, 2).reshape(-1, REGION_HEIGHT))
    return steps, np.concatenate(order)


def _shrunk(image: Array, height: int, width: int) -> Array:
    """Halving bilinearly averages areas too. OpenCV is fastest if it halves both sides."""
    if image.shape == (2 * height, width):
        return cv2.addWeighted(image[::2], 0.5, image[1::2], 0.5, 0.25)
    if image.shape == (height, 2 * width):
        image = image.repeat(2, axis=0)
    return cv2.resize(image, (width, height))
