"""NumPy's `.npy`, a page at a time."""

from pathlib import Path

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.files.axes import Axes, stacked_axes
from potdenoise.files.image import Image
from potdenoise.tiles import sides


def read(path: Path) -> Image:
    header = np.load(path, mmap_mode="r")
    shape, dtype = header.shape, header.dtype
    axes = Axes.guess(shape)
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

    return Image(axes.pages(dtype, read_region), (shape, dtype), stack=axes.stack)


def write(image: Image, path: Path, quality: int | None) -> None:
    shape, dtype = image.native or (stacked_axes(image).shape, image.pages[0].dtype)
    with path.open("wb") as file:
        header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for page in image.pages:
            file.write(np.ascontiguousarray(page.load(), dtype).data)
