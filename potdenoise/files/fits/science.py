"""Which of a FITS file's images are pictures.

The others are masks, weights, errors and the like, which smoothing would make false. Their names
are without number, so it is the pictures that must be recognised.
"""

import re
from typing import Any

# A name of these words and numbers alone: SCI, CCD12, CHIP1.INT1, DET01.DATA, or DECam's S29.
WORDS = (
    "SCI|SCIENCE|IMAGE|IMG|IM|DATA|FLUX|SIGNAL|INTENSITY|COUNTS|PRIMARY|RAW|FRAME|CUBE"
    "|RED|GREEN|BLUE|[RGB]|CCD|CHIP|DET|DETECTOR|SENSOR|AMP|EXT|EXTENSION"
    r"|(?:INT|WIN|SEGMENT|XY|[NSQ])(?=\d)"
)
SCIENCE = re.compile(rf"(?:(?:{WORDS})[\W_\d]*)+|.*[\W_]SCI[\W_\d]*")
ESO_CLASSES = ("DATA", "ERROR", "QUALITY")


def pictures_among(images: dict[int, Any]) -> list[int]:
    """The numbers of the pictures, given the images' units by their numbers."""
    names = {number: _name(unit) for number, unit in images.items()}
    known = [number for number, name in names.items() if SCIENCE.fullmatch(name)]
    known = known or [min(images)]  # by convention, the picture comes first

    def family(number: int) -> tuple[str, int]:
        """A mosaic's detectors differ only in their numbers."""
        name = re.sub(r"\d+|^PRIMARY$", "", names[number])
        return name, images[number].header["BITPIX"]

    families = set(map(family, known))
    return [number for number in images if family(number) in families]


def _name(unit: Any) -> str:
    """ESO and the Rubin Observatory give an image's role a keyword of its own."""
    header = unit.header
    role = header["HDUCLAS2"] if header.get("HDUCLAS2") in ESO_CLASSES else header.get("EXTTYPE")
    name = str(role or unit.name).strip().upper()
    if name == "COMPRESSED_IMAGE":  # what compression calls an image that had no name
        return "PRIMARY" if "SIMPLE" in header else ""
    return name
