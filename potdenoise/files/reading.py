"""Opening an image file."""

import os

import imageio.v3 as iio

from potdenoise.arrays import Array


def read_pictures(path: str | os.PathLike[str]) -> list[Array]:
    """A file's pages as (height, width) grey or (height, width, 3) RGB, in its own units."""
    try:
        pages = list(iio.imiter(path, plugin="pillow"))
    except OSError as error:
        raise ValueError(f"{path}: not an image, or a damaged one.") from error
    return [
        page if page.ndim == 2 else page[..., 0] if page.shape[2] < 3 else page[..., :3]
        for page in pages
    ]
