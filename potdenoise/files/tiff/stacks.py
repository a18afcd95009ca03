"""The stacks that a TIFF's pages make up, where its description names their axes."""

import math
from typing import Any

import numpy as np
from tifffile import TiffFile

from potdenoise.image.axes import first_of_each
from potdenoise.image.image import Image
from potdenoise.image.scenes import Layout, with_scenes

# These say where each plane is. It may be anywhere, even in another file of the data set.
INDEXED = ("ome", "mmstack")


def with_stacks(image: Image, file: TiffFile, offsets: list[int]) -> Image:
    """`offsets` are those of the main pages' directories."""
    if len(offsets) == 1 or not (file.is_ome or file.is_imagej or file.is_shaped or file.is_stk):
        return image
    series = sorted(file.series, key=lambda each: each.keyframe.offset)
    # Positions of one shape take turns, if they were recorded as a time-lapse.
    alike = series[0].kind in INDEXED and len({(each.shape, each.axes) for each in series}) == 1
    layouts, done = [], 0
    for group in [series] if alike else [[each] for each in series]:
        indexed = group[0].kind in INDEXED
        layout = _as_stored(group, offsets[done:]) if indexed else _layout(group[0])
        if layout is None:
            return image
        layouts.append(layout)
        if (done := done + math.prod(layout[0])) >= len(offsets):
            break
    if done != len(offsets) or not any(stack for stack, _ in layouts):
        return image
    return with_scenes(image, layouts)


def _layout(series: Any) -> Layout:
    depth = series.ndim - series.keyframe.ndim
    names = series.axes[:depth]
    if series.kind == "imagej" and names == "I":  # ImageJ shows any plain stack as slices
        names = "Z"
    return series.shape[:depth], first_of_each(name if name in "TZC" else "Q" for name in names)


def _as_stored(group: list[Any], offsets: list[int]) -> Layout | None:
    """Of like series, if their planes make a stack of the pages from the first of `offsets` on."""
    stack, names = _layout(group[0])
    stack, names = (len(group), *stack), "Q" + names
    pages = (page for series in group for page in series.pages)
    found = {page.offset: at for at, page in enumerate(pages) if page is not None}
    if not found or found.keys() != set(offsets := offsets[: len(found)]):
        return None
    places = np.array(np.unravel_index([found[offset] for offset in offsets], stack))
    places -= places.min(axis=1, keepdims=True)
    # The axis that is the last to reach its end is the outermost.
    order = sorted(np.flatnonzero(places.any(axis=1)), key=lambda axis: -places[axis].argmax())
    shape = tuple(int(places[axis].max()) + 1 for axis in order)
    if order and not np.array_equal(places[order], np.indices(shape).reshape(len(shape), -1)):
        return None
    return shape, "".join(names[axis] for axis in order)
