"""Zarr and OME-Zarr, a block at a time. The output starts as a copy of all but the chunks."""

import math
import os
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice, product, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from potdenoise.arrays import Array, Region, Sliceable
from potdenoise.extras import needs_extra
from potdenoise.files.formats import ZARR_MARKS, is_zarr
from potdenoise.files.pyramids import boxes, shrink
from potdenoise.files.zarr_meaning import axes_of, axis_role, is_labels, nodata_of
from potdenoise.image.axes import Axes, Box, stacked_axes
from potdenoise.image.image import (
    LARGEST_PAGE,
    SMALL_PAGE_BYTES,
    Image,
    Metadata,
    Page,
    Refusal,
    check_count,
    check_size,
)
from potdenoise.image.scenes import joined, scenes_of
from potdenoise.image.tiles import corners, relative, sides, whole

with needs_extra("dask", "Zarr"):
    import zarr

    from potdenoise.files.zarr_depth import retype_levels, retype_store

BLOCK_SAMPLES = 2**24
CACHE_BYTES = 2**29
# Chunks that span many pages get larger blocks, or those would be mostly margins.
DEEP_BLOCK_FACTOR = 4
NEW_CHUNK = 1024
SPARSEST = 1000  # a large array must store one in this many of its chunks
METADATA_FILES = {*ZARR_MARKS, ".zattrs", ".zmetadata"}


@dataclass(frozen=True)
class Pyramid:
    """One image in a store."""

    levels: list[str]  # its arrays, from the largest; a plain array is the one level ""
    axes: Axes


@dataclass(frozen=True)
class Store:
    path: Path | None  # of the source, if that is Zarr too
    pyramids: list[Pyramid]


@dataclass(frozen=True)
class Block:
    """A box of one level. It holds whole chunks, so no two blocks write to the same file."""

    pyramid: int
    level: int
    box: Box


def read(path: Path, names: str | None = None) -> Image:
    root, labels = zarr.open(path, mode="r"), _within_labels(path)
    pyramids, scenes, slabs = [], [], _Slabs()
    count = 0
    for levels, roles in _images(root):
        array = zarr.open_array(path / levels[0], mode="r")
        axes = Axes.named(array.shape, names) if names else axes_of(array, roles)
        nodata = nodata_of(array)
        _check_stored(array, path / levels[0], axes)
        check_count(count := count + math.prod(axes.stack))
        pyramids.append(Pyramid(levels, axes))
        fields = {"nodata": nodata, "categorical": labels, "streamed": True}
        pages = axes.pages(array.dtype, partial(slabs.read, array, axes), **fields)
        scenes.append(Image(pages, stack=axes.stack, axes=axes.stack_names))
    if not pyramids:
        raise Refusal("this Zarr group holds no OME-Zarr image. Name one of the arrays inside it.")
    file = Image(
        [],
        Store(path, pyramids),
        lambda: Metadata(others=("the Zarr attributes",) if root.attrs else ()),
        notes=("It holds labels, which are copied as they are.",) * labels,
    )
    return joined(scenes, file)


def holds_one_image(path: Path) -> bool:
    """Whether a store has nothing in it but one image, with its levels, labels and metadata."""
    try:
        ((levels, _),) = _images(zarr.open(path, mode="r"))
    except Exception:  # several images, none, or a store that cannot be understood
        return False
    image = Path(levels[0]).parent
    arrays = "|".join(re.escape(f"{Path(level).as_posix()}/" if level else "") for level in levels)
    labels = re.escape((image / "labels").as_posix())
    chunk = re.compile(rf"({arrays}|{labels}/.+/)(c[./])?\d+([./]\d+)*")
    holders = {folder for level in levels for folder in (Path(level), *Path(level).parents)}
    return all(
        (file.parent in holders or file.is_relative_to(image / "labels") or file.parts[0] == "OME")
        if file.name in {*METADATA_FILES, "METADATA.ome.xml", ".DS_Store"}
        else chunk.fullmatch(file.as_posix())
        for file in (file.relative_to(path) for file in _files(path))
    )


def write(image: Image, path: Path, quality: int | None) -> None:
    create(image, path)
    filler = Filler(image, path)
    for round_ in rounds(image, path):
        for block in round_:
            filler.fill(block)


def create(image: Image, path: Path) -> None:
    """The store with its metadata, and with no pixels yet in the arrays that will be filled."""
    store = _store(image)
    if store.path is None:
        axes = store.pyramids[0].axes
        chunks = sides(axes.box([slice(0, 1)] * len(axes.stack), (slice(0, NEW_CHUNK),) * 2))
        chunks = tuple(map(min, chunks, axes.shape))
        first = image.pages[0]
        # An attribute says so too, since a fill value of 0 would not.
        stated = first.nodata is not None and math.isfinite(first.nodata)
        marks: Any = {"fill_value": first.nodata, "attributes": {"missing_value": first.nodata}}
        marks = marks if stated else {}
        zarr.create_array(str(path), shape=axes.shape, dtype=first.dtype, chunks=chunks, **marks)
        return
    refilled = {
        store.path / pyramid.levels[level]
        for pyramid in store.pyramids
        for level in _new_levels(image, pyramid)
    }

    def chunks_in(folder: str, names: list[str]) -> set[str]:
        return set(names) - METADATA_FILES if Path(folder) in refilled else set()

    shutil.copytree(store.path, path, ignore=chunks_in, copy_function=shutil.copyfile)
    # Folders take the source's permissions, and archives are often read-only.
    for folder in [path, *filter(Path.is_dir, path.rglob("*"))]:
        folder.chmod(folder.stat().st_mode | 0o700)
    if image.retyped:
        for pyramid, first in zip(store.pyramids, _first_pages(image), strict=True):
            if first.stretch:
                retype_levels(path, pyramid.levels, first)
        retype_store(path, image.pages[0])


def rounds(image: Image, path: Path) -> Iterator[list[Block]]:
    """The blocks of a round may be filled at once, after the round before."""
    pyramids = _store(image).pyramids
    for level in range(max(len(_new_levels(image, pyramid)) for pyramid in pyramids)):
        yield [
            Block(number, level, box)
            for number, pyramid in enumerate(pyramids)
            if level < len(pyramid.levels)
            for box in _boxes(pyramid, level, path)
        ]


def first_page(image: Image, block: Block) -> int:
    *earlier, axes = (pyramid.axes for pyramid in _store(image).pyramids[: block.pyramid + 1])
    number = 0
    for axis in axes.stack_axes:
        number = number * axes.shape[axis] + block.box[axis].start
    return number + sum(math.prod(each.stack) for each in earlier)


class Filler:
    """Writes blocks. Pages stay open from one to the next, since opening one may decode it."""

    def __init__(self, image: Image, path: Path) -> None:
        self._path, self._pyramids = path, _store(image).pyramids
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


class _Slabs:
    """Reads a region of all the pages that share chunks at once, so as to decode those once."""

    def __init__(self) -> None:
        self._group: object = None
        self._recent: dict[object, Array] = {}

    def read(self, array: Any, axes: Axes, index: tuple[int, ...], region: Region) -> Array:
        depths = [array.chunks[axis] for axis in axes.stack_axes]
        height, width, samples = axes.page_shape
        pixel_bytes = math.prod(depths) * samples * array.dtype.itemsize
        small = height * width * pixel_bytes <= SMALL_PAGE_BYTES
        outer = whole(axes.page_shape) if small else region
        size = math.prod(sides(outer)) * pixel_bytes
        if not small and (math.prod(depths) == 1 or size > CACHE_BYTES):
            box = axes.box([slice(at, at + 1) for at in index], region)
            return axes.arranged(array[box])[(0,) * len(index)]

        pages = [_chunk_around(at, depth) for at, depth in zip(index, depths, strict=True)]
        if self._group != (id(array), pages):
            self._group, self._recent = (id(array), pages), {}
        if (key := corners(outer)) not in self._recent:
            while sum(slab.nbytes for slab in self._recent.values()) + size > CACHE_BYTES:
                del self._recent[next(iter(self._recent))]
            self._recent[key] = axes.arranged(array[axes.box(pages, outer)])
        within = (at % depth for at, depth in zip(index, depths, strict=True))
        return self._recent[key][(*within, *relative(region, outer))]


def _chunk_around(index: int, depth: int) -> slice:
    return slice(index // depth * depth, (index // depth + 1) * depth)


def _images(node: Any) -> Iterator[tuple[list[str], list[str]]]:
    """Each image's levels and the roles of its axes. Plates nest them; labels are no images."""
    if isinstance(node, zarr.Array):
        attributes: Any = node.attrs  # where xarray names the axes in Zarr 2
        names = getattr(node.metadata, "dimension_names", None)
        yield [""], [axis_role(name) for name in names or attributes.get("_ARRAY_DIMENSIONS", [])]
        return
    attributes = node.attrs.get("ome", node.attrs)
    if "multiscales" not in attributes:
        for name, group in sorted(node.groups()):
            yield from () if name == "labels" or is_labels(group) else _images(group)
    else:
        scales = attributes["multiscales"][0]
        levels = [str(Path(node.path, dataset["path"])) for dataset in scales["datasets"]]
        if any(Path(level).is_absolute() or ".." in Path(level).parts for level in levels):
            raise ValueError("a level lies outside the store")
        names = [axis_role(axis) for axis in scales.get("axes", "tczyx")]
        yield levels, names


def _check_stored(array: Any, folder: Path, axes: Axes) -> None:
    """Chunks may be left out, so a few bytes of header can claim years of work."""
    check_count(math.prod(axes.stack))
    check_size(axes.page_shape, array.dtype, streamed=True)
    if math.prod(axes.stack) <= SPARSEST and array.size <= LARGEST_PAGE:
        return
    claimed = math.prod(
        -(-side // step)
        for side, step in zip(array.shape, array.shards or array.chunks, strict=True)
    )
    needed = math.ceil(claimed / SPARSEST)
    chunks = (file for file in _files(folder) if file.name not in METADATA_FILES)
    if (stored := sum(1 for _ in islice(chunks, needed))) < needed:
        raise Refusal(
            f"its header claims the shape {array.shape}, but the store holds only {stored} of "
            f"{claimed} chunks. Copy it again, or cut it to the part that was written."
        )


def _files(folder: Path) -> Iterator[Path]:
    return (
        Path(parent, name)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
    )


def _within_labels(path: Path) -> bool:
    """Whether it is a label image, or a level of one."""
    near = takewhile(is_zarr, [path.resolve(), *path.resolve().parents])
    return any(
        is_labels(zarr.open(folder, mode="r"))
        or (folder.name == "labels" and is_zarr(folder.parent))
        for folder in near
    )


def _store(image: Image) -> Store:
    return image.native or Store(None, [Pyramid([""], stacked_axes(image))])


def _new_levels(image: Image, pyramid: Pyramid) -> range:
    return range(len(pyramid.levels) if image.pages[0].denoised or image.retyped else 1)


def _first_pages(image: Image) -> list[Page]:
    return [scene.pages[0] for scene in scenes_of(image).values()]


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
