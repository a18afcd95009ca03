"""New pixels for a tile-compressed FITS image."""

import io
from typing import Any

from astropy.io import fits

from potdenoise.arrays import Array
from potdenoise.files.fits.cards import Cards
from potdenoise.files.fits.reader import open_units

# The keywords that say how the tiles are coded. The rest describe the image, and are kept.
CODING = (
    r"XTENSION|BITPIX|NAXIS\d*|[PG]COUNT|TFIELDS|THEAP|T(TYPE|FORM)\d+"
    r"|Z(CMPTYPE|TILE\d+|NAME\d+|VAL\d+|QUANTIZ|DITHER0|SCALE|ZERO)"
)
QUANTISATION_STEPS = 16  # in a deviation of what noise is left


def recompressed(values: Array, unit: Any, table: Any, cards: Cards, retyped: bool) -> bytes:
    """The data of `table`, with `values` in place of its image `unit`. Mends `cards` to match."""
    # Asked of the table, since astropy would quantise floats that never were.
    quantised = values.dtype.kind == "f" and (
        "ZSCALE" in table.columns.names or "ZSCALE" in table.header
    )
    options = {"quantize_level": 0}
    if quantised:
        level = max(QUANTISATION_STEPS, unit.quantize_level)
        options = {"quantize_level": level, "quantize_method": unit.quantize_method}
    # CFITSIO cannot read astropy's tiles without compression.
    method = "GZIP_1" if unit.compression_type == "NOCOMPRESS" else unit.compression_type
    if retyped and not quantised:  # the other methods do not hold every type without loss
        method = "GZIP_2"
    packed = fits.CompImageHDU(
        values, compression_type=method, tile_shape=unit.tile_shape, dither_seed=1, **options
    )
    packed.writeto(buffer := io.BytesIO())
    content = buffer.getvalue()
    with open_units(io.BytesIO(content), packed=True) as units:
        place = units[1].fileinfo()
    coding = CODING + "|ZBLANK" * quantised
    # The sums are of the image before it was compressed, which no longer exists.
    cards.take(coding + "|ZHECKSUM|ZDATASUM")
    cards.lines[:0] = Cards.read(io.BytesIO(content), place).take(coding)
    if values.dtype.kind == "f" and not quantised:
        cards.put("ZQUANTIZ", "NONE")
    return content[place["datLoc"] :]
