"""How an array of any number of axes divides into pages."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.files.image import Colour, Image, Page, Refusal, check_count
from potdenoise.pipeline.windows import Window

Box = tuple[slice, ...]  # a start and a stop on every axis


@dataclass(frozen=True)
class Axes:
    shape: tuple[int, ...]
    rows: int
    columns: int
    samples: int | None = None  # the others count pages

    @classmethod
    def guess(cls, shape: tuple[int, ...]) -> "Axes":
        """Pages, height, width; and samples, if the last axis is unlike a side of a picture."""
        count = len(shape)
        if count < 2:
            raise Refusal(f"an image needs two axes or more, but the shape is {shape}.")
        if count > 2:
            height, width, last = shape[-3:]
            cube = count == 3 and last != width and (height == width or 2 * last <= min(shape[:2]))
            if last <= 4 or cube:
                return cls(shape, count - 3, count - 2, count - 1)
        return cls(shape, count - 2, count - 1)

    @property
    def stack_axes(self) -> list[int]:
        inner = (self.rows, self.columns, self.samples)
        return [axis for axis in range(len(self.shape)) if axis not in inner]

    @property
    def stack(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.stack_axes)

    @property
    def page_shape(self) -> tuple[int, int, int]:
        samples = 1 if self.samples is None else self.shape[self.samples]
        return self.shape[self.rows], self.shape[self.columns], samples

    def box(self, pages: Sequence[slice], region: Region) -> Box:
        spans = dict(
            zip((*self.stack_axes, self.rows, self.columns), (*pages, *region), strict=True)
        )
        return tuple(spans.get(axis, slice(0, side)) for axis, side in enumerate(self.shape))

    def arranged(self, block: Array) -> Array:
        """A view of a box's values as (*stack, height, width, samples)."""
        order = [*self.stack_axes, self.rows, self.columns]
        if self.samples is None:
            return block.transpose(order)[..., None]
        return block.transpose([*order, self.samples])

    def pages(
        self, dtype: np.dtype, read: Callable[[tuple[int, ...], Region], Array], **fields: Any
    ) -> list[Page]:
        """`read(index, region)` gives (height, width, samples) of the page at `index`."""
        shape = self.page_shape
        colours: dict[int, Colour] = {1: "grey", 3: "RGB", 4: "RGB"}
        fields = {
            "colour": colours.get(shape[2], "other"),
            "alpha": 3 if shape[2] == 4 else None,
            "maximum": 1 if dtype.kind == "b" else None,
        } | fields
        native = np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")

        def page(index: tuple[int, ...]) -> Page:
            pixels = Window(shape, native, lambda at: read(index, at).astype(native, copy=False))
            return Page(shape, native, lambda: pixels, **fields)

        check_count(math.prod(self.stack))
        return [page(index) for index in np.ndindex(self.stack)]


def stacked_axes(image: Image) -> Axes:
    """The array that another format's pages make."""
    height, width, samples = image.pages[0].shape
    count = len(image.stack_shape)
    if samples == 1:
        return Axes((*image.stack_shape, height, width), count, count + 1)
    return Axes((*image.stack_shape, height, width, samples), count, count + 1, count + 2)
