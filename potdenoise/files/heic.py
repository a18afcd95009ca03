"""HEIC, through pillow-heif, which writes neither gain maps nor depth maps."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from potdenoise.extras import needs_extra
from potdenoise.files import cicp, exif, hevc, phones
from potdenoise.image.image import Image, Metadata, Page
from potdenoise.image.samples import widened

with needs_extra("heic", "HEIC"):
    import pillow_heif

# Closer to the pixels than JPEG's 95. At 90, a phone's photo grows two to five times.
DEFAULT_QUALITY = 70
LOSSLESS = -1
MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
SUBSAMPLINGS = {444: (1, 1), 422: (2, 1), 420: (2, 2)}
PLAIN_RGB, BT601 = 0, 6  # matrices
# Boxes that stand outside the pictures: a motion photo's video, and Samsung's data.
APPENDED = (b"mpvd", b"sefd")


@dataclass(frozen=True)
class Contents:
    descriptions: list[tuple[str, dict[str, Any]]]  # each picture's mode and pillow-heif's info
    lossless: bool = False
    trailer: bytes = b""
    trailer_start: int = 0


def read(path: Path) -> Image:
    data = path.read_bytes()
    container = pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    boxes = dict(_boxes(data))
    appended = sorted(boxes[kind] for kind in APPENDED if kind in boxes)
    trailer = b"".join(data[start:end] for start, end in appended)
    trailing = phones.parts_in(trailer)
    for picture in container:
        # The decoder turns the pixels upright, so the tags must not turn them again.
        pillow_heif.set_orientation(picture.info)
        if xmp := picture.info.get("xmp"):
            picture.info["xmp"] = phones.unclaimed(xmp, set(phones.PARTS) - set(trailing))
    info, meta = container.info, data[slice(*boxes[b"meta"])]
    numbers = info.get("nclx_profile")
    metadata = Metadata(
        icc=info.get("icc_profile", b""),
        exif=(info["exif"] or b"").removeprefix(exif.LABEL),
        xmp=phones.unclaimed(info.get("xmp", b"")),
        cicp=numbers
        and cicp.unless_srgb(numbers["color_primaries"], numbers["transfer_characteristics"]),
        others=tuple(trailing or [phones.OTHER_DATA] * bool(trailer)),
    )
    lossless = hevc.is_lossless(meta)
    descriptions = [(picture.mode, picture.info) for picture in container]
    return Image(
        [_page(picture) for picture in container],
        Contents(descriptions, lossless, trailer, appended[0][0] if appended else 0),
        lambda: metadata,
        lossy=not lossless,
        lost=_unwritable(container, meta, b"moov" in boxes),
        subsampling=SUBSAMPLINGS[info.get("chroma", 444)],
    )


def write(image: Image, path: Path, quality: int | None) -> None:
    pages, contents = image.pages, image.native
    if contents is None:
        pages = [widened(pages[0])]
        contents = Contents([(MODES[pages[0].shape[2]], _info(image.metadata()))])
    across, down = image.subsampling
    chroma = 444 if across == 1 else 422 if down == 1 else 420
    lossless = contents.lossless and not quality
    container = pillow_heif.HeifFile()
    for page, (mode, info) in zip(pages, contents.descriptions, strict=True):
        colours = _colours(info, exact=lossless and chroma == 444 and page.colour == "RGB")
        added = container.add_frombytes(mode, page.shape[1::-1], page.load().tobytes())
        added.info = info | colours | {"nclx_profile": colours}
    quality = LOSSLESS if lossless else quality or DEFAULT_QUALITY
    with path.open("wb") as file:
        container.save(file, quality=quality, chroma=chroma)
        file.write(phones.moved(contents.trailer, file.tell() - contents.trailer_start))


def _boxes(data: bytes) -> Iterator[tuple[bytes, tuple[int, int]]]:
    """The outermost boxes, each with its start and end."""
    start = 0
    while start + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, start)
        size = int.from_bytes(data[start + 8 : start + 16]) if size == 1 else size
        end = start + size if size >= 8 else len(data)
        yield kind, (start, end)
        start = end


def _unwritable(container: Any, meta: bytes, has_track: bool) -> list[str]:
    kinds = [kind for picture in container for kind in picture.info.get("aux", ())]
    groups = container.info.get("entity_groups", ())
    present = {
        # ISO's gain map is an item of this type, and the makers' own are auxiliary pictures.
        phones.GAIN_MAP: b"tmap" in meta or any("gainmap" in kind for kind in kinds),
        phones.VIDEO: has_track,
        phones.DEPTH_MAP: any(picture.info.get("depth_images") for picture in container),
        "the portrait mattes or other masks": any("gainmap" not in kind for kind in kinds),
        "the pairing of its stereo pictures": any(group["type"] == "ster" for group in groups),
    }
    return [name for name in present if present[name]]


def _info(metadata: Metadata) -> dict[str, Any]:
    info: dict[str, Any] = {
        "icc_profile": metadata.icc,
        "exif": metadata.exif and exif.LABEL + metadata.exif,
        "xmp": metadata.xmp,
    }
    if metadata.cicp:
        names = ("color_primaries", "transfer_characteristics")
        info["nclx_profile"] = dict(zip(names, metadata.cicp, strict=True))
    return {key: info[key] for key in info if info[key]}


def _colours(info: dict[str, Any], exact: bool) -> dict[str, int]:
    """The picture's colour description. Going through YCbCr rounds, so `exact` does without."""
    usual = {
        "color_primaries": cicp.BT709,
        "transfer_characteristics": cicp.SRGB,
        "matrix_coefficients": BT601,
        "full_range_flag": 1,
    }
    colours = {key: info.get("nclx_profile", {}).get(key, usual[key]) for key in usual}
    return colours | {"matrix_coefficients": PLAIN_RGB, "full_range_flag": 1} if exact else colours


def _page(picture: Any) -> Page:
    channels, _, depth = picture.mode.partition(";")
    bits = int(depth or 8)
    shape = (picture.size[1], picture.size[0], len(channels))
    return Page.plain(
        shape,
        np.uint8 if bits == 8 else np.uint16,
        lambda: np.asarray(picture).reshape(shape),
        premultiplied=picture.premultiplied_alpha,
        maximum=None if bits in (8, 16) else 2**bits - 1,
    )
