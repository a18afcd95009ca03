"""The tags for a raw file in a maker's own format: its EXIF, and what LibRaw knows of it."""

import re
from pathlib import Path
from typing import Any

from potdenoise.files import exif
from potdenoise.files.raw.describing import area_tags, camera_tags, value_tags
from potdenoise.files.raw.sensor import Sensor
from potdenoise.files.raw.source import Source
from potdenoise.files.tags.codes import ASCII, LONG, RATIONAL, SHORT, UNDEFINED, Code
from potdenoise.files.tags.directory import Directory
from potdenoise.files.tags.packing import HEADER_BYTES, Tag

HEAD = 2**20  # bytes, within which the formats that are no TIFF keep their EXIF
LIKE_TIFF = (b"II*\0", b"MM\0*", b"IIRO", b"IIRS", b"MMOR")
# EXIF follows one of these: in the JPEG of a RAF or RW2, in a block of an MRW, in a box of a CR3.
EXIF_LABEL = rb"Exif\0\0|\0TTW....|CMT1"
CANON_NAMES = rb"(Canon)\0(Canon [ -~]+)\0"  # a record near the end of a CRW
# On how a JPEG was coded, and on its size.
NOT_FOR_RAW = {37121, 37122, 40962, 40963}


def camera_source(path: Path, raw: Any, sensor: Sensor) -> Source:
    first = read_exif(path).only(exif.SHARED_TAGS | {Code.XMP, Code.IPTC})
    order = first.order
    first.put(
        Code.EXIF, LONG, _shot(raw, Directory(order)) | first.child(Code.EXIF).without(NOT_FOR_RAW)
    )
    first.put(Code.ORIENTATION, SHORT, sensor.orientation)
    # A DNG names its camera by brand and model, and only some makers put the first in the second.
    brand, model = first.text(Code.MAKE).partition(" ")[0], first.text(Code.MODEL)
    name = model if brand.lower() in model.lower() else f"{brand} {model}"
    first |= camera_tags(sensor, name or "Unknown camera", order)
    return Source(sensor, first, value_tags(sensor, order) | area_tags(sensor, order))


def read_exif(path: Path) -> Directory:
    with path.open("rb") as file:
        head = file.read(HEAD)
        if head.startswith(LIKE_TIFF):
            return Directory.first_in(file)
        first = exif.parsed(_after(EXIF_LABEL, head))
        if b"HEAPCCDR" in head[:16] and (names := re.search(CANON_NAMES, head + file.read())):
            first.put(Code.MAKE, ASCII, names[1].decode())
            first.put(Code.MODEL, ASCII, names[2].decode())
    # A CR3 has a box, with a TIFF header of its own, for each directory.
    shot, gps = (exif.parsed(_after(box, head)) for box in (b"CMT2", b"CMT4"))
    if note := _after(b"CMT3", head):
        length = int.from_bytes(head[: -len(note)][-8:-4]) - 8
        note = note[HEADER_BYTES:length]
        shot.tags[Code.MAKER_NOTE] = Tag(Code.MAKER_NOTE, UNDEFINED, note, HEADER_BYTES)
    for code, child in ((Code.EXIF, shot), (Code.GPS, gps)):
        if child.tags:
            first.put(code, LONG, child)
    return first


def _after(label: bytes, head: bytes) -> bytes:
    """From the TIFF header that follows `label`."""
    found = re.search(rb"(?:%b)(?=II\*\0|MM\0\*)" % label, head, re.DOTALL)
    return head[found.end() :] if found else b""


def _shot(raw: Any, tags: Directory) -> Directory:
    """What LibRaw found, perhaps in a maker note or in a format from before EXIF."""
    shot = raw.other
    taken = shot.timestamp.year > 1970 and shot.timestamp.strftime("%Y:%m:%d %H:%M:%S")
    for code, kind, value in (
        (Code.EXIF_VERSION, UNDEFINED, b"0230"),
        (Code.EXPOSURE_TIME, RATIONAL, shot.shutter_speed),
        (Code.F_NUMBER, RATIONAL, round(shot.aperture, 2)),
        (Code.ISO, SHORT, min(round(shot.iso_speed), 2**16 - 1)),
        (Code.FOCAL_LENGTH, RATIONAL, round(shot.focal_length, 2)),
        (Code.TAKEN, ASCII, taken),
        (Code.LENS_MODEL, ASCII, raw.lens.model),
    ):
        if value:
            tags.put(code, kind, value)
    return tags
