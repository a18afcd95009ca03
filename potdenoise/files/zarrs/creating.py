"""The output before its pixels: a copy of all but the chunks, or else a new array."""

import math
import shutil
from pathlib import Path
from typing import Any

import zarr

from potdenoise.files.zarrs.contents import METADATA_FILES
from potdenoise.files.zarrs.reader import Pyramid, Store
from potdenoise.files.zarrs.retyping import retype_levels, retype_store
from potdenoise.image.axes import Axes, stacked_axes
from potdenoise.image.image import (
    Image,
    Page,
)
from potdenoise.image.scenes import scenes_of
from potdenoise.image.tiles import sides

NEW_CHUNK = 1024


def create(image: Image, path: Path) -> None:
    store = store_of(image)
    if store.path is None:
        _create_array(image.pages[0], store.pyramids[0].axes, path)
        return
    refilled = {
        store.path / pyramid.levels[level]
        for pyramid in store.pyramids
        for level in new_levels(image, pyramid)
    }

    def chunks_in(folder: str, names: list[str]) -> set[str]:
        return set(names) - METADATA_FILES if Path(folder) in refilled else set()

    shutil.copytree(store.path, path, ignore=chunks_in, copy_function=shutil.copyfile)
    # Folders take the source's permissions, and archives are often read-only.
    for folder in [path, *filter(Path.is_dir, path.rglob("*"))]:
        folder.chmod(folder.stat().st_mode | 0o700)
    if image.retyped:
        for pyramid, scene in zip(store.pyramids, scenes_of(image).values(), strict=True):
            if scene.retyped:
                retype_levels(path, pyramid.levels, scene.pages[0])
        retype_store(path, image.pages[0])


def store_of(image: Image) -> Store:
    return image.native or Store(None, [Pyramid([""], stacked_axes(image))])


def new_levels(image: Image, pyramid: Pyramid) -> range:
    """Those that are filled anew. The others are copied."""
    return range(len(pyramid.levels) if image.pages[0].denoised or image.retyped else 1)


def _create_array(page: Page, axes: Axes, path: Path) -> None:
    largest = axes.box([slice(0, 1)] * len(axes.stack), (slice(0, NEW_CHUNK),) * 2)
    chunks = tuple(map(min, sides(largest), axes.shape))
    marks: dict[str, Any] = {}
    if page.nodata is not None and math.isfinite(page.nodata):
        # An attribute says so too, since a fill value of 0 would not.
        marks = {"fill_value": page.nodata, "attributes": {"missing_value": page.nodata}}
    zarr.create_array(str(path), shape=axes.shape, dtype=page.dtype, chunks=chunks, **marks)
