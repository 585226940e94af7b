"""The dense check: compares the query with the vote's best places, block by block.

The image is 32x64 cells of edges. A patch is 4x4 cells, reduced to 32 numbers by a basis learnt
from the route. A block is 2x2 patches, so a place is 4x8 blocks.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from region_drosonet_ros.arrays import Array
from region_drosonet_ros.matching.builder import GraphBuilder
from region_drosonet_ros.matching.edges import ORIENTATIONS, lift_shadows, oriented_edges
from region_drosonet_ros.matching.regions import REGION_HEIGHT, REGION_WIDTH
from region_drosonet_ros.matching.settings import Settings

ROWS, COLUMNS, CHANNELS = 32, 64, ORIENTATIONS + 3
PATCH, COMPONENTS = 4, 32
BLOCK_GRID = ROWS // (2 * PATCH), COLUMNS // (2 * PATCH)
BLOCKS, BLOCK_VALUES = BLOCK_GRID[0] * BLOCK_GRID[1], 4 * COMPONENTS
_SOBEL = np.outer([1, 2, 1], [-1, 0, 1]) / 4
_SIGNED_WEIGHT, _STRENGTH_WEIGHT = 0.35, 0.6
_SURROUNDINGS = 11
_SOFTNESS, _EMPTY = 1.0, 0.2
# In cells: how far the whole scene may slide, and how far each block may move on its own.
_SLIDE, _LOOSE_SIDEWAYS, _LOOSE_UPWARDS = 12, 3, 3
_UPWARD_PENALTY = 0.2
REACH = _SLIDE + _LOOSE_SIDEWAYS
_PEAK_WIDTH = 5
# AVX2 without VNNI adds two uint8 x int8 products in 16 bits. 2 * 127 * 127 just fits.
_QUERY_ZERO, _QUERY_SCALE, _PLACE_SCALE = 64, 63, 127


def add_cells(g: GraphBuilder, regions: str, settings: Settings) -> str:
    """Edges less their surroundings, from the finest grid: (1, CHANNELS, ROWS, COLUMNS)."""
    sizes = [rows * columns for rows, columns in settings.grids]
    finest = int(np.argmax(sizes))
    (rows, columns), first = settings.grids[finest], sum(sizes[:finest])
    size = [1, 1, 2 * ROWS, 2 * COLUMNS]
    halve = [rows * REGION_HEIGHT // 2, columns * REGION_WIDTH // 2] == size[2:]
    image = g('Slice', lift_shadows(g, regions, halve=halve), [first], [first + rows * columns])
    image = g('Reshape', image, [rows, columns, REGION_HEIGHT // (1 + halve), -1])
    image = g('Transpose', image, perm=[0, 2, 1, 3])
    if halve:
        image = g('Reshape', image, size)
    else:
        image = g('Reshape', image, [1, 1, rows * REGION_HEIGHT, -1])
        image = g('Resize', image, '', '', [1, 1, 4 * ROWS, 4 * COLUMNS], mode='linear')
        image = g('AveragePool', image, kernel_shape=[2, 2], strides=[2, 2])
    edges = oriented_edges(g, image, _SOBEL, cell_width=2, cells=(ROWS, COLUMNS))
    signed = g('Mul', edges.signed, _SIGNED_WEIGHT)
    cells = g('Concat', edges.unsigned, signed, g('Mul', edges.strength, _STRENGTH_WEIGHT), axis=1)
    surroundings = g('MatMul', _box_filter(ROWS), g('MatMul', cells, _box_filter(COLUMNS).T))
    return g('Sub', cells, surroundings)


def learn_basis(cells: Array, whitening: float) -> Array:
    """The route's principal patches as convolution kernels, from cells of several places."""
    windows = np.lib.stride_tricks.sliding_window_view(cells, (1, CHANNELS, PATCH, PATCH))
    patches = windows[:, :, ::3, ::3].reshape(-1, CHANNELS * PATCH**2)
    variances, vectors = np.linalg.eigh(patches.T @ patches / len(patches))
    variances, vectors = variances[-COMPONENTS:], vectors[:, -COMPONENTS:]
    basis = vectors / (variances.clip(0) + 1e-6) ** whitening
    basis /= np.linalg.norm(patches @ basis, axis=1).mean() + 1e-3
    return np.asarray(basis.T.reshape(COMPONENTS, CHANNELS, PATCH, PATCH), np.float32)


def add_patches(g: GraphBuilder, cells: str, basis: Array) -> str:
    """A row, shorter than 1, for the patch at each cell. Flat patches stay short."""
    components = g('Reshape', g('Conv', cells, basis, pads=[1] * 4), [COMPONENTS, -1])
    squared = g('MatMul', np.ones((1, COMPONENTS)), g('Mul', components, components))
    return g('Transpose', g('Div', components, g('Sqrt', g('Add', squared, _SOFTNESS))))


def add_blocks(g: GraphBuilder, patches: str) -> str:
    """What a map keeps of a place: int8, (BLOCKS, BLOCK_VALUES)."""
    chosen = g('Gather', patches, _patch_indices([0], [0])[:, 0])
    step, zero = np.array(1 / _PLACE_SCALE, np.float32), np.array(0, np.int8)
    return g('Reshape', g('QuantizeLinear', chosen, step, zero), [BLOCKS, BLOCK_VALUES])


def add_check(
    g: GraphBuilder, patches: str, candidates: str, count: int, blocks: Array, settings: Settings
) -> str:
    """Each block's fit, at its best height: (2 * REACH + 1 shifts, BLOCKS, candidates)."""
    shifts = 2 * REACH + 1
    upwards = _LOOSE_UPWARDS if settings.loose_blocks else 0
    zero = np.array(_QUERY_ZERO, np.uint8)
    query = g('QuantizeLinear', patches, np.array(1 / _QUERY_SCALE, np.float32), zero)
    query = g('Concat', query, np.full((1, COMPONENTS), zero), axis=0)  # For beyond the border.
    # Blocks side by side meet mostly the same windows of the query, so they are taken in pairs.
    pairs, apart = BLOCKS // 2, 2 * PATCH
    wanted = _patch_indices(range(-upwards, upwards + 1), range(-REACH, REACH + apart + 1))[::2]
    # Every block position once, then the windows: far fewer small copies than in one step.
    positions, which = np.unique(wanted.reshape(-1, 4), axis=0, return_inverse=True)
    every_block = g('Reshape', g('Gather', query, positions), [-1, BLOCK_VALUES])
    windows = g('Gather', every_block, which.reshape(pairs, -1).astype(np.int32))
    paired = blocks.reshape(-1, pairs, 2, BLOCK_VALUES).swapaxes(2, 3).reshape(len(blocks), -1)
    stored = g(
        'Reshape', g('Transpose', g('Gather', paired, candidates)), [pairs, BLOCK_VALUES, -1]
    )
    fits = g('MatMulInteger', windows, stored, zero)

    rise = abs(np.arange(-upwards, upwards + 1)) / _LOOSE_UPWARDS
    weights = (1 - _UPWARD_PENALTY * rise) / (4 * _QUERY_SCALE * _PLACE_SCALE)
    fits = g('DequantizeLinear', g('Reshape', fits, [pairs, len(rise), -1]), weights, axis=1)
    best = g('Reshape', g('ReduceMax', fits, axes=[1]), [-1, count])
    shift, pair, side = np.ix_(range(shifts), range(pairs), range(2))
    rows = 2 * (pair * (shifts + apart) + shift + side * apart) + side
    return g('Relu', g('Gather', best, rows.reshape(shifts, BLOCKS)))


class BlockFits(NamedTuple):
    """The last axis is the candidates'."""

    best: Array
    """Each block's fit, where the scene as a whole fits best."""
    elsewhere: Array
    """Its best fit at any other shift."""
    whole: Array
    relative: Array
    """`whole` as a share of what the place's own view would get."""
    by_shift: Array
    """(shifts, blocks, candidates)"""
    seen: float
    """The share of the blocks that these are."""


def summarise(block_fit: Array, own: Array, seen: Array, settings: Settings) -> BlockFits:
    """Let the scene slide, and each of the `seen` blocks move a little further on its own."""
    fits = block_fit if len(seen) == BLOCKS else block_fit.take(seen, axis=1)
    (_, blocks, count), size = fits.shape, fits[0].size
    loose, reach = fits, 1
    while reach < (width := 2 * _LOOSE_SIDEWAYS * settings.loose_blocks + 1):
        step = min(reach, width - reach)
        loose, reach = np.maximum(loose[:-step], loose[step:]), reach + step
    # Squared, so that a few blocks that fit well count for more than many that fit a little.
    mean, entries, steps = _index_tables(blocks, count)
    by_slide = mean @ np.square(loose)
    whole = np.sqrt(by_slide.max(axis=0))
    first = (entries + size * by_slide.argmax(axis=0)).ravel()
    best = loose.take(first)
    peak = first + ((fits.take(first + steps[:width]) == best) * steps[:width]).max(axis=0)
    others = np.empty((len(fits) + _PEAK_WIDTH - 1, blocks, count), np.float32)
    inner = others[_PEAK_WIDTH // 2 : -(_PEAK_WIDTH // 2)]
    inner[...] = fits
    others.ravel()[peak + steps[:_PEAK_WIDTH]] = 0
    return BlockFits(
        best.reshape(blocks, count), inner.max(axis=0), whole, whole / own, fits, blocks / BLOCKS
    )


@cache
def _index_tables(blocks: int, count: int) -> tuple[Array, Array, Array]:
    """For a mean over blocks, and for flat indices, which NumPy follows far faster than others."""
    entries = np.arange(blocks * count).reshape(blocks, count)
    steps = entries.size * np.arange(2 * _LOOSE_SIDEWAYS + 1)[:, None]
    return np.full(blocks, 1 / blocks, np.float32), entries, steps


def own_fit(blocks: Array, empty: tuple[int, ...]) -> Array:
    """The fit that each place has to itself, which is less for a bare scene."""
    fits = np.delete(_own_block_fits(blocks), empty, axis=1)
    return np.asarray(np.sqrt(np.square(fits).mean(axis=1)) + 1e-6)


def empty_blocks(blocks: Array) -> tuple[int, ...]:
    """Those in which hardly any place shows anything."""
    usual = np.median(_own_block_fits(blocks), axis=0)
    return tuple(np.flatnonzero(usual < _EMPTY * usual.max()).tolist())


def _own_block_fits(blocks: Array) -> Array:
    return np.asarray(
        np.einsum('pbv,pbv->pb', blocks, blocks, dtype=np.int32) / (4 * _PLACE_SCALE**2)
    )


def best_shift(fits: Array) -> float:
    """The peak of (shifts, blocks), refined by a parabola, as a share of the width."""
    fit = np.square(fits).sum(axis=1)
    peak = int(fit.argmax())
    shift = float(peak - len(fit) // 2)
    if 0 < peak < len(fit) - 1:
        left, middle, right = fit[peak - 1 : peak + 2].tolist()
        shift += (left - right) / (2 * (left - 2 * middle + right))
    return shift / COLUMNS if fit[peak] > 0 else 0.0


def _patch_indices(moves: Sequence[int], shifts: Sequence[int]) -> Array:
    """For each block, vertical move and shift, the rows of its four patches; -1 off the image."""
    block_row, block_column, down, across, patch_row, patch_column = np.ix_(
        range(0, ROWS, 2 * PATCH),
        range(0, COLUMNS, 2 * PATCH),
        moves,
        shifts,
        (0, PATCH),
        (0, PATCH),
    )
    rows, columns = ROWS - PATCH + 3, COLUMNS - PATCH + 3
    row, column = 1 + block_row + down + patch_row, 1 + block_column + across + patch_column
    inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
    return np.where(inside, row * columns + column, -1).astype(np.int32).reshape(BLOCKS, -1, 4)


def _box_filter(size: int) -> Array:
    near = abs(np.arange(size)[:, None] - np.arange(size)) <= _SURROUNDINGS // 2
    return np.asarray(near / near.sum(axis=1, keepdims=True), np.float32)
