"""The tags by which a DNG's reader knows what a sensor's values mean."""

import numpy as np

from potdenoise.files.raw.sensor import Sensor
from potdenoise.files.tags.codes import ASCII, BYTE, LONG, RATIONAL, SHORT, SIGNED_RATIONAL, Code
from potdenoise.files.tags.directory import Directory
from potdenoise.files.tags.packing import Order
from potdenoise.image.tiles import sides

D65 = 21
# Readers of 1.0 take one difference in 16-bit lossless JPEG the wrong way.
VERSION, EARLIEST_VERSION = (1, 4, 0, 0), (1, 1, 0, 0)


def camera_tags(sensor: Sensor, name: str, order: Order) -> Directory:
    """For the first directory."""
    tags = Directory(order)
    tags.put(Code.VERSION, BYTE, VERSION)
    tags.put(Code.BACKWARD_VERSION, BYTE, EARLIEST_VERSION)
    tags.put(Code.UNIQUE_MODEL, ASCII, name)
    if len(sensor.colours.neutral) > 1:
        tags.put(Code.COLOUR_MATRIX, SIGNED_RATIONAL, sensor.colours.from_xyz)
        tags.put(Code.ILLUMINANT, SHORT, D65)
        tags.put(Code.NEUTRAL, RATIONAL, sensor.colours.neutral)
    return tags


def value_tags(sensor: Sensor, order: Order) -> Directory:
    """The pattern, the levels, and the shape of a pixel."""
    tags = Directory(order)
    if sensor.pattern.size:
        tags.put(Code.PATTERN_SHAPE, SHORT, sensor.pattern.shape)
        tags.put(Code.PATTERN, BYTE, sensor.pattern)
        tags.put(Code.PLANE_COLOURS, BYTE, range(3))
        tags.put(Code.LAYOUT, SHORT, 1)
    tags.put(Code.BLACK_SHAPE, SHORT, sensor.black.shape[:2])
    tags.put(Code.BLACK, LONG, sensor.black * sensor.factor)
    tags.put(Code.WHITE, LONG, sensor.white * sensor.factor)
    tags.put(Code.SCALE, RATIONAL, np.maximum(1, [sensor.aspect, 1 / sensor.aspect]))
    return tags


def area_tags(sensor: Sensor, order: Order) -> Directory:
    tags, (rows, columns) = Directory(order), sensor.visible
    tags.put(Code.ACTIVE_AREA, LONG, [rows.start, columns.start, rows.stop, columns.stop])
    tags.put(Code.CROP_ORIGIN, LONG, [side.start for side in sensor.crop[::-1]])
    tags.put(Code.CROP_SIZE, LONG, sides(sensor.crop)[::-1])
    return tags
