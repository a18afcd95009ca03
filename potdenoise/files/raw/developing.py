"""From a sensor's values to sRGB, with the camera's white balance.

LibRaw develops whole files only, so any part or reduction is handed to it as a DNG in memory.
"""

import io
import math
from dataclasses import replace
from functools import partial

import numpy as np

from potdenoise.arrays import Array, Region
from potdenoise.files import cicp, exif
from potdenoise.files.converting import upright
from potdenoise.files.raw.container import plain_part, write_parts
from potdenoise.files.raw.describing import camera_tags, value_tags
from potdenoise.files.raw.libraw import LINEAR, unpacked_from
from potdenoise.files.raw.sensor import Sensor
from potdenoise.files.raw.source import Source
from potdenoise.files.tags.codes import LONG, SHORT, Code
from potdenoise.image.image import Image, Metadata, Page
from potdenoise.image.tiles import relative, sides, whole, with_margin

SRGB_CURVE = (2.4, 12.92)
# Cameras leave room above the highlights. It is taken up, as far as this percentile and this gain.
BRIGHTEST, LARGEST_GAIN = 99.9, 4
PREVIEW_SIDE = 1024
SMALLEST_SIDE = 24  # LibRaw takes a smaller picture for damage
DEMOSAIC_REACH = 8
LONGEST_EXIF = 65000  # bytes that fit in a JPEG
# The size and pattern of the raw values, and the colour space of the camera's own JPEG.
ON_THE_ORIGINAL = {40962, 40963, 41730, Code.INTEROPERABILITY}


def developed(image: Image, bits: int) -> Image:
    """An ordinary picture, cropped and upright. Nothing is computed until it is opened."""
    sensor: Sensor = image.native.sensor
    (page,) = image.pages
    crop = _stretched(sensor.crop, sensor)

    def develop() -> Array:
        values = sensor.stored(page.load(), whole(page.shape))
        return _rendered(sensor, values, _gain(sensor), bits)[crop]

    height, width = sides(crop)
    shape = height, width, 1 if len(sensor.colours.neutral) == 1 else 3
    picture = Page.plain(shape, f"uint{bits}", develop, denoised=page.denoised)
    if page.stretch:  # floats were asked for
        picture = picture.mapped(partial(np.asarray, dtype=page.dtype), dtype=page.dtype)
    pages, metadata = [upright(picture, sensor.orientation)], partial(_metadata, image.native, bits)
    return replace(image, pages=pages, native=None, metadata=metadata)


def viewed(image: Image, region: Region) -> Array:
    """Bytes of sRGB for one part of the page, upright, and as bright as the whole would be."""
    sensor: Sensor = image.native.sensor
    (page,) = image.pages
    outer = with_margin(region, page.shape, max(DEMOSAIC_REACH, SMALLEST_SIDE), 2)
    values = sensor.stored(page.open()[outer], outer)
    part = _rendered(sensor, values, _gain(sensor), 8)[_stretched(relative(region, outer), sensor)]
    return upright(Page.plain(part.shape, part.dtype, lambda: part), sensor.orientation).load()


def shown(image: Image, versions: tuple[Array, ...]) -> tuple[Array, ...]:
    """Bytes of sRGB for each version of the page's pixels."""
    (page,) = image.pages
    pages = (replace(page, open=partial(np.atleast_3d, each), stretch=None) for each in versions)
    return tuple(developed(replace(image, pages=[each]), 8).pages[0].load() for each in pages)


def preview(sensor: Sensor, values: Array) -> Array:
    """Bytes of sRGB, not turned. Squares of sites are averaged, which needs no demosaicing."""
    period = len(sensor.pattern) or 1
    rows, columns = (slice(side.start // period * period, side.stop) for side in sensor.crop)
    values = values[rows, columns]
    step = period * math.ceil(max(values.shape) / PREVIEW_SIDE / period)
    height, width = (max(1, side // step) for side in values.shape[:2])
    count = len(sensor.colours.neutral)
    sums = np.zeros((count, height, width), np.float32)
    terms, black = np.zeros((2, count))
    for y, x, sample in np.ndindex(values[:step, :step].shape):
        colour = sensor.pattern[y % period, x % period] if sensor.pattern.size else sample
        sums[colour] += values[y::step, x::step, sample][:height, :width]
        black[colour] += sensor.black[y % period, x % period, sample]
        terms[colour] += 1
    small = replace(
        sensor,
        pattern=np.empty((0, 0), int),
        black=np.rint(black / terms * sensor.factor)[None, None],
        white=np.resize(sensor.white, count) * sensor.factor,
        factor=1,
    )
    means = np.rint(np.moveaxis(sums, 0, 2) / terms).astype(np.uint16)
    return _rendered(small, means, _gain(sensor), 8)


def _metadata(source: Source, bits: int) -> Metadata:
    """Of the developed picture. A raw's XMP holds settings that an editor would apply again."""
    shot = source.first.child(Code.EXIF).without(ON_THE_ORIGINAL)
    shot.put(Code.COLOUR_SPACE, SHORT, 1)
    lost = ["XMP"] * (Code.XMP in source.first.tags) + ["IPTC"] * (Code.IPTC in source.first.tags)
    first = source.first.without({Code.ORIENTATION})

    def block() -> bytes:
        first.put(Code.EXIF, LONG, shot)
        return exif.packed(first)

    if bits == 8 and len(block()) > LONGEST_EXIF:
        shot = shot.without({Code.MAKER_NOTE})
        lost.append("the maker note")
    grey = len(source.sensor.colours.neutral) == 1
    return Metadata(cicp.profile(cicp.BT709, cicp.SRGB, grey), block(), others=tuple(lost))


def _rendered(sensor: Sensor, values: Array, gain: float, bits: int) -> Array:
    """`values` start at a corner of the pattern."""
    height, width = values.shape[:2]
    if min(height, width) < SMALLEST_SIDE:
        pads = [(0, max(0, SMALLEST_SIDE - side)) for side in (height, width)]
        values = np.pad(values, [*pads, (0, 0)], "reflect")
    # Under its own name, LibRaw would trim some cameras' pictures.
    tags = camera_tags(sensor, "Any camera", "<") | value_tags(sensor, "<")
    with io.BytesIO() as file:
        write_parts(file, plain_part(values, tags), [])
        file.seek(0)
        raw = unpacked_from(file)
    options = LINEAR | {"gamma": SRGB_CURVE, "output_bps": bits, "bright": gain}
    # Left to itself, LibRaw takes no black off the white of full-colour pixels.
    options["user_sat"] = int((sensor.white.min() - sensor.black.max()) * sensor.factor)
    with raw:
        picture = raw.postprocess(use_camera_wb=True, **options)
    return picture[_stretched(whole((height, width)), sensor)]


def _gain(sensor: Sensor) -> float:
    step = math.isqrt(sensor.shape[0] * sensor.shape[1] // 2**16) | 1  # odd, to meet every colour
    bright = np.percentile(sensor.values()[sensor.visible][::step, ::step], BRIGHTEST)
    black = sensor.black.mean()
    return float(1 / np.clip((bright - black) / (sensor.white.min() - black), 1 / LARGEST_GAIN, 1))


def _stretched(region: Region, sensor: Sensor) -> Region:
    """LibRaw makes pixels square by lengthening one side."""
    factors = max(1, 1 / sensor.aspect), max(1, sensor.aspect)
    rows, columns = (
        slice(int(side.start * factor), int(side.stop * factor))
        for side, factor in zip(region, factors, strict=True)
    )
    return rows, columns
