"""JPEG. libjpeg-turbo does the pixels; the metadata and what follows the picture are copied."""

from potdenoise.files.jpeg.codec import DEFAULT_QUALITY, read, write

__all__ = ["DEFAULT_QUALITY", "read", "write"]
