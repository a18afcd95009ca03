"""Filling a store in blocks, which one process or a cluster may write."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import zarr

from potdenoise.arrays import Array, Sliceable
from potdenoise.files.pyramids import boxes, shrink
from potdenoise.files.zarrs.creating import create, new_levels, store_of
from potdenoise.files.zarrs.reader import Pyramid
from potdenoise.image.axes import Box
from potdenoise.image.image import (
    Image,
    Page,
)
from potdenoise.image.tiles import sides

BLOCK_SAMPLES = 2**24
# Chunks that span many pages get larger blocks, or those would be mostly margins.
DEEP_BLOCK_FACTOR = 4


@dataclass(frozen=True)
class Block:
    """A box of one level. It holds whole chunks, so no two blocks write to the same file."""

    pyramid: int
    level: int
    box: Box


def write(image: Image, path: Path, quality: int | None) -> None:
    create(image, path)
    filler = Filler(image, path)
    for round_ in rounds(image, path):
        for block in round_:
            filler.fill(block)


def rounds(image: Image, path: Path) -> Iterator[list[Block]]:
    """The blocks of a round may be filled at once, after the round before."""
    pyramids = store_of(image).pyramids
    for level in range(max(len(new_levels(image, pyramid)) for pyramid in pyramids)):
        yield [
            Block(number, level, box)
            for number, pyramid in enumerate(pyramids)
            if level < len(pyramid.levels)
            for box in _boxes(pyramid, level, path)
        ]


def first_page(image: Image, block: Block) -> int:
    *earlier, axes = (pyramid.axes for pyramid in store_of(image).pyramids[: block.pyramid + 1])
    number = 0
    for axis in axes.stack_axes:
        number = number * axes.shape[axis] + block.box[axis].start
    return number + sum(math.prod(each.stack) for each in earlier)


class Filler:
    """Writes blocks. Pages stay open from one to the next, since opening one may decode it."""

    def __init__(self, image: Image, path: Path) -> None:
        self._path, self._pyramids = path, store_of(image).pyramids
        pages = iter(image.pages)
        self._pages: list[dict[tuple[int, ...], Page]] = [
            {index: next(pages) for index in np.ndindex(pyramid.axes.stack)}
            for pyramid in self._pyramids
        ]
        self._first: Page | None = None
        self._opened: list[Sliceable] = []

    def fill(self, block: Block) -> None:
        pyramid = self._pyramids[block.pyramid]
        levels = pyramid.levels
        target = zarr.open_array(self._path / levels[block.level], mode="r+")
        if block.level == 0:
            values = self._gather(block, target.dtype)
        else:
            upper = zarr.open_array(self._path / levels[block.level - 1], mode="r")
            nodata = next(iter(self._pages[block.pyramid].values())).nodata
            values = shrink(upper, target.shape, block.box, nodata)
        # Zarr's threads would write on after Ctrl-C, into a folder that has been cleaned up.
        # Leaving this block waits for them.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(target.__setitem__, block.box, values).result()

    def _gather(self, block: Block, dtype: np.dtype) -> Array:
        axes, box = self._pyramids[block.pyramid].axes, block.box
        indices = product(*(range(box[axis].start, box[axis].stop) for axis in axes.stack_axes))
        pages = [self._pages[block.pyramid][index] for index in indices]
        if pages[0] is not self._first:
            self._first, self._opened = pages[0], [page.open() for page in pages]
        values = np.empty(sides(box), dtype)
        arranged = axes.arranged(values)
        for place, pixels in zip(np.ndindex(arranged.shape[:-3]), self._opened, strict=True):
            arranged[place] = pixels[box[axes.rows], box[axes.columns]]
        return values


def _boxes(pyramid: Pyramid, level: int, path: Path) -> list[Box]:
    """A level in blocks of whole shards or chunks, one group of pages after another."""
    axes, array = pyramid.axes, zarr.open_array(path / pyramid.levels[level], mode="r")
    block = list(array.shards or array.chunks)
    if axes.samples is not None:
        block[axes.samples] = array.shape[axes.samples]
    depth = math.prod(block) // (block[axes.rows] * block[axes.columns])
    if level:
        upper = zarr.open_array(path / pyramid.levels[level - 1], mode="r")
        samples = BLOCK_SAMPLES * array.size // upper.size
    else:
        samples = BLOCK_SAMPLES * min(depth, DEEP_BLOCK_FACTOR)
    tall = max(1, math.isqrt(samples // depth) // block[axes.rows]) * block[axes.rows]
    wide = samples // (depth * min(tall, array.shape[axes.rows]))
    block[axes.rows] = tall
    block[axes.columns] *= max(1, wide // block[axes.columns])
    found = boxes(array.shape, block)
    return sorted(found, key=lambda box: [box[axis].start for axis in axes.stack_axes])
