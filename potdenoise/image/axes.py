"""How an array of any number of axes divides into pages."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.image.image import Colour, Image, Page, Refusal
from potdenoise.image.lazy import LazyPixels
from potdenoise.image.scenes import joined, scenes_of

Box = tuple[slice, ...]  # a start and a stop on every axis
# As in tifffile: time, depth, channel, rows, columns, the samples of a colour, and any other axis.
NAMES = "TZCYXSQ"
MARKED_AS_ALPHA = "Its fourth plane is marked as alpha. If it is a picture, give --axes CYX."


@dataclass(frozen=True)
class Axes:
    shape: tuple[int, ...]
    rows: int
    columns: int
    samples: int | None = None  # the others count pages
    names: str = ""  # of every axis, where they are known

    @classmethod
    def named(cls, shape: tuple[int, ...], names: str) -> "Axes":
        letters = str(names).upper()
        once = all(letters.count(name) <= 1 for name in NAMES[:-1])
        if not (once and {"Y", "X"} <= set(letters) <= set(NAMES)):
            raise Refusal(f"axes must be Y, X and any of TZCSQ, as in TZYX, not {names}.")
        if len(letters) != len(shape):
            raise Refusal(f"the axes {letters} do not fit the shape {shape}.")
        samples = letters.index("S") if "S" in letters else None
        return cls(shape, letters.index("Y"), letters.index("X"), samples, letters)

    @classmethod
    def of_array(cls, array: Any, channel_axis: int | None, names: str | None = None) -> "Axes":
        """Without `names`, three or four channels are a colour's samples."""
        shape, count = array.shape, array.ndim
        if array.dtype.kind not in "uif":
            hint = " Read the file into an array first." * (array.dtype.kind in "UO" and not count)
            raise ValueError(f"Pixels must be integers or floats, not {array.dtype}.{hint}")
        if array.size == 0:
            raise ValueError(f"The image is empty: its shape is {shape}.")
        if count < 2:
            raise ValueError(f"An image needs two axes or more, but the shape is {shape}.")
        if names is not None:
            if channel_axis is not None:
                raise ValueError("Give axes or channel_axis, not both.")
            return cls.named(shape, names)
        if channel_axis is None:
            if shape[2:] not in ((), (3,), (4,)):
                raise ValueError(
                    f"Shape {shape} is neither (height, width) nor (height, width, 3 or 4). "
                    'Name its axes, as in axes="TYX", or give channel_axis.'
                )
            return cls.named(shape, "YXS"[:count])
        if count < 3 or not -count <= channel_axis < count:
            raise ValueError(f"channel_axis {channel_axis} does not fit shape {shape}.")
        letters = [*"Q" * (count - 3), "Y", "X"]
        letters.insert(channel_axis % count, "S" if shape[channel_axis] in (3, 4) else "C")
        return cls.named(shape, "".join(letters))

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
    def stack_names(self) -> str:
        return "".join(self.names[axis] for axis in self.stack_axes if self.names)

    @property
    def page_shape(self) -> tuple[int, int, int]:
        samples = 1 if self.samples is None else self.shape[self.samples]
        return self.shape[self.rows], self.shape[self.columns], samples

    def box(self, pages: Sequence[slice], region: Region) -> Box:
        spans = dict(
            zip((*self.stack_axes, self.rows, self.columns), (*pages, *region), strict=True)
        )
        return tuple(spans.get(axis, slice(0, side)) for axis, side in enumerate(self.shape))

    @property
    def order(self) -> list[int]:
        inner = (self.rows, self.columns, self.samples)
        return [*self.stack_axes, *(axis for axis in inner if axis is not None)]

    def arranged(self, block: Any) -> Any:
        """A view of a box's values as (*stack, height, width, samples)."""
        ordered = block.transpose(self.order)
        return ordered[..., None] if self.samples is None else ordered

    def fill(self, array: Array, pages: Sequence[Page]) -> None:
        arranged = self.arranged(array)
        for index, page in zip(np.ndindex(self.stack), pages, strict=True):
            arranged[index] = page.load()

    def page(self, dtype: np.dtype, **fields: Any) -> Page:
        """What every page is like, with no pixels to open."""
        shape = self.page_shape
        colours: dict[int, Colour] = {1: "grey", 3: "RGB", 4: "RGB"}
        fields = {
            "colour": colours.get(shape[2], "other"),
            "alpha": 3 if shape[2] == 4 else None,
            "alpha_assumed": shape[2] == 4,
            "maximum": 1 if dtype.kind == "b" else None,
        } | fields
        native = np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")
        return Page(shape, native, partial(np.empty, 0), **fields)

    def pages(
        self, dtype: np.dtype, read: Callable[[tuple[int, ...], Region], Array], **fields: Any
    ) -> list[Page]:
        """`read(index, region)` gives (height, width, samples) of the page at `index`."""
        like = self.page(dtype, **fields)

        def page(index: tuple[int, ...]) -> Page:
            def native(region: Region) -> Array:
                return read(index, region).astype(like.dtype, copy=False)

            return replace(like, open=partial(LazyPixels, like.shape, like.dtype, native))

        return [page(index) for index in np.ndindex(self.stack)]


def first_of_each(names: Iterable[str]) -> str:
    """The names of axes, with Q for any that an earlier one has."""
    letters = list(names)
    return "".join("Q" if name in letters[:at] else name for at, name in enumerate(letters))


def array_image(array: Array, axes: Axes) -> Image:
    arranged = axes.arranged(array)
    pages = axes.pages(array.dtype, lambda index, region: arranged[index][region])
    return Image(pages, stack=axes.stack, axes=axes.stack_names)


def with_axes(image: Image, names: str) -> Image:
    """`image`, whose format has fixed its pages, with names for their axes."""
    if image.scenes:
        return joined([with_axes(scene, names) for scene in scenes_of(image).values()], image)
    stack, letters = image.stack_shape, names.upper()
    height, width, samples = image.main_pages[0].shape
    # A page's samples may be stored before its rows or after its columns.
    inner: dict[str, tuple[int, ...]] = {"YX": (height, width)} if samples == 1 else {}
    for name in "SCTZQ" if samples > 1 else "SC":
        inner |= {f"YX{name}": (height, width, samples), f"{name}YX": (samples, height, width)}
    if (own := letters[len(stack) :]) not in inner:
        shape = (*stack, *next(iter(inner.values())))
        fitting = "TZC"[: len(stack)] + next(iter(inner))
        raise Refusal(f"the axes {letters} do not fit the shape {shape}, as {fitting} would.")
    Axes.named((*stack, *inner[own]), names)
    pages, notes = image.pages, image.notes
    if own.strip("YXS") and samples > 1:  # tifffile saves any three or four planes as a colour
        pages = [
            replace(page, separate=True, alpha_assumed=not page.premultiplied) for page in pages
        ]
        notes = tuple(note for note in notes if note != MARKED_AS_ALPHA)
    elif "C" in own:
        notes = (*notes, "It has one channel. To divide its pages, save it as a hyperstack.")
    return replace(image, pages=pages, stack=stack, axes=letters[: len(stack)], notes=notes)


def stacked_axes(image: Image) -> Axes:
    """The array that another format's pages make."""
    height, width, samples = image.pages[0].shape
    count = len(image.stack_shape)
    names = image.axes.ljust(count, "Q") + "YXS"[: 2 + (samples > 1)]
    return Axes.named((*image.stack_shape, height, width, samples)[: len(names)], names)
