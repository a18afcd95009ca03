"""The tags that a DNG is made of, and their values as numbers."""

from dataclasses import dataclass, field
from enum import IntEnum
from fractions import Fraction
from typing import Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.files.tiff.tags import ASCII, BYTE, LONG, UNDEFINED, Order, Tag

SHORT, RATIONAL, SIGNED_RATIONAL = 3, 5, 10
TYPES = {BYTE: "u1", SHORT: "u2", LONG: "u4", RATIONAL: "u4", SIGNED_RATIONAL: "i4", 9: "i4"}
TYPES |= {11: "f4", 12: "f8"}


class Code(IntEnum):
    SUBFILE_TYPE = 254
    WIDTH = 256
    HEIGHT = 257
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    MAKE = 271
    MODEL = 272
    STRIP_OFFSETS = 273
    ORIENTATION = 274
    SAMPLES = 277
    ROWS_PER_STRIP = 278
    STRIP_LENGTHS = 279
    PLANAR = 284
    TILE_WIDTH = 322
    TILE_HEIGHT = 323
    TILE_OFFSETS = 324
    TILE_LENGTHS = 325
    SUB_DIRECTORIES = 330
    YCBCR_COEFFICIENTS = 529
    YCBCR_SUBSAMPLING = 530
    YCBCR_POSITIONING = 531
    YCBCR_RANGES = 532
    XMP = 700
    PATTERN_SHAPE = 33421
    PATTERN = 33422
    EXPOSURE_TIME = 33434
    F_NUMBER = 33437
    IPTC = 33723
    EXIF = 34665
    GPS = 34853
    ISO = 34855
    EXIF_VERSION = 36864
    TAKEN = 36867
    FOCAL_LENGTH = 37386
    MAKER_NOTE = 37500
    COLOUR_SPACE = 40961
    LENS_MODEL = 42036
    VERSION = 50706
    BACKWARD_VERSION = 50707
    UNIQUE_MODEL = 50708
    PLANE_COLOURS = 50710
    LAYOUT = 50711
    LINEARISATION = 50712
    BLACK_SHAPE = 50713
    BLACK = 50714
    BLACK_BY_COLUMN = 50715
    BLACK_BY_ROW = 50716
    WHITE = 50717
    SCALE = 50718
    CROP_ORIGIN = 50719
    CROP_SIZE = 50720
    COLOUR_MATRIX = 50721
    NEUTRAL = 50728
    GREEN_SPLIT = 50733
    ILLUMINANT = 50778
    ACTIVE_AREA = 50829
    MASKED_AREAS = 50830
    EXTRA_PROFILES = 50933
    NOISE_REDUCED = 50935
    PREVIEW_COLOUR_SPACE = 50970
    STORED_OPCODES = 51008
    LINEAR_OPCODES = 51009
    NOISE_PROFILE = 51041


@dataclass
class Directory:
    """Tags by their codes. Those that are only carried over stay the bytes that they were."""

    order: Order = "<"
    tags: dict[int, Tag] = field(default_factory=dict)

    @classmethod
    def of(cls, order: Order, tags: list[Tag]) -> "Directory":
        return cls(order, {tag.code: tag for tag in tags})

    def only(self, codes: set[int]) -> "Directory":
        return Directory(self.order, {c: tag for c, tag in self.tags.items() if c in codes})

    def without(self, codes: set[int]) -> "Directory":
        return self.only(self.tags.keys() - codes)

    def __or__(self, other: "Directory") -> "Directory":
        return Directory(self.order, self.tags | other.tags)

    def data(self, code: int) -> bytes:
        value = self.tags[code].value if code in self.tags else b""
        return value if isinstance(value, bytes) else b""

    def text(self, code: int) -> str:
        return self.data(code).partition(b"\0")[0].decode(errors="replace").strip()

    def numbers(self, code: int, default: Any = ()) -> Array:
        if code not in self.tags:
            return np.atleast_1d(default)
        kind = self.tags[code].kind
        values = np.frombuffer(self.data(code), self.order + TYPES[kind]).astype(float)
        if kind in (RATIONAL, SIGNED_RATIONAL):
            return values[::2] / np.where(values[1::2], values[1::2], np.inf)
        return values

    def child(self, code: int) -> "Directory":
        value = self.tags[code].value if code in self.tags else []
        return Directory.of(self.order, value if isinstance(value, list) else [])

    def put(self, code: int, kind: int, value: Any) -> None:
        if isinstance(value, Directory):
            value = list(value.tags.values())
        elif kind == ASCII:
            value = value.encode() + b"\0"
        elif kind != UNDEFINED:
            numbers = np.ravel(value)
            if kind in (RATIONAL, SIGNED_RATIONAL):
                numbers = np.array([_ratio(float(number)) for number in numbers])
            value = numbers.astype(self.order + TYPES[kind]).tobytes()
        self.tags[code] = Tag(code, kind, value)


def _ratio(number: float) -> tuple[int, int]:
    finest = min(10**6, int(2**30 / max(1, abs(number))))
    return Fraction(number).limit_denominator(finest).as_integer_ratio()
