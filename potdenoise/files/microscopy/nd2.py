"""Nikon's ND2, through nd2."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from potdenoise.arrays import Array
from potdenoise.extras import needs_extra
from potdenoise.files.microscopy.acquisition import Place, Recording, acquired
from potdenoise.image.calibration import Calibration, Channel
from potdenoise.image.image import Image

with needs_extra("microscopy", "ND2"):
    from nd2 import ND2File


def read(path: Path) -> Image:
    with ND2File(path) as file:
        sizes = {name: size for name, size in file.sizes.items() if name not in "YXS"}
        shape = (file.sizes.get("Y", 1), file.sizes.get("X", 1), file.sizes.get("S", 1))
        dtype = file.dtype
    loops = {name: size for name, size in sizes.items() if name != "C"}

    def frame(place: Place) -> int:
        return int(np.ravel_multi_index([place[name] for name in loops], (*loops.values(),)))

    def plane(place: Place) -> Array:
        # Opened for each plane, since its map of the file keeps all that was read in memory.
        with file:
            channels = file.read_frame(frame(place)).reshape(-1, *shape)
            return channels[place.get("C", 0), ..., ::-1].copy()  # blue is stored first

    def calibration(place: Place) -> Calibration:
        with file:
            return _calibration(file, [frame(place | {"T": at}) for at in range(sizes.get("T", 1))])

    return acquired([Recording(sizes, shape, dtype, plane, calibration)], "ND2")


def _calibration(file: ND2File, frames: list[int]) -> Calibration:
    """`frames` are the first of each of a scene's times."""
    channels, steps, stamps = file.metadata.channels or [], {}, []
    for volume in (channel.volume for channel in channels[:1]):
        axes = zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True)
        steps = {name: step for name, step, known in axes if known}
    with suppress(IndexError):  # files that were cut down or exported have no times
        stamps = [file.frame_metadata(frame).channels[0] for frame in frames]  # type: ignore[union-attr]
    stage = stamps[0].position if stamps else None
    return Calibration(
        name=(stage and stage.name) or "",
        steps=steps,
        position=dict(zip("XYZ", stage.stagePositionUm, strict=True)) if stage else {},
        times=tuple(stamp.time.relativeTimeMs / 1000 for stamp in stamps),
        channels=tuple(
            Channel(each.name, each.color[:3], each.excitationLambdaNm, each.emissionLambdaNm)
            for each in (channel.channel for channel in channels)
        ),
    )
