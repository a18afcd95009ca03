"""Full colour from a pattern that is not Bayer's, such as X-Trans, for the colour cascade."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import rawpy

from potdenoise.arrays import Array
from potdenoise.files.raw.libraw import LINEAR
from potdenoise.files.raw.sensor import FULL, Sensor
from potdenoise.image.samples import by_rows
from potdenoise.image.tiles import whole


def demosaiced(sensor: Sensor, raw: Any) -> Sensor:
    """Still in the camera's colours and above its black level, so that shadows keep their mean."""
    neutral = sensor.colours.neutral
    # Interpolation expects grey to be equal in all colours. These gains do that without clipping.
    gains = neutral.min() / neutral

    @cache
    def values() -> Array:
        raw.raw_image_visible[:] = sensor.pixels(whole(sensor.shape))[..., 0]
        balanced = raw.postprocess(
            demosaic_algorithm=rawpy.DemosaicAlgorithm.PPG,  # for X-Trans, Markesteijn's one pass
            output_color=rawpy.ColorSpace.raw,
            user_wb=[*gains, gains[1]][:4],
            highlight_mode=rawpy.HighlightMode.Ignore,
            user_black=0,
            user_cblack=[0] * 4,
            user_sat=FULL,
            **LINEAR,
        )
        # The frame keeps its size, since a DNG's crop and opcodes count on that.
        pads = [
            (s.start, n - s.stop) for s, n in zip(sensor.visible, raw.raw_image.shape, strict=True)
        ]
        raw.close()
        # LibRaw rounds down.
        return np.pad(by_rows(lambda rows: (rows + 0.5) / gains, balanced), [*pads, (0, 0)], "edge")

    return replace(
        sensor,
        values=values,
        pattern=np.empty((0, 0), int),
        black=np.full((1, 1, len(gains)), sensor.black.max() * sensor.factor),
        # Rounding must not bring a clipped value back under white.
        white=np.full(len(gains), int(sensor.white.min() * sensor.factor - 2 / gains.min())),
        factor=1,
        bad_value=None,
    )
