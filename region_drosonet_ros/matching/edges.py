"""Oriented edges: the image features that both the units and the dense check start from."""

from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.matching.builder import FLOAT, GraphBuilder
from region_drosonet_ros.matching.regions import REGION_HEIGHT, REGION_WIDTH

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


def lift_shadows(g: GraphBuilder, regions: str, *, halve: bool) -> str:
    """From uint8 regions to floats on a square-root curve, 0 to 32: (regions, 1, rows, columns)."""
    rows, columns = REGION_HEIGHT // (1 + halve), REGION_WIDTH // (1 + halve)
    if halve:
        # An integer product sums four pixels far faster than pooling does.
        squares = np.tile(np.eye(columns, dtype=np.int8).repeat(2, axis=0), (2, 1))
        two_lines = g('Reshape', regions, [-1, len(squares)])
        sums = g('Cast', g('MatMulInteger', two_lines, squares), to=FLOAT)
    else:
        sums = g('Mul', g('Cast', regions, to=FLOAT), 4.0)
    return g('Reshape', g('Sqrt', sums), [-1, 1, rows, columns])


def oriented_edges(
    g: GraphBuilder, images: str, derivative: Array, cell_width: int, cells: tuple[int, int]
) -> Edges:
    """A cell is two rows of responses high."""
    angles = np.arange(ORIENTATIONS)[:, None, None, None] * np.pi / ORIENTATIONS
    kernels = 8 * (np.cos(angles) * derivative + np.sin(angles) * derivative.T)
    # onnxruntime pools sixteen channels several times faster than fewer. So rising and falling
    # edges get their own, and so do a cell's upper and lower row.
    both_signs = np.concatenate([kernels, -kernels])
    both_rows = [np.pad(both_signs, [(0, 0), (0, 0), rows, (0, 0)]) for rows in ((0, 1), (1, 0))]
    before = len(derivative) - 2
    responses = g('Conv', images, np.concatenate(both_rows), strides=[2, 1], pads=[before, 0, 1, 0])
    cell = [1, cell_width]
    pooled = g(
        'AveragePool', g('Relu', responses), kernel_shape=cell, strides=cell, pads=[0, before, 0, 1]
    )
    # The border has no derivative, so the outer cells average fewer values.
    shares = np.full((2, *cells), 0.5)
    shares[0, -1], shares[1, -1] = 1, 0
    shares[0, :before], shares[1, :before] = 0, 1
    weighted = g('Reshape', g('Mul', pooled, shares.repeat(len(both_signs), 0)), [0, 0, -1])
    sums = g('Reshape', g('MatMul', _sums_of_channels(), weighted), [0, 0, *cells])
    unsigned, signed, mean = g.several(3, 'Split', sums, [ORIENTATIONS, 2, 1], axis=1)
    energy = g('Add', mean, _CONTRAST_FLOOR)
    return Edges(g('Div', unsigned, energy), g('Div', signed, energy), g('Log', energy))


def _sums_of_channels() -> Array:
    """From both rows' rising and falling edges: the unsigned, the signed, and the former's mean."""
    one = np.eye(ORIENTATIONS)
    unsigned, signed = np.c_[one, one], np.c_[one, -one][:: ORIENTATIONS // 2]
    return np.tile(np.vstack([unsigned, signed, unsigned.mean(axis=0)]), 2)
