"""NumPy's `.npy`, a page at a time."""

import math
from pathlib import Path

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.image.axes import Axes, stacked_axes
from potdenoise.image.image import Image, check_count
from potdenoise.image.tiles import sides


def read(path: Path, names: str | None = None) -> Image:
    header = np.load(path, mmap_mode="r")
    shape, dtype = header.shape, header.dtype
    axes = Axes.named(shape, names) if names else Axes.guess(shape)
    check_count(math.prod(axes.stack))
    offset, strides = header.offset, header.strides

    def read_region(index: tuple[int, ...], region: Region) -> Array:
        # A map takes address space, and keeps what it has touched in memory. So only the bytes
        # that the region spans are mapped, and only until they are copied.
        box = axes.box([slice(at, at + 1) for at in index], region)
        start = sum(side.start * stride for side, stride in zip(box, strides, strict=True))
        last = sum((side.stop - 1) * stride for side, stride in zip(box, strides, strict=True))
        span = np.memmap(path, np.uint8, "r", offset + start, last - start + dtype.itemsize)
        values = np.ndarray(sides(box), dtype, span, strides=strides)
        return axes.arranged(values)[(0,) * len(index)].copy()

    return Image(
        axes.pages(dtype, read_region), (axes, dtype), stack=axes.stack, axes=axes.stack_names
    )


def write(image: Image, path: Path, quality: int | None) -> None:
    axes, dtype = image.native or (stacked_axes(image), image.pages[0].dtype)
    dtype = image.pages[0].dtype if image.retyped else dtype
    with path.open("wb") as file:
        header = {"descr": dtype.str, "fortran_order": False, "shape": axes.shape}
        np.lib.format.write_array_header_1_0(file, header)
        if axes.order == sorted(axes.order):
            file.writelines(np.ascontiguousarray(page.load(), dtype).data for page in image.pages)
        else:  # a page does not lie in one piece
            values = np.empty(axes.shape, dtype)
            axes.fill(values, image.pages)
            file.write(values.data)
