"""What a store holds: its images, its labels and its files."""

import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

import zarr

from potdenoise.files.formats import ZARR_MARKS, is_zarr
from potdenoise.files.zarrs.meaning import is_labels, roles_of
from potdenoise.image.axis_names import axis_role

METADATA_FILES = {*ZARR_MARKS, ".zattrs", ".zmetadata"}


def images_in(node: Any) -> Iterator[tuple[list[str], list[str]]]:
    """Each image's levels and the roles of its axes. Plates nest them; labels are no images."""
    if isinstance(node, zarr.Array):
        yield [""], roles_of(node)
        return
    attributes = node.attrs.get("ome", node.attrs)
    if "multiscales" not in attributes:
        for name, group in sorted(node.groups()):
            yield from () if name == "labels" or is_labels(group) else images_in(group)
    else:
        scales = attributes["multiscales"][0]
        levels = [str(Path(node.path, dataset["path"])) for dataset in scales["datasets"]]
        if any(Path(level).is_absolute() or ".." in Path(level).parts for level in levels):
            raise ValueError("a level lies outside the store")
        names = [axis_role(axis) for axis in scales.get("axes", "tczyx")]
        yield levels, names


def holds_one_image(path: Path) -> bool:
    """Whether a store has nothing in it but one image, with its levels, labels and metadata."""
    try:
        ((levels, _),) = images_in(zarr.open(path, mode="r"))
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
        for file in (file.relative_to(path) for file in files_in(path))
    )


def files_in(folder: Path) -> Iterator[Path]:
    return (
        Path(parent, name)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
    )


def within_labels(path: Path) -> bool:
    """Whether it is a label image, or a level of one."""
    near = takewhile(is_zarr, [path.resolve(), *path.resolve().parents])
    return any(
        is_labels(zarr.open(folder, mode="r"))
        or (folder.name == "labels" and is_zarr(folder.parent))
        for folder in near
    )
