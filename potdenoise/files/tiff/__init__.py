"""TIFF and its kin: BigTIFF, ImageJ, OME and GeoTIFF."""

from potdenoise.files.tiff.reader import read
from potdenoise.files.tiff.writer import write

__all__ = ["read", "write"]
