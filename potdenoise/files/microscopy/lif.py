"""Leica's LIF, through liffile."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from potdenoise.arrays import Array
from potdenoise.extras import needs_extra
from potdenoise.files.microscopy.acquisition import Place, Recording, acquired
from potdenoise.image.calibration import Calibration, Channel
from potdenoise.image.image import Image, Refusal, cut_short

with needs_extra("microscopy", "LIF"):
    from liffile import LifFile, LifImage

AXES = {1: "X", 2: "Y", 3: "Z", 4: "T", 5: "emission", 9: "excitation", 10: "tile"}
DESCRIPTION = "Data/Image/ImageDescription"
# fmt: off
COLOURS = {
    "Red": (255, 0, 0), "Green": (0, 255, 0), "Blue": (0, 0, 255), "Cyan": (0, 255, 255),
    "Magenta": (255, 0, 255), "Yellow": (255, 255, 0), "Gray": (255, 255, 255),
}
# fmt: on
BLUE_TAG = "3"


@dataclass(frozen=True)
class Axis:
    name: str
    size: int
    stride: int  # bytes
    origin: float  # metres or seconds
    step: float


def read(path: Path) -> Image:
    recordings, passed_over = [], []
    with LifFile(path) as file:
        for name, element in _elements(file.xml_element.findall("Element/Children/Element")):
            if element.find("Data/Image") is not None and len(axes := _axes(element)) >= 2:
                recordings.append(_recording(path, LifImage(file, element, name), axes))
            elif any(
                element.find(f"Data/{kind}") is not None
                for kind in ("Image", "SingleMoleculeDetection")
            ):
                passed_over.append(f"{name}, which is no picture")
    if not recordings:
        raise Refusal("this LIF file holds no image.")
    return acquired(recordings, "LIF", tuple(passed_over))


def _elements(elements: list[Element], folder: str = "") -> Iterator[tuple[str, Element]]:
    """liffile's own list drops images that have the same name."""
    for element in elements:
        yield (name := folder + element.get("Name", "")), element
        yield from _elements(element.findall("Children/Element"), f"{name}/")


def _axes(element: Element) -> list[Axis]:
    """From the one along a row."""
    axes = []
    for each in element.iterfind(f"{DESCRIPTION}/Dimensions/DimensionDescription"):
        number, size, stride = (
            int(each.attrib[key]) for key in ("DimID", "NumberOfElements", "BytesInc")
        )
        if size > 1:
            origin, length = (float(each.get(key, 0)) for key in ("Origin", "Length"))
            axes.append(
                Axis(AXES.get(number, str(number)), size, stride, origin, length / (size - 1))
            )
    return sorted(axes, key=lambda axis: axis.stride)


def _recording(path: Path, image: LifImage, axes: list[Axis]) -> Recording:
    across, down, *others = axes
    block, stored = image.memory_block, image.dtype
    if block.offset + block.size > path.stat().st_size:
        raise cut_short()
    described = image.xml_element.findall(f"{DESCRIPTION}/Channels/ChannelDescription")
    described.sort(key=lambda channel: int(channel.attrib["BytesInc"]))
    samples = 3 if across.stride == 3 * stored.itemsize else 1
    channels, shape = described[::samples], (down.size, across.size, samples)
    order = -1 if channels[0].get("ChannelTag") == BLUE_TAG else 1
    # A sweep of wavelengths gives the channels, unless there are others.
    sweeps = [axis for axis in others if axis.name in ("emission", "excitation")]
    sweep = sweeps[0] if sweeps and len(channels) == 1 else None
    named = {"C" if axis is sweep else axis.name: axis for axis in reversed(others)}

    def plane(place: Place) -> Array:
        # Read by its strides, since liffile's frames overlook the padding of colour rows.
        start = int(channels[0 if sweep else place["C"]].attrib["BytesInc"])
        start += sum(place[name] * axis.stride for name, axis in named.items())
        memory = np.memmap(path, np.uint8, "r", block.offset, block.size)
        strides = (down.stride, across.stride, stored.itemsize)
        return np.ndarray(shape, stored, memory, start, strides)[..., ::order].copy()

    def calibration(place: Place) -> Calibration:
        spatial = {"X": across, "Y": down} | named
        steps = {name: 1e6 * axis.step for name, axis in spatial.items() if axis.name in "XYZ"}
        tiles = image.tilescan.tiles if image.tilescan else ()
        tile = tiles[at] if (at := place.get("tile", 0)) < len(tiles) else None
        return Calibration(
            name=image.path,
            steps=steps | ({"T": named["T"].step} if "T" in named else {}),
            position={} if tile is None else {n: 1e6 * tile[f"pos_{n.lower()}"] for n in "XYZ"},
            channels=_swept(sweep) if sweep else tuple(map(_channel, channels)),
        )

    sizes = {"C": len(channels)} | {name: axis.size for name, axis in named.items()}
    return Recording(sizes, shape, stored, plane, calibration)


def _channel(element: Element) -> Channel:
    table = element.get("LUTName", "")
    dye = element.findtext("ChannelProperty[Key='DyeName']/Value", "").removeprefix("Leica/")
    return Channel(dye or table, COLOURS.get(table, ()))


def _swept(axis: Axis) -> tuple[Channel, ...]:
    lengths = (round(1e9 * (axis.origin + at * axis.step), 3) for at in range(axis.size))
    return tuple(Channel(f"{length:g} nm", **{axis.name: length}) for length in lengths)  # type: ignore[arg-type]
