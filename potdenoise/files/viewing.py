"""A file's pixels as people are to see them, which for camera raw means developed."""

from potdenoise.arrays import Array, Region
from potdenoise.files.converting import upright
from potdenoise.files.exif import orientation
from potdenoise.files.formats import RAW, Format
from potdenoise.image.image import Image, Page
from potdenoise.image.samples import straighten, viewable


def viewed(format: Format, image: Image, region: Region) -> Array:
    """(height, width, 1 or 3): one part of the first picture, upright."""
    if format == RAW:
        return RAW.codec.viewed(image, region)
    page = image.main_pages[0]
    part = viewable(straighten(page.open()[region], page), page)[0]
    part = part.reshape(*part.shape[:2], -1)
    turn = orientation(image.metadata().exif)
    return upright(Page.plain(part.shape, part.dtype, lambda: part), turn).load()


def shown(format: Format, image: Image, sample: tuple[Array, Array]) -> tuple[Array, Array]:
    """A `sample` of the image, before and after denoising."""
    return RAW.codec.shown(image, sample) if format == RAW else sample
