"""New pixels for a tile-compressed FITS image."""

import io
import re
from typing import Any

from astropy.io import fits

from potdenoise.arrays import Array
from potdenoise.files.fits.reader import open_units

# The keywords that say how the tiles are coded. The rest describe the image, and are kept.
CODING = re.compile(
    r"XTENSION|BITPIX|NAXIS\d*|[PG]COUNT|TFIELDS|THEAP|T(TYPE|FORM)\d+"
    r"|Z(CMPTYPE|TILE\d+|NAME\d+|VAL\d+|QUANTIZ|DITHER0|SCALE|ZERO)"
)
QUANTISATION_STEPS = 16  # in a deviation of what noise is left


def recompressed(values: Array, unit: Any, table: Any, retyped: bool) -> tuple[Any, bytes]:
    """The header and data of `table`, which holds the image `unit`, with `values` in its place."""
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
        coding, start = units[1].header, units[1].fileinfo()["datLoc"]

    def is_coding(card: Any) -> bool:
        return bool(CODING.fullmatch(card.keyword)) or (quantised and card.keyword == "ZBLANK")

    kept = [card for card in table.header.cards if not is_coding(card)]
    header = fits.Header([*filter(is_coding, coding.cards), *kept])
    if values.dtype.kind == "f" and not quantised:
        header["ZQUANTIZ"] = "NONE"
    # These are sums of the image before it was compressed, which no longer exists.
    for keyword in ("ZHECKSUM", "ZDATASUM"):
        header.remove(keyword, ignore_missing=True)
    return header, content[start:]
