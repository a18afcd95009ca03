"""FITS, through astropy."""

from potdenoise.extras import needs_extra

with needs_extra("fits", "FITS"):
    from potdenoise.files.fits.reader import read
    from potdenoise.files.fits.writer import write

__all__ = ["read", "write"]
