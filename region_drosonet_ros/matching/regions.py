"""Cutting a view into the grey 64x32 regions that the graph takes."""

import cv2
import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.matching.settings import Grid

REGION_WIDTH, REGION_HEIGHT = 64, 32


def partition(view: Array, grids: tuple[Grid, ...]) -> Array:
    """The regions of each grid in turn, row by row."""
    scaled = {view.shape: view}

    def at_size(height: int, width: int) -> Array:
        # Halving bilinearly averages areas too, and several times faster than INTER_AREA.
        if (height, width) not in scaled:
            larger = min(2 * height, view.shape[0]), min(2 * width, view.shape[1])
            scaled[height, width] = cv2.resize(at_size(*larger), (width, height))
        return scaled[height, width]

    regions = np.empty((sum(r * c for r, c in grids), REGION_HEIGHT, REGION_WIDTH), np.uint8)
    first = 0
    for rows, columns in grids:
        image = at_size(rows * REGION_HEIGHT, columns * REGION_WIDTH)
        cells = image.reshape(rows, REGION_HEIGHT, columns, REGION_WIDTH).swapaxes(1, 2)
        regions[first : first + rows * columns].reshape(cells.shape)[...] = cells
        first += rows * columns
    return regions
