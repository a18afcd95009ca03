"""NIfTI-1 and NIfTI-2, through nibabel. The header and its extensions are copied."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.extras import needs_extra
from potdenoise.files.formats import split_name
from potdenoise.files.gzipped import writing
from potdenoise.files.microscopy.volumes import Volume
from potdenoise.files.wording import LABELS_COPIED
from potdenoise.image.calibration import Calibration
from potdenoise.image.image import Image, Metadata, Page, Refusal
from potdenoise.image.pixels import as_stored

with needs_extra("microscopy", "NIfTI"):
    from nibabel import Nifti1Header, Nifti2Header

LABEL_INTENTS, CIFTI_INTENTS = (1002, 1003), range(3000, 3100)
SPACE_BITS, TIME_BITS = 0x07, 0x38  # of the units' code
MICROMETRES = {1: 1e6, 2: 1e3, 3: 1.0}
SECONDS = {8: 1.0, 16: 1e-3, 24: 1e-6}


@dataclass(frozen=True)
class Source:
    volume: Volume
    header: Any
    start: int  # of the pixels
    end: int


def read(path: Path) -> Image:
    volume = Volume(path)
    kind: Any = Nifti2Header if volume.read(4, 3) == b"n+2" else Nifti1Header
    header = kind(volume.read(0, kind.sizeof_hdr), check=False)
    intent = int(header["intent_code"])
    if intent in CIFTI_INTENTS or len(header.get_data_shape()) < 2:
        raise Refusal("this NIfTI file holds a table of values, not an image.")
    shape, stored = header.get_data_shape()[::-1], header.get_data_dtype()
    start = max(header.get_data_offset(), kind.single_vox_offset)
    end = volume.check(start, shape, stored)
    scaling = _scaling(header)

    def decode(number: int) -> Array:
        values = volume.plane(start, shape, stored, number)
        return values.astype(float) * scaling[0] + scaling[1] if scaling else values

    labels = intent in LABEL_INTENTS
    dtype = np.dtype(float) if scaling and stored.kind in "uif" else stored.newbyteorder("=")
    pages = [
        Page((shape[-2], shape[-1], 1), dtype, partial(decode, number), categorical=labels)
        for number in range(math.prod(shape[:-2]))
    ]
    names = f"QQQ{'T' if _runs_in_time(path, header) else 'Q'}Z"[7 - len(shape) :]
    axes = [(size, name) for size, name in zip(shape, names, strict=False) if size > 1]
    metadata = Metadata(calibrations=(_calibration(header),), others=("the NIfTI header",))
    return Image(
        pages,
        Source(volume, header, start, end),
        lambda: metadata,
        tuple(size for size, _ in axes),
        "".join(name for _, name in axes),
        notes=(LABELS_COPIED,) * labels,
    )


def write(image: Image, path: Path, quality: int | None) -> None:
    source: Source = image.native
    header, first = source.header.copy(), image.pages[0]
    if first.stretch:
        header.set_data_dtype(first.dtype)
        header.set_slope_inter(1, 0)
        for end in ("cal_min", "cal_max"):  # of the range on display
            header[end] *= first.stretch
    stored, scaling = header.get_data_dtype(), _scaling(header)
    with writing(image, path) as file:
        file.write(source.volume.read(0, source.start))
        lowest, highest = math.inf, -math.inf
        for page in image.pages:
            values = page.load()
            if scaling:
                values = as_stored((values - scaling[1]) / scaling[0], stored.newbyteorder("="))
            file.write(np.ascontiguousarray(values, stored).data)
            known = values[np.isfinite(values)]
            if known.size:
                lowest, highest = min(lowest, known.min()), max(highest, known.max())
        file.write(source.volume.read(source.end))
        # NIfTI-1 has these from Analyze, and only some programs fill them in.
        if header.get("glmax") and lowest <= highest:
            header["glmin"], header["glmax"] = as_stored(
                np.array([lowest, highest]), np.dtype("i4")
            )
        file.seek(0)
        file.write(header.binaryblock)


def _scaling(header: Any) -> tuple[float, float] | None:
    """The slope and intercept from stored values to physical ones, if those differ."""
    scaling = header.get_slope_inter()
    return None if scaling in ((None, None), (1, 0)) else scaling


def _runs_in_time(path: Path, header: Any) -> bool:
    """The fourth axis may also count frequencies, or a diffusion scan's gradients."""
    gradients = path.with_name(split_name(path)[0] + ".bval")
    return int(header["xyzt_units"]) & TIME_BITS in (0, *SECONDS) and not gradients.exists()


def _calibration(header: Any) -> Calibration:
    code = int(header["xyzt_units"])
    units = [MICROMETRES.get(code & SPACE_BITS, 0)] * 3 + [SECONDS.get(code & TIME_BITS, 0)]
    axes = zip("XYZT", header.get_zooms(), units, strict=False)
    return Calibration(steps={name: float(step) * unit for name, step, unit in axes})
