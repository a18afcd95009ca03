"""Cutting samples of an image into the blocks that its noise is read from."""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.noise.sampling import PATCH_SIDE
from potdenoise.noise.values import Values

BLOCK_SIDE = 16
MOST_CELLS = 32  # along a side
# In robust ranges from the centre. Values further out, such as hot pixels, count as hidden.
FARTHEST = 100.0
# A block is used if no more than this share of it is hidden.
MOST_HIDDEN = 0.25
MOST_OUTLINE = 0.3  # of the blocks that are not blank
SOLID = 0.6  # of a subject's pixels have another beside them


def scaled(pixels: Array | float, values: Values) -> Array:
    """Float32, in robust ranges from the centre, which is the same for any scale and offset."""
    with np.errstate(over="ignore"):
        shifted = np.subtract(pixels, values.centre)
        shifted /= values.span
        return np.asarray(shifted, np.float32)


def cut_blocks(patches: Array, values: Values) -> tuple[Array, Array]:
    """Scaled (channels, blocks, 16, 16) from (frames, height, width, channels), and their cells."""
    count, height, width, channels = patches.shape
    down, across = height // BLOCK_SIDE, width // BLOCK_SIDE
    grid = np.empty((channels, count, down, across, BLOCK_SIDE, BLOCK_SIDE), np.float32)
    # A row of blocks at a time, since fresh memory for large temporaries costs more than the sums.
    for row in range(down):
        strip = patches[:, row * BLOCK_SIDE : (row + 1) * BLOCK_SIDE, : across * BLOCK_SIDE]
        pixels = scaled(strip, values).reshape(count, BLOCK_SIDE, across, BLOCK_SIDE, channels)
        grid[:, :, row] = pixels.transpose(4, 0, 2, 1, 3)
    blocks = grid.reshape(channels, -1, BLOCK_SIDE, BLOCK_SIDE)
    cells = np.tile(block_cells(down, across).ravel(), count)
    if blocks.min(initial=0) >= -FARTHEST and blocks.max(initial=0) <= FARTHEST:
        return blocks, cells
    return _mended(blocks, cells, np.abs(blocks).max(axis=0) <= FARTHEST)


def without_outline(blocks: Array, cells: Array) -> tuple[Array, Array]:
    """A small subject on a blank ground is mostly outline, whose steps would pass for noise."""
    middles = blocks[:, :, BLOCK_SIDE // 2]
    even = (middles == middles[..., :1]).all(axis=(0, 2))
    if 2 * even.sum() <= len(even):
        return blocks, cells
    ground = (blocks == np.median(middles[:, even, 0], axis=1)[:, None, None, None]).all(axis=0)
    blank = ground.all(axis=(1, 2))
    outline = (ground.all(axis=1) | ground.all(axis=2)).any(axis=1) & ~blank
    shown = ~ground[outline]
    # Few photons leave such blocks too, but they lie scattered.
    scattered = np.count_nonzero(shown[..., 1:] & shown[..., :-1]) < SOLID * np.count_nonzero(shown)
    if scattered or outline.sum() < MOST_OUTLINE * np.count_nonzero(~blank):
        return blocks, cells
    return blocks[:, ~outline], cells[~outline]


def cell_grid(height: int, width: int) -> tuple[int, int]:
    """The rows and columns of the equal parts of a sample, each of which gets its own level."""
    down, across = (min(max(1, round(side / PATCH_SIDE)), MOST_CELLS) for side in (height, width))
    return down, across


def block_cells(down: int, across: int) -> Array:
    """(down, across): the number of the cell that each block lies in."""
    rows, columns = cell_grid(down * BLOCK_SIDE, across * BLOCK_SIDE)
    row, column = np.arange(down) * rows // down, np.arange(across) * columns // across
    return row[:, None] * columns + column


def _mended(blocks: Array, cells: Array, visible: Array) -> tuple[Array, Array]:
    """The blocks with few hidden pixels, each replaced by a visible one two places away.

    A copy has the noise's full strength, which a mean of neighbours would not.
    """
    usable = visible.mean(axis=(1, 2)) >= 1 - MOST_HIDDEN
    blocks, visible = blocks[:, usable], visible[usable]
    block, row, column = np.nonzero(~visible)
    for down, across in ((2, 2), (0, 2), (2, 0), (3, 3), (1, 3), (3, 1)):
        source = block, row ^ down, column ^ across
        found = visible[source]
        blocks[:, block, row, column] = blocks[:, *source]
        block, row, column = block[~found], row[~found], column[~found]
    return np.delete(blocks, block, axis=1), np.delete(cells[usable], block)
