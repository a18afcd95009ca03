"""A FITS file's pictures as pages."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from astropy.io import fits

from potdenoise.arrays import Array
from potdenoise.files.fits.scaling import Scaling
from potdenoise.files.fits.science import pictures_among
from potdenoise.files.gzipped import Unpacked
from potdenoise.files.wording import passed_over
from potdenoise.image.axes import first_of_each, with_axes
from potdenoise.image.bayer import PATTERNS, shifted
from potdenoise.image.image import Image, Metadata, Page, Refusal, check_count, cut_short
from potdenoise.image.scenes import Layout, with_scenes

COLOUR = "RGB"  # as the third axis's type
KINDS = {
    "C": ("FREQ", "WAVE", "AWAV", "WAVN", "ENER", "VRAD", "VOPT", "VELO", "FELO", "ZOPT"),
    "T": ("TIME", "UTC", "TAI", "MJD"),
}


@dataclass(frozen=True)
class Source:
    file: Unpacked
    pictures: dict[int, int]  # the planes in a page, by the number of the unit


def read(path: Path, axes: str | None = None) -> Image:
    _check_whole(file := Unpacked(path))
    with open_units(file.open()) as units:
        images = {number: unit for number, unit in enumerate(units) if _is_image(unit)}
        if not images:
            raise Refusal("this FITS file holds no image.")
        chosen = pictures_among(images)
        samples = {number: 3 if _is_colour(units[number], axes) else 1 for number in chosen}
        pages = [page for n in chosen for page in _pages(file, n, units[n], samples[n])]
        layouts = [_layout(units[number], samples[number]) for number in chosen]
        others = [
            unit.name or str(number) for number, unit in images.items() if number not in chosen
        ]
    image = Image(
        pages,
        Source(file, samples),
        lambda: Metadata(others=("the FITS headers and other extensions",)),
        notes=passed_over("Extensions", others),
    )
    image = with_scenes(image, layouts) if any(stack for stack, _ in layouts) else image
    return with_axes(image, axes) if axes else image


def _is_colour(unit: Any, axes: str | None) -> bool:
    """Stacking programs write red, green and blue as three planes, and seldom say so."""
    if unit.shape[-3:-2] != (3,):
        return False
    if axes:
        return "S" in axes.upper()
    header = unit.header
    names = "".join(str(header.get(key) or "").strip() for key in ("CTYPE3", "CNAME3", "CUNIT3"))
    # Some programs fill in every axis's coordinates with the standard's defaults.
    placed = any(header.get(key) not in (None, 0, 1) for key in ("CRVAL3", "CDELT3", "CD3_3"))
    return names.upper() == COLOUR or not (names or placed or math.prod(unit.shape[:-3]) > 1)


def _layout(unit: Any, samples: int) -> Layout:
    stack = unit.shape[: -3 if samples > 1 else -2]
    kinds = [str(unit.header.get(f"CTYPE{len(unit.shape) - at}")) for at in range(len(stack))]
    names = (next((n for n in KINDS if kind.startswith(KINDS[n])), "Q") for kind in kinds)
    return stack, first_of_each(names)


def open_units(file: IO[bytes], packed: bool = False) -> Any:
    """With values as they are stored and, if `packed`, compressed images as the tables they are."""
    return fits.open(
        file,
        do_not_scale_image_data=True,
        ignore_missing_end=True,
        disable_image_compression=packed,
    )


def stored_plane(file: Unpacked, number: int, index: tuple[int, ...]) -> Array:
    with open_units(file.open()) as units:
        return np.array(
            units[number].section[(*index, ...)], Scaling.of(units[number].header).stored
        )


def _check_whole(unpacked: Unpacked) -> None:
    """astropy stops at a header that is cut short as it would at the end of the file.

    Some programs leave out the last padding, and some add bytes after it. Neither is a cut.
    """
    with unpacked.open() as file, open_units(file, packed=True) as units:
        last, size = units[-1], unpacked.size
        place = last.fileinfo()
        file.seek(end := place["datLoc"] + place["datSpan"])
        following = file.read(8)
        promised = units[0].header.get("NEXTEND")
        if (
            place["datLoc"] + last.size > size
            or (following and b"XTENSION".startswith(following))
            or (end > size and isinstance(promised, int) and promised >= len(units))
        ):
            raise cut_short()


def _is_image(unit: Any) -> bool:
    return unit.is_image and len(unit.shape) >= 2 and 0 not in unit.shape


def _pages(file: Unpacked, number: int, unit: Any, samples: int) -> list[Page]:
    scaling, shape = Scaling.of(unit.header), (unit.shape[-2], unit.shape[-1], samples)
    check_count(math.prod(unit.shape[:-2]))

    def decode(indices: list[tuple[int, ...]]) -> Array:
        planes = [scaling.physical(stored_plane(file, number, index)) for index in indices]
        return np.dstack(planes) if samples > 1 else planes[0][..., None]

    indices, mosaic = list(np.ndindex(unit.shape[:-2])), _mosaic(unit) if samples == 1 else ""
    opens = (partial(decode, indices[at : at + samples]) for at in range(0, len(indices), samples))
    return [
        Page.plain(shape, scaling.dtype, each, photometric=True, mosaic=mosaic) for each in opens
    ]


def _mosaic(unit: Any) -> str:
    """BAYERPAT starts at the picture's top, which is the first row unless ROWORDER says not."""
    header = unit.header
    name = str(header.get("BAYERPAT")).strip().upper()
    if name not in PATTERNS or unit.shape[:-2] == (3,):  # demosaicing often leaves the keyword
        return ""
    down, across = (int(float(header.get(key) or 0)) for key in ("YBAYROFF", "XBAYROFF"))
    if str(header.get("ROWORDER")).strip().upper() == "BOTTOM-UP":
        down += unit.shape[-2] - 1
    return shifted(name, down, across)
