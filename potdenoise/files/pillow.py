"""What the formats that go through Pillow share."""

import io
from typing import Any

import PIL.Image

from potdenoise.image.image import Page
from potdenoise.image.samples import widened

# Pillow's own limit turns down ordinary panoramas. Every `Page` checks ours.
PIL.Image.MAX_IMAGE_PIXELS = None


def open_with_pillow(data: bytes, format: str) -> Any:
    try:
        return PIL.Image.open(io.BytesIO(data), formats=[format])
    except PIL.UnidentifiedImageError as error:
        raise ValueError("its header makes no sense") from error


def to_pillow(page: Page) -> PIL.Image.Image:
    pixels = widened(page).load()
    return PIL.Image.fromarray(pixels[..., 0] if page.shape[2] == 1 else pixels)
