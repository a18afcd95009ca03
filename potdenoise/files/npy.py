"""NumPy's `.npy`, a page at a time."""

from pathlib import Path

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.files.axes import Axes, stacked_axes
from potdenoise.files.image import Image


def read(path: Path) -> Image:
    header = np.load(path, mmap_mode="r")
    shape, dtype = header.shape, header.dtype
    axes = Axes.guess(shape)
    layout = {"offset": header.offset, "order": "F" if np.isfortran(header) else "C"}

    def read_region(index: tuple[int, ...], region: Region) -> Array:
        # A map that stayed open would keep every page that it had touched in memory.
        return axes.arranged(np.memmap(path, dtype, "r", shape=shape, **layout))[index][region]

    return Image(axes.pages(dtype, read_region), (shape, dtype), stack=axes.stack)


def write(image: Image, path: Path, quality: int | None) -> None:
    shape, dtype = image.native or (stacked_axes(image).shape, image.pages[0].dtype)
    with path.open("wb") as file:
        header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for page in image.pages:
            file.write(np.ascontiguousarray(page.load(), dtype).data)
