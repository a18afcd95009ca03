"""Images in formats that are not read, told apart from damaged files and from other files."""

import os
import re
from pathlib import Path

SIGNATURE_BYTES = 348
SIGNATURES = {
    "AVIF": rb"....ftyp(avi[fs]|m[is]f1.{4,24}avi[fs])",
    "DICOM": rb"(?!II|MM).{128}DICM",  # some are a TIFF as well
    "GIF": rb"GIF8[79]a",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "JPEG XL": rb"\0\0\0\x0cJXL |\xff\x0a(?!\0\0)",  # an MRC file may begin with that as its width
    "JPEG XR": rb"II\xbc\x01",
    "OpenEXR": rb"v/1\x01",
    "Photoshop": rb"8BPS",
    "QOI": rb"qoif",
    "Radiance HDR": rb"#\?(RADIANCE|RGBE)",
    "XCF": rb"gimp xcf ",
    "XISF": rb"XISF0100",
}
# fmt: off
SUFFIXES = (
    ".avif", ".dcm", ".dds", ".dm3", ".dm4", ".dpx", ".exr", ".gif", ".hdr", ".ico", ".ims",
    ".j2k", ".jp2", ".jxl", ".jxr", ".lsm", ".mha", ".mrxs", ".ndpi", ".nrrd", ".oib", ".oir",
    ".pcx", ".psb", ".psd", ".qoi", ".qptiff", ".scn", ".ser", ".sgi", ".stk", ".svs", ".tga",
    ".vsi", ".xcf", ".xisf", ".zvi",
)
# fmt: on


def by_content(start: bytes) -> str | None:
    return next((name for name, mark in SIGNATURES.items() if re.match(mark, start, re.S)), None)


def unreadable_kind(path: Path) -> str | None:
    """The suffix of such an image or, where that tells nothing, the name of its format."""
    if suffix := next(filter(path.name.lower().endswith, SUFFIXES), None):
        return suffix
    if not (os.access(path, os.R_OK) and path.is_file()):
        return None
    with path.open("rb") as file:
        return by_content(file.read(SIGNATURE_BYTES))
