"""Zeiss's CZI, through pylibCZIrw, which puts the tiles of a mosaic together."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.extras import needs_extra
from potdenoise.files.microscopy.acquisition import Place, Recording, acquired
from potdenoise.image.calibration import Calibration, Channel
from potdenoise.image.image import SMALL_PAGE_BYTES, Image, Refusal
from potdenoise.image.lazy import LazyPixels
from potdenoise.image.tiles import sides

with needs_extra("microscopy", "CZI"):
    from pylibCZIrw.czi import CziReader

# fmt: off
PIXEL_TYPES = {
    "Gray8": ("u1", 1), "Gray16": ("u2", 1), "Gray32Float": ("f4", 1),
    "Bgr24": ("u1", 3), "Bgr48": ("u2", 3), "Bgr96Float": ("f4", 3),
}
# fmt: on
DIMENSIONS = "Metadata/Information/Image/Dimensions"
Block = tuple[Place, tuple[int, int, int, int]]  # and its left, top, right and bottom


def read(path: Path) -> Image:
    file = CziReader(str(path))
    groups: defaultdict[tuple[int | None, str], list[Block]] = defaultdict(list)

    # The blocks tell what was recorded. The metadata tells only what was planned.
    def collect(number: int, block: Any) -> bool:
        place, area = block.coordinate.to_dict(), block.logicalRect
        edges = (area.x, area.y, area.x + area.w, area.y + area.h)
        groups[place.pop("S", None), block.pixelType.name].append((place, edges))
        return True

    file.enumerate_subblocks_subset(collect, only_layer0=True)
    if not groups or any(kind not in PIXEL_TYPES for _, kind in groups):
        raise Refusal("this kind of CZI is not supported. Export it as OME-TIFF first.")
    recordings = [_recording(file, *key, groups[key]) for key in sorted(groups)]
    return acquired(recordings, "CZI")


def _recording(file: CziReader, scene: int | None, kind: str, blocks: list[Block]) -> Recording:
    numbers = {name: sorted({place[name] for place, _ in blocks}) for name in blocks[0][0]}
    edges = np.array([edges for _, edges in blocks])
    (left, top), (right, bottom) = edges[:, :2].min(0).tolist(), edges[:, 2:].max(0).tolist()
    stored, samples = PIXEL_TYPES[kind]
    dtype, shape = np.dtype(stored), (bottom - top, right - left, samples)

    def open_plane(place: Place) -> LazyPixels:
        plane = {name: numbers[name][at] for name, at in place.items()}

        def decode(region: Region) -> Array:
            area = (left + region[1].start, top + region[0].start, *sides(region)[::-1])
            return file.read(area, plane, scene, pixel_type=kind)[..., ::-1].copy()  # type: ignore[arg-type]

        return LazyPixels(shape, dtype, decode)

    return Recording(
        {name: len(each) for name, each in numbers.items()},
        shape,
        dtype,
        open_plane,
        lambda place: _calibration(fromstring(file.raw_metadata), scene, numbers),
        streamed=math.prod(shape) * dtype.itemsize > SMALL_PAGE_BYTES,
    )


def _calibration(root: Element, scene: int | None, numbers: dict[str, list[int]]) -> Calibration:
    distances = root.iterfind("Metadata/Scaling/Items/Distance")
    steps = {each.get("Id", ""): 1e6 * (_number(each, "Value") or 0) for each in distances}
    steps["T"] = _number(root, f"{DIMENSIONS}/T/Positions/Interval/Increment") or 0
    times = root.findtext(f"{DIMENSIONS}/T/Positions/List/Offsets", "").split()
    channels = root.findall(f"{DIMENSIONS}/Channels/Channel")
    own = f"{DIMENSIONS}/S/Scenes/Scene[@Index='{scene}']"
    centre = filter(None, root.findtext(f"{own}/CenterPosition", "").split(","))
    return Calibration(
        name="".join(each.get("Name", "") for each in root.iterfind(own)),
        steps=steps,
        position=dict(zip("XY", map(float, centre), strict=False)),
        times=tuple(float(times[at]) for at in numbers.get("T", ()) if at < len(times)),
        channels=tuple(
            _channel(channels[at]) for at in numbers.get("C", [0]) if at < len(channels)
        ),
    )


def _channel(element: Element) -> Channel:
    colour = bytes.fromhex(element.findtext("Color", "").lstrip("#"))[-3:]  # after its alpha
    return Channel(
        element.get("Name", ""),
        tuple(colour),
        _number(element, "ExcitationWavelength"),
        _number(element, "EmissionWavelength"),
    )


def _number(element: Element, path: str) -> float | None:
    return float(text) if (text := element.findtext(path)) else None
