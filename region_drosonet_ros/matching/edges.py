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
    g: GraphBuilder, images: str, derivative: Array, stride: int, cell: tuple[int, int]
) -> Edges:
    angles = np.arange(ORIENTATIONS)[:, None, None, None] * np.pi / ORIENTATIONS
    kernels = 16 * (np.cos(angles) * derivative + np.sin(angles) * derivative.T)
    # Rising and falling edges as eight rectified channels are what onnxruntime's blocked layout
    # pools fastest. Their sum is the edge's size, and their difference its sign.
    both_signs = np.concatenate([kernels, -kernels])
    responses = g('Relu', g('Conv', images, both_signs, strides=[stride, stride]))
    # The border has no derivative, so the outer cells average fewer values.
    pads = [1, 1, 1, 1] if stride == 1 else [0, 0, 1, 1]
    pooled = g('AveragePool', responses, kernel_shape=cell, strides=cell, pads=pads)
    rising, falling = g.several(2, 'Split', pooled, axis=1)
    unsigned = g('Add', rising, falling)
    signed = g('Gather', g('Sub', rising, falling), [0, ORIENTATIONS // 2], axis=1)
    energy = g('Add', g('ReduceMean', unsigned, axes=[1]), _CONTRAST_FLOOR)
    return Edges(g('Div', unsigned, energy), g('Div', signed, energy), g('Log', energy))
