"""Writing the denoised sensor as a DNG, with a preview of it."""

from pathlib import Path

import numpy as np

from potdenoise.files.raw.container import compressed_part, preview_part, write_parts
from potdenoise.files.raw.developing import preview
from potdenoise.files.raw.source import Source
from potdenoise.files.tags.codes import RATIONAL, Code
from potdenoise.image.image import Image
from potdenoise.image.tiles import whole


def write(image: Image, path: Path, quality: int | None) -> None:
    source: Source = image.native
    (page,), sensor = image.pages, source.sensor
    visible = sensor.stored(page.load(), whole(page.shape))
    values = sensor.scaled(sensor.values())
    values[sensor.visible] = visible
    if source.pedestal:
        np.maximum(values, source.pedestal, out=values)
        values -= source.pedestal
    first, main = source.first, source.main
    if page.denoised:
        first, main = (
            tags.without({Code.NOISE_PROFILE, Code.NOISE_REDUCED}) for tags in (first, main)
        )
        main.put(Code.NOISE_REDUCED, RATIONAL, 1)  # asks an editor to add none of its own
    with path.open("wb") as file:
        below = [compressed_part(values, main), *source.others]
        write_parts(file, preview_part(preview(sensor, visible), first), below)
    image.lost.extend(source.lost)
