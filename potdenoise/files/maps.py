"""The files beside a map that say where it lies: a world file, a .prj, and GDAL's .aux.xml."""

import os
import re
from dataclasses import replace
from pathlib import Path

from potdenoise.files.formats import Format
from potdenoise.image.holes import parse_nodata
from potdenoise.image.image import Image

AUXILIARY, ANY_WORLD = ".aux.xml", ".wld"
# Beside the other formats, GDAL looks for no world file but a .wld.
OWN_WORLD_ENDINGS = ("TIFF", "PNG", "JPEG", "BMP", "WebP")
CACHED = re.compile(
    rb'\s*(?:<Histograms>.*?</Histograms>|<MDI key="STATISTICS_[^>]*(?:/>|>[^<]*</MDI>))', re.DOTALL
)
NUMBER = rb"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?"
NODATA, SCALE = (
    rb"(<%b\b[^>]*>)\s*(%b)\s*(?=<)" % (tag, NUMBER) for tag in (b"NoDataValue", b"Scale")
)


def world_endings(source: Path, output: Path, format: Format) -> dict[str, str]:
    """The endings that the source's world file may have, and each one's like for the output."""
    new = _spellings(output) if format.name in OWN_WORLD_ENDINGS else (ANY_WORLD, ANY_WORLD)
    endings = dict(zip(_spellings(source), new, strict=True)) | {ANY_WORLD: ANY_WORLD}
    return endings | {".jpw": new[0]} if ".jgw" in endings else endings


def _spellings(image: Path) -> tuple[str, str]:
    """Such as .tfw and .tifw."""
    ending = image.suffix.lower()
    return (f"{ending[:2]}{ending[-1]}w", f"{ending}w") if ending[2:] else (ANY_WORLD, ANY_WORLD)


def renewed(auxiliary: bytes, stretch: float) -> bytes:
    """For new pixels, multiplied by `stretch`. GDAL works the statistics out again when asked."""
    text = CACHED.sub(b"", auxiliary)
    if stretch != 1:
        text = re.sub(NODATA, lambda old: b"%b%.0f" % (old[1], float(old[2]) * stretch), text)
        text = re.sub(SCALE, lambda old: b"%b%r" % (old[1], float(old[2]) / stretch), text)
    return text


def with_auxiliary_nodata(image: Image, path: Path) -> Image:
    """Holes that only the .aux.xml marks must stay holes, since it goes on to mark the output's."""
    auxiliary = Path(f"{path}{AUXILIARY}")
    if not (os.access(auxiliary, os.R_OK) and auxiliary.is_file()):
        return image
    own = auxiliary.read_bytes().partition(b"<Subdataset")[0]
    stated = [value.decode() for _, value in re.findall(NODATA, own)]
    pages = [
        replace(page, nodata=parse_nodata(stated[0], page.dtype))
        if page.nodata is None and len(set(stated)) == 1 and len(stated) >= len(page.bands)
        else page
        for page in image.pages
    ]
    return replace(image, pages=pages)
