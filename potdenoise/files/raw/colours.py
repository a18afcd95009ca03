"""A camera's colours, as LibRaw knows them and as a DNG states them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rawpy

from potdenoise.arrays import Array
from potdenoise.files.raw.libraw import LINEAR, unpacked

XYZ_TO_SRGB = np.array(
    [
        [3.2404542, -1.5371385, -0.4985314],
        [-0.969266, 1.8760108, 0.041556],
        [0.0556434, -0.2040259, 1.0572252],
    ]
)


@dataclass(frozen=True)
class Colours:
    from_xyz: Array  # (colours, 3) under daylight
    neutral: Array  # (colours,) what the camera took for white, with 1 as the largest

    @classmethod
    def of(cls, raw: Any, path: Path, is_dng: bool) -> "Colours":
        count = raw.num_colors
        if count == 1:
            return cls(np.array([[0.0, 1, 0]]), np.ones(1))
        gains = np.array(raw.camera_whitebalance[:count])
        # A small raw may have its white balance applied already, which only developing tells.
        if gains.min() <= 0 or (raw.raw_image.ndim == 3 and not is_dng):
            trial = unpacked(path)
            trial.dcraw_process(half_size=True, use_camera_wb=True)
            gains = np.array(trial.auto_whitebalance[:count])
        from_xyz = raw.rgb_xyz_matrix[:count]
        if is_dng or not from_xyz.any():
            stated = raw.color_matrix[:, :count]
            to_srgb = stated if is_dng and stated.any() else _measured(unpacked(path))
            daylight = np.array(raw.daylight_whitebalance[:count])[:, None]
            from_xyz = np.linalg.pinv(to_srgb) @ XYZ_TO_SRGB / np.where(daylight > 0, daylight, 1)
        return cls(from_xyz, gains.min() / gains)


def _measured(raw: Any) -> Array:
    """LibRaw's matrix to sRGB where rawpy does not show it, from developing faint colours."""
    sites = raw.raw_image
    sites[:] = np.random.default_rng(0).integers(18000, 22000, sites.shape, np.uint16)
    options = LINEAR | {"half_size": True, "no_auto_scale": True}
    camera, srgb = (
        raw.postprocess(output_color=space, **options)[4:-4:3, 4:-4:3]
        for space in (rawpy.ColorSpace.raw, rawpy.ColorSpace.sRGB)
    )
    pairs = (each.reshape(-1, each.shape[2]).astype(float) for each in (camera, srgb))
    return np.linalg.lstsq(next(pairs), next(pairs))[0].T
