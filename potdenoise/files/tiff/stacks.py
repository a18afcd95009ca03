"""The stacks that a TIFF's pages make up, where its description names their axes."""

import math
from typing import Any

import numpy as np
from tifffile import TiffFile

from potdenoise.image.axes import first_of_each
from potdenoise.image.image import Image
from potdenoise.image.scenes import Layout, with_scenes


def with_stacks(image: Image, file: TiffFile) -> Image:
    count = len(image.main_pages)
    if count == 1 or not (file.is_ome or file.is_imagej or file.is_shaped or file.is_stk):
        return image
    layouts, done = [], 0
    for series in sorted(file.series, key=lambda series: series.keyframe.offset):
        layout = _ome_layout(series) if series.kind == "ome" else _layout(series)
        if layout is None:
            return image
        layouts.append(layout)
        if (done := done + math.prod(layout[0])) >= count:
            break
    if done != count or not any(stack for stack, _ in layouts):
        return image
    return with_scenes(image, layouts)


def _layout(series: Any) -> Layout:
    depth = series.ndim - series.keyframe.ndim
    names = series.axes[:depth]
    if series.kind == "imagej" and names == "I":  # ImageJ shows any plain stack as slices
        names = "Z"
    return series.shape[:depth], first_of_each(name if name in "TZC" else "Q" for name in names)


def _ome_layout(series: Any) -> Layout | None:
    """OME may place its planes in any order, and some of them in other files."""
    stack, names = _layout(series)
    found = [(page.offset, at) for at, page in enumerate(series.pages) if page is not None]
    if not found or not stack:
        return (stack, names) if found else None
    places = np.array(np.unravel_index([at for _, at in sorted(found)], stack))
    places -= places.min(axis=1, keepdims=True)
    # The axis that stays at its start for longest is the outermost.
    order = sorted(
        np.flatnonzero(places.any(axis=1)), key=lambda axis: -places[axis].nonzero()[0][0]
    )
    shape = tuple(int(places[axis].max()) + 1 for axis in order)
    if order and not np.array_equal(places[order], np.indices(shape).reshape(len(shape), -1)):
        return None
    return shape, "".join(names[axis] for axis in order)
