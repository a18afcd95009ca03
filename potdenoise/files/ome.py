"""OME-XML, which describes the stacks in an OME-TIFF."""

import math
import os
import re
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np
from tifffile import OmeXml, TiffFile

from potdenoise import __version__
from potdenoise.image.calibration import Calibration, Channel
from potdenoise.image.image import Image
from potdenoise.image.scenes import scenes_of

STEPS = {"X": "PhysicalSizeX", "Y": "PhysicalSizeY", "Z": "PhysicalSizeZ", "T": "TimeIncrement"}
TYPES = ("int8", "int16", "int32", "uint8", "uint16", "uint32", "float32", "float64")


def can_describe(image: Image) -> bool:
    """OME knows no other axes than time, depth and channel."""
    return all(
        len(scene.axes.replace("Q", "")) == len(scene.stack_shape)
        and scene.pages[0].dtype.name in TYPES
        for scene in scenes_of(image).values()
    )


def describe(image: Image) -> bytes:
    xml = OmeXml(Creator=f"potdenoise {__version__}")
    scenes = scenes_of(image).values()
    for scene, calibration in zip(scenes, image.metadata().calibrations, strict=True):
        height, width, samples = scene.pages[0].shape
        axes = scene.axes + "YXS"[: 2 + (samples > 1)]
        xml.addimage(
            scene.pages[0].dtype,
            (*scene.stack_shape, height, width, samples)[: len(axes)],
            (len(scene.pages), 1, 1, height, width, samples),
            axes=axes,
            **_attributes(scene, calibration),
        )
    # A TIFF's text is ASCII.
    return xml.tostring(declaration=True).encode("ascii", "xmlcharrefreplace")


def _attributes(scene: Image, calibration: Calibration) -> dict[str, Any]:
    sizes = dict(zip(scene.axes, scene.stack_shape, strict=True))
    steps, times, channels = dict(calibration.steps), calibration.times, calibration.channels
    stage: dict[str, Any] = {f"Position{name}": at for name, at in calibration.position.items()}
    stage |= {f"{name}Unit": "µm" for name in stage}
    planes = [stage] * len(scene.pages) if stage else []
    if len(times) == sizes.get("T"):
        steps["T"] = steps.get("T") or float(np.median(np.diff(times)))
        indices = np.ndindex(scene.stack_shape)
        planes = [stage | {"DeltaT": times[index[scene.axes.index("T")]]} for index in indices]
    known = {name: abs(step) for name, step in steps.items() if step and math.isfinite(step)}
    found: dict[str, Any] = {STEPS[name]: known[name] for name in STEPS if name in known}
    if len(channels) == sizes.get("C", 1):
        found["Channel"] = [_channel(each, scene.pages[0].shape[2] == 1) for each in channels]
    return found | {"Name": calibration.name or None, "Plane": planes}


def _channel(channel: Channel, grey: bool) -> dict[str, Any]:
    tinted = grey and channel.colour
    return {
        "Name": channel.name or None,
        "Color": int.from_bytes([*channel.colour, 255], signed=True) if tinted else None,
        "ExcitationWavelength": channel.excitation or None,
        "EmissionWavelength": channel.emission or None,
    }


def with_type(xml: bytes, dtype: np.dtype) -> bytes:
    """For pixels that have become float32 or uint16."""
    name = b"float" if dtype.kind == "f" else b"uint16"

    def retyped(pixels: re.Match[bytes]) -> bytes:
        element = re.sub(rb"""\sSignificantBits=["']\d+["']""", b"", pixels[0])
        return re.sub(rb"""(\s(?:Pixel)?Type=["'])\w+""", rb"\g<1>" + name, element)

    return re.sub(rb"<(\w+:)?Pixels\s[^>]*>", retyped, xml)


def point_to_itself(written: Path, source: Path, destination: Path) -> None:
    """The XML names each plane's file, so a renamed copy would send readers to the original."""
    old, new = (f"FileName={quoteattr(path.name)}" for path in (source, destination))
    with TiffFile(written, mode="r+") as file:
        xml = file.pages.first.description
        # Readers go by the name where it leads to a file, and otherwise by the root's UUID.
        misleading = os.path.lexists(destination.with_name(source.name))
        if old != new and old in xml and (misleading or not re.search(r"<OME[^>]*\sUUID=", xml)):
            file.pages.first.tags["ImageDescription"].overwrite(xml.replace(old, new).encode())
