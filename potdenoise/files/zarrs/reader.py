"""A store's images as pages."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import zarr

from potdenoise.files.wording import LABELS_COPIED, passed_over
from potdenoise.files.zarrs.contents import METADATA_FILES, files_in, images_in, within_labels
from potdenoise.files.zarrs.meaning import axes_of, nodata_of, roles_of
from potdenoise.files.zarrs.slabs import Slabs
from potdenoise.files.zarrs.variables import variables_in
from potdenoise.image.axes import Axes
from potdenoise.image.image import (
    LARGEST_PAGE,
    Image,
    Metadata,
    Refusal,
    check_count,
    check_size,
)
from potdenoise.image.scenes import joined

SPARSEST = 1000  # a large array must store one in this many of its chunks


@dataclass(frozen=True)
class Pyramid:
    """One image in a store."""

    levels: list[str]  # its arrays, from the largest; a plain array is the one level ""
    axes: Axes


@dataclass(frozen=True)
class Store:
    path: Path | None  # of the source, if that is Zarr too
    pyramids: list[Pyramid]


def read(path: Path, names: str | None = None) -> Image:
    root, labels = zarr.open(path, mode="r"), within_labels(path)
    images, others = _chosen(root)
    pyramids, scenes, slabs = [], [], Slabs()
    count = 0
    for levels, roles in images:
        array = zarr.open_array(path / levels[0], mode="r")
        axes = Axes.named(array.shape, names) if names else axes_of(array, roles)
        nodata = nodata_of(array)
        _check_stored(array, path / levels[0], axes)
        check_count(count := count + math.prod(axes.stack))
        pyramids.append(Pyramid(levels, axes))
        fields = {"nodata": nodata, "categorical": labels, "streamed": True}
        pages = axes.pages(array.dtype, partial(slabs.read, array, axes), **fields)
        scenes.append(Image(pages, stack=axes.stack, axes=axes.stack_names))
    own = ("the Zarr attributes",) * bool(root.attrs)
    if isinstance(root, zarr.Group):
        own = ("the Zarr attributes and any other arrays",)
    file = Image(
        [],
        Store(path, pyramids),
        lambda: Metadata(others=own),
        notes=(LABELS_COPIED,) * labels + passed_over("Arrays", others),
    )
    return joined(scenes, file)


def _chosen(root: Any) -> tuple[list[tuple[list[str], list[str]]], list[str]]:
    """As `images_in` gives them, and the names of the arrays that are passed over."""
    if images := list(images_in(root)):
        return images, []
    pictures, others = variables_in(root)
    if not pictures:
        example = f", such as {others[0]}" if others else ""
        raise Refusal(f"no picture was found in this Zarr group. Name an array inside it{example}.")
    return [([name], roles_of(root[name])) for name in pictures], others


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
    chunks = (file for file in files_in(folder) if file.name not in METADATA_FILES)
    if (stored := sum(1 for _ in islice(chunks, needed))) < needed:
        raise Refusal(
            f"its header claims the shape {array.shape}, but the store holds only {stored} of "
            f"{claimed} chunks. Copy it again, or cut it to the part that was written."
        )
