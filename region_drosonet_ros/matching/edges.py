"""Oriented edges: the image features that both the units and the dense check start from."""

from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.matching.builder import FLOAT, GraphBuilder

ORIENTATIONS = 4
# In grey levels. Keeps the sensor noise of flat areas from being scaled up into edges.
_CONTRAST_FLOOR = 2.0


class Edges(NamedTuple):
    """Values of shape (images, channels, cell rows, cell columns)."""

    unsigned: str
    """Four channels. They survive the change from day to night."""
    signed: str
    """Two channels, across and down. They survive the change of season."""
    strength: str
    """One channel: the logarithm of what the others were divided by."""


def lift_shadows(g: GraphBuilder, pixels: str) -> str:
    """From uint8 to floats on a square-root curve, 0 to 16."""
    return g('Sqrt', g('Cast', pixels, to=FLOAT))


def oriented_edges(
    g: GraphBuilder,
    images: str,
    derivative: Array,
    stride: int,
    cell_width: int,
    cells: tuple[int, int],
) -> Edges:
    """A cell is two rows of responses high."""
    angles = np.arange(ORIENTATIONS)[:, None, None, None] * np.pi / ORIENTATIONS
    kernels = 16 * (np.cos(angles) * derivative + np.sin(angles) * derivative.T)
    # onnxruntime pools sixteen channels several times faster than fewer. So rising and falling
    # edges get their own, and so do a cell's upper and lower row.
    both_signs = np.concatenate([kernels, -kernels])
    both_rows = [
        np.pad(both_signs, [(0, 0), (0, 0), rows, (0, 0)]) for rows in ((0, stride), (stride, 0))
    ]
    before = int(stride == 1)
    responses = g(
        'Conv',
        images,
        np.concatenate(both_rows),
        strides=[2 * stride, stride],
        pads=[before, 0, stride, 0],
    )
    cell = [1, cell_width]
    pooled = g(
        'AveragePool', g('Relu', responses), kernel_shape=cell, strides=cell, pads=[0, before, 0, 1]
    )
    # The border has no derivative, so the outer cells average fewer values.
    shares = np.full((2, *cells), 0.5)
    shares[0, -1], shares[1, -1] = 1, 0
    shares[0, :before], shares[1, :before] = 0, 1
    upper, lower = g.several(
        2, 'Split', g('Mul', pooled, shares.repeat(len(both_signs), 0)), axis=1
    )
    rising, falling = g.several(2, 'Split', g('Add', upper, lower), axis=1)
    unsigned = g('Add', rising, falling)
    signed = g('Gather', g('Sub', rising, falling), [0, ORIENTATIONS // 2], axis=1)
    energy = g('Add', g('ReduceMean', unsigned, axes=[1]), _CONTRAST_FLOOR)
    return Edges(g('Div', unsigned, energy), g('Div', signed, energy), g('Log', energy))
