"""MRC and CCP4 maps, through mrcfile. Of the header, only what the new pixels falsify changes."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.extras import needs_extra
from potdenoise.files.formats import suffix_of
from potdenoise.files.gzipped import writing
from potdenoise.files.microscopy.volumes import Volume
from potdenoise.files.wording import HISTORY
from potdenoise.image.calibration import Calibration
from potdenoise.image.image import Image, Metadata, Page, Refusal

with needs_extra("microscopy", "MRC"):
    import mrcfile
    from mrcfile import utils

IMOD_STAMP, IMOD_OFFSET, SIGNED_BYTES = 1146047817, 152, 1
UNREAD_MODES = {3: "complex", 4: "complex", 16: "RGB", 101: "4-bit"}
# Many programs leave the space group as it comes, so a name that tells the kind is believed first.
SECTIONS = {".mrcs": "Q", ".st": "Q", ".ali": "Q", ".rec": "Z", ".map": "Z", ".ccp4": "Z"}
MICROMETRES = 1e-4  # in an ångström


@dataclass(frozen=True)
class Source:
    volume: Volume
    header: Any
    stored: np.dtype
    start: int  # of the pixels
    end: int


def read(path: Path) -> Image:
    # Older programs leave out the stamps that the standard asks for.
    with mrcfile.open(path, permissive=True, header_only=True) as file:
        header: Any = file.header
    if (mode := int(header.mode)) in UNREAD_MODES:
        raise Refusal(
            f"an MRC file of {UNREAD_MODES[mode]} values is not supported. "
            "Convert it to mode 1 or 2 first."
        )
    shape, stored = utils.data_shape_from_header(header), _stored_type(header)
    volume, start = Volume(path), header.nbytes + int(header.nsymbt)
    end = volume.check(start, shape, stored)
    size, dtype = (shape[-2], shape[-1], 1), stored.newbyteorder("=")
    pages = [
        Page(size, dtype, partial(volume.plane, start, shape, stored, number))
        for number in range(math.prod(shape[:-2]))
    ]
    sections = SECTIONS.get(suffix_of(path).removesuffix(".gz"), "Z" if header.ispg else "Q")
    metadata = Metadata(calibrations=(_calibration(header),), others=("the MRC header",))
    source = Source(volume, header, stored, start, end)
    return Image(pages, source, lambda: metadata, shape[:-2], ("", sections, "QZ")[len(shape) - 2])


def write(image: Image, path: Path, quality: int | None) -> None:
    source: Source = image.native
    header, stored, first = source.header.copy(), source.stored, image.pages[0]
    if image.retyped:
        header.mode = utils.mode_from_dtype(first.dtype)
        stored = first.dtype.newbyteorder(header.mode.dtype.byteorder)
    if first.denoised and 0 <= header.nlabl < len(header.label):
        header.label[header.nlabl] = HISTORY.ljust(80)
        header.nlabl += 1
    with writing(image, path) as file:
        file.write(source.volume.read(0, source.start))
        summaries = []
        for page in image.pages:
            pixels = page.load()
            file.write(np.ascontiguousarray(pixels, stored).data)
            summaries += _summary(pixels)
        file.write(source.volume.read(source.end))
        if summaries:
            counts, lows, highs, means, variances = np.array(summaries).T
            mean = np.average(means, weights=counts)
            header.dmin, header.dmax, header.dmean = lows.min(), highs.max(), mean
            header.rms = math.sqrt(np.average(variances + (means - mean) ** 2, weights=counts))
        file.seek(0)
        file.write(header.tobytes())


def _summary(pixels: Array) -> list[tuple[float, ...]]:
    known = pixels[np.isfinite(pixels)].astype(float)
    return [(known.size, known.min(), known.max(), known.mean(), known.var())] if known.size else []


def _stored_type(header: Any) -> np.dtype:
    """The standard's bytes are signed, but IMOD's and those of older programs need not be."""
    dtype = utils.data_dtype_from_header(header)
    if dtype != np.int8:
        return dtype
    stamp, flags = np.frombuffer(header.tobytes(), header.mode.dtype, 2, IMOD_OFFSET)
    unsigned = not flags & SIGNED_BYTES if stamp == IMOD_STAMP else header.dmax > 127
    return np.dtype(np.uint8) if unsigned else dtype


def _calibration(header: Any) -> Calibration:
    """Columns, rows and sections may each run along any edge of the cell."""
    lengths, counts = header.cella.item(), (header.mx, header.my, header.mz)
    edges = zip("XYZ", (header.mapc - 1, header.mapr - 1, header.maps - 1), strict=True)
    return Calibration(
        steps={
            name: float(lengths[edge] / counts[edge]) * MICROMETRES
            for name, edge in edges
            if 0 <= edge < 3 and counts[edge]
        }
    )
