"""Cutting a view into the grey 64x32 regions that the graph takes."""

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.model.settings import Grid

REGION_WIDTH, REGION_HEIGHT = 64, 32


def partition(view: Array, grids: tuple[Grid, ...]) -> Array:
    """The regions of each grid in turn, row by row."""
    regions = []
    for rows, columns in grids:
        scaled = _resize(view, columns * REGION_WIDTH, rows * REGION_HEIGHT)
        cells = scaled.reshape(rows, REGION_HEIGHT, columns, REGION_WIDTH).swapaxes(1, 2)
        regions.append(cells.reshape(-1, REGION_HEIGHT, REGION_WIDTH))
    return np.concatenate(regions)


def _resize(image: Array, width: int, height: int) -> Array:
    # Halving bilinearly averages areas too, and several times faster than INTER_AREA.
    while image.shape != (height, width):
        now_height, now_width = image.shape
        image = cv2.resize(image, (max(now_width // 2, width), max(now_height // 2, height)))
    return image
