"""Opening an image file of any format."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from potdenoise.arrays import Array, Sliceable
from potdenoise.files.formats import RAW, Format
from potdenoise.files.maps import with_auxiliary_nodata
from potdenoise.files.recognising import recognise
from potdenoise.image.axes import with_axes
from potdenoise.image.image import Image, Page, Refusal, naming
from potdenoise.image.lazy import LazyPixels
from potdenoise.image.samples import pictures_of

# These log the quirks of files that they go on to read well, and Python would print each one.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def read_pictures(path: str | os.PathLike[str]) -> list[Array]:
    """A file's pages as (height, width) grey or (height, width, 3) RGB, in its own units."""
    with naming(path):
        format, image = open_image(Path(path))
        return list(pictures_of(RAW.codec.developed(image, 16) if format == RAW else image))


def open_image(path: Path, axes: str | None = None) -> tuple[Format, Image]:
    """Read a file's headers. Whatever is wrong with it, now or on decoding, raises `Refusal`."""
    format = recognise(path)
    try:
        codec = format.codec
    except ValueError as error:
        raise Refusal(str(error)) from error
    with _decoding(format):
        if format.any_axes:
            image = codec.read(path, axes)
        else:
            image = with_axes(codec.read(path), axes) if axes else codec.read(path)
    image = with_auxiliary_nodata(image, path)
    return format, replace(
        image,
        pages=[_guarded(page, format) for page in image.pages],
        metadata=_decoding(format)(image.metadata),
    )


def _guarded(page: Page, format: Format) -> Page:
    @_decoding(format)
    def open_page() -> Sliceable:
        pixels = page.open()
        if pixels.shape != page.shape or pixels.dtype != page.dtype:
            raise ValueError("its pixels do not match its header")
        return LazyPixels(page.shape, page.dtype, _decoding(format)(pixels.__getitem__))

    return replace(page, open=open_page)


@contextmanager
def _decoding(format: Format) -> Iterator[None]:
    try:
        yield
    except (Refusal, MemoryError):
        raise
    except Exception as error:  # decoders meet damage with every kind of exception
        if isinstance(error, OSError) and error.filename:
            raise
        cause = str(error).strip().partition("\n")[0][:120] or type(error).__name__
        raise Refusal(
            f"a damaged or unsupported {format.name} file ({cause}). Copy or export it again."
        ) from error
