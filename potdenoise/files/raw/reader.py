"""A raw file as one page: its visible sites, in 16 bits."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.files.raw.colours import Colours
from potdenoise.files.raw.demosaicing import demosaiced
from potdenoise.files.raw.from_camera import camera_source, read_exif
from potdenoise.files.raw.from_dng import Dng
from potdenoise.files.raw.libraw import has_more_frames, unpacked
from potdenoise.files.raw.sensor import FULL, HIGHLIGHT, Sensor
from potdenoise.files.tags.codes import Code
from potdenoise.image.bayer import bayer_name
from potdenoise.image.image import Colour, Image, Page, Refusal
from potdenoise.image.lazy import LazyPixels
from potdenoise.image.tiles import overlap, relative, sides, whole

ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's, by LibRaw's flip
COLOURS: dict[int, Colour] = {1: "grey", 3: "RGB"}
FURTHER_FRAMES = "its other raw frames, as of pixel shift or dual pixel"
SECOND_GREEN = 3
FEWEST_CLIPPED = 64  # sites, which are more than chance would put at one level


def read(path: Path) -> Image:
    dng = Dng.read(path) if Code.VERSION in read_exif(path).tags else None
    raw = unpacked(path)
    lost = dng.lost if dng else [FURTHER_FRAMES] * has_more_frames(path)
    sensor, pedestal, notes = _sensor(raw, path, dng), 0, []
    mosaic = bayer_name(sensor.pattern) if raw.num_colors == 3 else ""
    if sensor.pattern.size and not mosaic:
        if sensor.aspect != 1:
            raise _unusual_layout()
        sensor = demosaiced(sensor, raw)
        # LibRaw and RawTherapee both misjudge full-colour pixels whose black is not at zero.
        pedestal = int(sensor.black.max())
        notes.append("Its pattern is not Bayer's, so it is demosaiced first.")
    written = replace(sensor, black=sensor.black - pedestal, white=sensor.white - pedestal)
    source = dng.source(written) if dng else camera_source(path, raw, written)
    source = replace(source, sensor=sensor, pedestal=pedestal)
    dtype, colour = np.dtype(np.uint16), COLOURS.get(sensor.shape[2], "other")
    pixels = LazyPixels(sensor.shape, dtype, sensor.pixels)
    page = Page(sensor.shape, dtype, lambda: pixels, colour, mosaic=mosaic)
    return Image([page], source, lost=list(lost), notes=tuple(notes))


def _sensor(raw: Any, path: Path, dng: Dng | None) -> Sensor:
    sizes = raw.sizes
    visible = _region(sizes.top_margin, sizes.left_margin, sizes.height, sizes.width)
    values = np.atleast_3d(raw.raw_image)[..., : raw.num_colors]
    if values[visible].shape[:2] != sides(visible):  # LibRaw turns a Super CCD by 45 degrees
        raise _unusual_layout()
    pattern, blacks = _pattern(raw), np.array(raw.black_level_per_channel)
    black = blacks[pattern][..., None] if pattern.size else blacks[None, None, : values.shape[2]]
    if raw.num_colors == 3:
        pattern = np.where(pattern == SECOND_GREEN, 1, pattern)
    white, limit = np.full(values.shape[2], raw.white_level), FULL
    if not dng:
        limit = min(raw.camera_white_level_per_channel or [FULL])
    elif not dng.is_lossy:
        white[:] = dng.main.numbers(Code.WHITE, raw.white_level)
    return Sensor(
        lambda: values,
        visible,
        _crop(sizes, visible),
        pattern,
        black,
        _clipping(values[visible], white, limit),
        1 if dng and dng.must_keep_scale else max(1, FULL // int(white.max())),
        Colours.of(raw, path, bool(dng)),
        ORIENTATIONS[sizes.flip],
        sizes.pixel_aspect,
        dng.bad_value if dng else None,
    )


def _region(top: int, left: int, height: int, width: int) -> Region:
    return slice(top, top + height), slice(left, left + width)


def _pattern(raw: Any) -> Array:
    """rawpy's own starts in the masked border."""
    if raw.raw_image.ndim == 3 or raw.num_colors == 1:
        return np.empty((0, 0), int)
    side, top, left = len(raw.raw_pattern), raw.sizes.top_margin, raw.sizes.left_margin
    return np.array([[raw.raw_color(top + y, left + x) for x in range(side)] for y in range(side)])


def _crop(sizes: Any, visible: Region) -> Region:
    stated = _region(
        sizes.crop_top_margin, sizes.crop_left_margin, sizes.crop_height, sizes.crop_width
    )
    crop = relative(overlap(stated, visible), visible)
    return crop if min(sides(crop)) > 0 else whole(sides(visible))


def _clipping(values: Array, white: Array, limit: int) -> Array:
    """Many sensors saturate below LibRaw's white level, and editors would draw that pink.

    Some do so at one value. Others scatter, above the `limit` that their camera states.
    """
    highest = int(values.max())
    for level in (highest, limit) if highest < white.min() else ():
        if level > HIGHLIGHT * white.max() and np.count_nonzero(values >= level) >= FEWEST_CLIPPED:
            return np.full_like(white, level)
    return white


def _unusual_layout() -> Refusal:
    return Refusal("this sensor's layout is not supported. Develop it to a 16-bit TIFF first.")
