"""The directories for an image from another format."""

import json
from collections.abc import Iterator

from potdenoise.files import ome
from potdenoise.files.tags.codes import ASCII, BYTE, UNDEFINED, Code
from potdenoise.files.tags.directory import Directory
from potdenoise.files.tags.packing import Tag
from potdenoise.files.tiff import gdal
from potdenoise.files.tiff.drafts import TILE, Draft, is_bilevel
from potdenoise.files.wording import CALIBRATION
from potdenoise.image.axes import stacked_axes
from potdenoise.image.image import COLOUR_SAMPLES, Image
from potdenoise.image.samples import widened

PHOTOMETRICS = {"grey": "minisblack", "other": "minisblack", "RGB": "rgb", "CMYK": "separated"}
PHOTOMETRICS["Lab"] = "icclab"  # with neutral in the middle of the range, as in a page


def drafts_from_others(image: Image, first: Directory) -> Iterator[Draft]:
    """`first` has the tags of its EXIF."""
    metadata = image.metadata()
    description = metadata.comment
    if metadata.calibrations and ome.can_describe(image):
        description = ome.describe(image)
    elif len(image.stack) > 1 or image.axes.strip("Q"):
        axes = stacked_axes(image)
        description = json.dumps({"shape": axes.shape, "axes": axes.names}).encode()
    if metadata.calibrations and not ome.can_describe(image):
        image.lost.append(CALIBRATION)
    if Code.DESCRIPTION in first.tags:
        image.lost.extend(["the comment"] * bool(description))
        description = b""
    added = [
        Tag(Code.DESCRIPTION, ASCII, description),
        Tag(Code.XMP, BYTE, metadata.xmp),
        Tag(Code.ICC, UNDEFINED, metadata.icc),
    ]
    first_tags = [*first.tags.values(), *(tag for tag in added if tag.value)]
    for index, page in enumerate(image.pages):
        extras = [
            "unassalpha" if sample == page.alpha else "unspecified"
            for sample in range(max(1, COLOUR_SAMPLES[page.colour]), page.shape[2])
        ]
        options = {
            "photometric": PHOTOMETRICS[page.colour],
            "planarconfig": "contig" if page.shape[2] > 1 else None,
            "extrasamples": extras or None,
            "tile": TILE if page.streamed else None,
            "resolution": metadata.dpi,
            "compression": "zlib",
            "compressionargs": {"level": 1},
            "predictor": page.dtype.kind != "f" and page.dtype.itemsize <= 4,
        }
        carried = [] if index else first_tags
        if page.nodata is not None:
            carried = [*carried, gdal.nodata_tag(page.nodata)]
        yield Draft(page if is_bilevel(page) else widened(page), options, carried)
