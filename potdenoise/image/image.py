"""One kind of image for arrays and files: pages that decode on demand, and metadata."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from potdenoise.arrays import Array, Region, Sliceable
from potdenoise.image.calibration import Calibration
from potdenoise.image.lazy import LazyPixels
from potdenoise.image.tiles import sides, whole

LARGEST_PAGE = 2 * 10**9  # pixels, where a page is decoded whole
LARGEST_PAGE_BYTES = 32 * 10**9
LARGEST_STREAMED_PAGE = 10**12  # pixels, in tiles or chunks
MOST_PAGES = 10**6
# Surveying a page decodes many of its tiles, so a page up to this size is better decoded once.
SMALL_PAGE_BYTES = 2**26

# "other" is samples whose meaning the file does not give, or that no other format holds.
Colour = Literal["grey", "RGB", "CMYK", "Lab", "other"]
COLOUR_SAMPLES = {"grey": 1, "RGB": 3, "CMYK": 4, "Lab": 3, "other": 0}


class Refusal(ValueError):
    """Why a file is turned down, worded for users. Whoever knows the file's name adds it."""


@contextmanager
def naming(path: object, errors: type[ValueError] = Refusal) -> Iterator[None]:
    """Say which file or image such `errors` are about."""
    try:
        yield
    except errors as error:
        raise ValueError(f"{path}: {error}") from error


@dataclass(frozen=True)
class Page:
    """One picture of an image. Grey has black at 0, CMYK has paper at 0, and Lab's a and b have
    neutral in the middle of their range."""

    shape: tuple[int, int, int]  # height, width, samples
    dtype: np.dtype  # in this machine's byte order
    open: Callable[[], Sliceable]  # a decoded array, or a window onto the file
    colour: Colour = "grey"
    alpha: int | None = None  # which sample
    premultiplied: bool = False
    maximum: int | None = None  # where the file's range is shorter than the type's
    nodata: float | None = None  # the value that marks pixels without a measurement
    categorical: bool = False  # its values name things, as labels or a two-colour palette's do
    streamed: bool = False
    stretch: float | None = None  # set if its type is changed: the factor on its file's values
    preview: bool = False  # a thumbnail or a pyramid's lower level
    denoised: bool = False
    alpha_assumed: bool = False  # nothing says that the fourth sample is alpha, and not a dye
    photometric: bool = False  # its format is for measuring light, so faint sources matter
    mosaic: str = ""  # the colours of a Bayer pattern's first two rows and columns, such as "RGGB"
    separate: bool = False  # its samples are pictures of their own, whatever the format calls them

    def __post_init__(self) -> None:
        if self.dtype.kind not in "uif":
            raise Refusal(f"its values are {self.dtype}. Save them as integers or real floats.")
        if min(self.shape) < 1:
            raise Refusal("the image has no pixels.")
        check_size(self.shape, self.dtype, self.streamed)

    @classmethod
    def plain(
        cls, shape: tuple[int, int, int], dtype: Any, open: Callable[[], Sliceable], **fields: Any
    ) -> "Page":
        """Grey, grey and alpha, RGB or RGBA, going by the number of samples."""
        samples = shape[2]
        colour: Colour = "RGB" if samples >= 3 else "grey"
        alpha = samples - 1 if samples in (2, 4) else None
        return cls(shape, np.dtype(dtype), open, colour, alpha, **fields)

    @property
    def area(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def bands(self) -> list[int]:
        """The samples other than alpha."""
        return [sample for sample in range(self.shape[2]) if sample != self.alpha]

    @property
    def layers(self) -> list[slice]:
        """The samples of each grey or colour picture in the page. CMYK is a colour and a grey."""
        joint = 3 if self.colour in ("RGB", "CMYK") and not self.separate else 1
        return [slice(0, joint), *(slice(band, band + 1) for band in self.bands[joint:])]

    @property
    def white(self) -> float:
        """The value of full brightness, and of opaque alpha."""
        return self.maximum or (1.0 if self.dtype.kind == "f" else np.iinfo(self.dtype).max)

    @property
    def has_shades(self) -> bool:
        """Whether there is anything between its values in which to put a better estimate."""
        return self.maximum != 1 and not self.categorical

    def load(self) -> Array:
        return np.asarray(self.open()[whole(self.shape)])

    def holding(self, pixels: Array) -> "Page":
        """This page with `pixels`, which are in memory."""
        return replace(self, open=lambda: pixels, streamed=False)

    def checked(self, region: Region) -> Region:
        """A user's region, as far as it lies in the page."""
        rows, columns = (
            slice(s.start, min(s.stop, n)) for s, n in zip(region, self.shape, strict=False)
        )
        if min(sides((rows, columns))) < 1:
            raise Refusal(f"the region lies outside its {self.shape[1]} x {self.shape[0]} pixels.")
        return rows, columns

    def mapped(self, change: Callable[[Array], Array], **fields: Any) -> "Page":
        """This page with `change` applied to its pixels as they are read."""
        page = replace(self, **fields)

        def open_changed() -> LazyPixels:
            pixels = self.open()
            return LazyPixels(page.shape, page.dtype, lambda region: change(pixels[region]))

        return replace(page, open=open_changed)


@dataclass(frozen=True)
class Metadata:
    """What can pass from one format to another."""

    icc: bytes = b""
    exif: bytes = b""  # from its TIFF header on
    xmp: bytes = b""
    dpi: tuple[float, float] | None = None  # across, down
    comment: bytes = b""
    cicp: tuple[int, int] | None = None  # primaries and transfer curve, as H.273 numbers them
    calibrations: tuple[Calibration, ...] = ()  # one for each scene
    others: tuple[str, ...] = ()  # the names of what only the file's own format holds


@dataclass(frozen=True)
class Image:
    pages: list[Page]
    native: Any = None  # all that the format's own writer needs to change only the pixels
    metadata: Callable[[], Metadata] = Metadata  # read only for a conversion
    stack: tuple[int, ...] = ()  # the axes that the pages run through, where the file has them
    axes: str = ""  # their names, as in `axes.NAMES`, where they are known
    lossy: bool = False
    subsampling: tuple[int, int] = (1, 1)  # pixels to a sample of chroma, across and down
    converted_to: str | None = None  # a format's name, in which case there is no `native`
    destination: Path | None = None  # the name that it will have once written
    scenes: tuple[tuple[tuple[int, ...], str], ...] = ()  # each one's stack and axes, if several
    lost: list[str] = field(default_factory=list)  # what its reader or writer could not carry over
    notes: tuple[str, ...] = ()  # sentences for the user

    @property
    def main_pages(self) -> list[Page]:
        return [page for page in self.pages if not page.preview]

    @property
    def retyped(self) -> bool:
        """Whether its pixels are to have another type than its file's."""
        return any(page.stretch for page in self.pages)

    @property
    def stack_shape(self) -> tuple[int, ...]:
        count = len(self.main_pages)
        return self.stack or ((count,) if count > 1 else ())


def check_size(shape: tuple[int, ...], dtype: np.dtype, streamed: bool = False) -> None:
    height, width = shape[:2]
    limit = LARGEST_STREAMED_PAGE if streamed else LARGEST_PAGE
    too_deep = not streamed and math.prod(shape) * dtype.itemsize > LARGEST_PAGE_BYTES
    if height * width > limit or too_deep:
        raise Refusal(
            f"its header claims {width} x {height} pixels, past the limit of "
            f"{LARGEST_PAGE // 10**9} gigapixels or {LARGEST_PAGE_BYTES // 10**9} GB a page. "
            f"Tiled TIFF and Zarr may have {LARGEST_STREAMED_PAGE // 10**9} gigapixels."
        )


def check_count(pages: int) -> None:
    if not 0 < pages <= MOST_PAGES:
        raise Refusal(f"its header claims {pages} pages. The limit is from 1 to {MOST_PAGES}.")


def cut_short() -> Refusal:
    return Refusal("the file is cut short or damaged. Copy or export it again.")
