"""Zarr, OME-Zarr and xarray's data sets, a block at a time."""

from potdenoise.extras import needs_extra

with needs_extra("dask", "Zarr"):
    from potdenoise.files.zarrs.contents import holds_one_image
    from potdenoise.files.zarrs.creating import create
    from potdenoise.files.zarrs.reader import read
    from potdenoise.files.zarrs.writer import Filler, first_page, rounds, write

__all__ = ["Filler", "create", "first_page", "holds_one_image", "read", "rounds", "write"]
