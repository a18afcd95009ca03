"""What a DNG's own directories say, and which of it holds once its values are in 16 bits."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from tifffile import TiffFile

from potdenoise.files.raw import opcodes
from potdenoise.files.raw.container import MAIN, PREVIEW, Part
from potdenoise.files.raw.describing import EARLIEST_VERSION, value_tags
from potdenoise.files.raw.sensor import FULL, Sensor
from potdenoise.files.raw.source import Source
from potdenoise.files.tags.codes import (
    BYTE,
    LINEAR_RAW,
    LONG,
    MOSAIC,
    RATIONAL,
    SIGNED_RATIONAL,
    UNDEFINED,
    Code,
)
from potdenoise.files.tags.directory import Directory
from potdenoise.files.tags.packing import Dialect
from potdenoise.image.image import Refusal, cut_short

LOSSY_JPEG, ENHANCED, FLOATS = 34892, 16, 3  # a compression, a subfile type, a sample format
# How the old picture was coded and where it lay, with JPEG XL's settings and interleaving.
CODING = {*range(254, 260), 262, 266, 273, *range(277, 282), 284, 317, *range(322, 326), 330}
CODING |= {338, 339, 347, *range(512, 522), *range(529, 533), 50974, 50975, 52547}
CODING |= {52553, 52554, 52555}
# The old values' identifier and digests, by which editors would show their cache or cry damage;
# the old preview's history; and what is applied already or would point nowhere.
STALE = {50781, 50972, 51111, *range(50966, 50972), Code.LINEARISATION, Code.EXTRA_PROFILES}
LEVELS: set[int] = {*range(Code.BLACK_SHAPE, Code.WHITE + 1)}
ON_THE_MOSAIC: set[int] = {Code.PATTERN_SHAPE, Code.PATTERN, Code.PLANE_COLOURS, Code.LAYOUT}
ON_THE_MOSAIC |= {Code.GREEN_SPLIT, Code.MASKED_AREAS, Code.STORED_OPCODES, Code.LINEAR_OPCODES}
# What belongs with the raw values, in a file that has only one directory.
ON_THE_VALUES = LEVELS | ON_THE_MOSAIC | {Code.SCALE, Code.CROP_ORIGIN, Code.CROP_SIZE}
ON_THE_VALUES |= {Code.ACTIVE_AREA, Code.NOISE_REDUCED, Code.NOISE_PROFILE}
ON_THE_VALUES |= {50737, 50738, 50780, 51022, 51125, 52525}


@dataclass(frozen=True)
class Dng:
    first: Directory
    main: Directory
    others: list[Part]
    lost: list[str]

    @classmethod
    def read(cls, path: Path) -> "Dng":
        with TiffFile(path) as tiff, path.open("rb") as file:
            pages = [
                each.aspage() for top in tiff.pages for each in (top, *(top.aspage().pages or ()))
            ]
            dialect, size = Dialect(tiff.byteorder, tiff.is_bigtiff), tiff.filehandle.size
            found = [Directory.of(dialect.order, dialect.read(file, page.offset)) for page in pages]
            main, others, lost = None, [], []
            for page, tags in zip(pages, found, strict=True):
                spans = list(zip(page.dataoffsets, page.databytecounts, strict=False))
                if any(start + length > size for start, length in spans):
                    raise cut_short()
                is_sensor = page.photometric in (MOSAIC, LINEAR_RAW)
                if main is None and is_sensor and page.subfiletype == MAIN:
                    main = tags
                elif is_sensor and page.subfiletype in (MAIN, ENHANCED):
                    lost = ["its other raw frames or enhanced copy"]
                elif tags is not found[0] and spans and not page.subfiletype & PREVIEW:
                    others.append(Part(tags, [_segment(file, *span) for span in spans]))
        if main is None:
            raise cut_short()
        dng = cls(found[0], main, others, lost)
        dng._check()
        return dng

    @property
    def is_lossy(self) -> bool:
        """LibRaw takes such a file's bytes through its polynomials to 16 bits."""
        return bool(self.main.numbers(Code.COMPRESSION, 1)[0] == LOSSY_JPEG)

    @property
    def must_keep_scale(self) -> bool:
        return any(each.number in opcodes.BY_VALUE for each in self._stored_opcodes)

    @property
    def bad_value(self) -> int | None:
        value = opcodes.bad_value(self._stored_opcodes)
        table = self.main.numbers(Code.LINEARISATION)
        return int(table[min(value, len(table) - 1)]) if value is not None and table.size else value

    def source(self, sensor: Sensor) -> Source:
        first, main = self.first.without(CODING | STALE), self.main.without(CODING | STALE)
        if self.first is self.main:
            first, main = first.without(ON_THE_VALUES), main.only(ON_THE_VALUES)
        for code in first.tags.keys() & {Code.VERSION, Code.BACKWARD_VERSION}:
            first.put(code, BYTE, max(tuple(first.data(code)), EARLIEST_VERSION))
        lost = ["extra camera profiles"] * (Code.EXTRA_PROFILES in self.first.tags)
        levels = value_tags(sensor, main.order).only(LEVELS)
        if Code.PATTERN in main.tags and not sensor.pattern.size:
            if self._stored_opcodes or opcodes.parsed(main.data(Code.LINEAR_OPCODES)):
                lost.append("the opcodes for its mosaic")
            main = main.without(ON_THE_MOSAIC | LEVELS) | levels
        elif self.is_lossy:
            main = _without_polynomials(main).without(LEVELS) | levels
        else:
            main = levels.only({Code.WHITE}) | main | _scaled_levels(main, sensor.factor)
        if sensor.bad_value is not None:
            moved = opcodes.with_bad_value(self._stored_opcodes, sensor.bad_value * sensor.factor)
            main.put(Code.STORED_OPCODES, UNDEFINED, opcodes.packed(moved))
        return Source(sensor, first, main, self.others, lost)

    @property
    def _stored_opcodes(self) -> list[opcodes.Opcode]:
        return opcodes.parsed(self.main.data(Code.STORED_OPCODES))

    def _check(self) -> None:
        """LibRaw would decode these without an error, but not as they are meant."""
        main = self.main
        rows, columns = main.numbers(Code.PATTERN_SHAPE, (2, 2))
        known_pattern = columns == 2 or rows == columns == 6
        if (
            main.numbers(Code.SAMPLE_FORMAT, 1)[0] == FLOATS
            or main.numbers(Code.WHITE, 0).max() > FULL
        ):
            kind = "whose values do not fit in 16 bits, such as a merged HDR one,"
        elif not known_pattern or main.numbers(Code.LAYOUT, 1)[0] != 1:
            kind = f"with this pattern of {columns:.0f} x {rows:.0f} sites"
        elif self.must_keep_scale and (Code.LINEARISATION in main.tags or self.is_lossy):
            kind = "with opcodes that change its values before they are linear"
        else:
            return
        raise Refusal(f"a DNG {kind} is not supported. Develop it to a 16-bit TIFF first.")


def _segment(file: IO[bytes], start: int, length: int) -> bytes:
    file.seek(start)
    return file.read(length)


def _scaled_levels(main: Directory, factor: int) -> Directory:
    """From the tags, since LibRaw rounds black and averages it over rows and columns."""
    scaled = Directory(main.order)
    for code in main.tags.keys() & LEVELS - {Code.BLACK_SHAPE}:
        values = main.numbers(code) * factor
        if code in (Code.BLACK_BY_COLUMN, Code.BLACK_BY_ROW):
            scaled.put(code, SIGNED_RATIONAL, values)
        else:
            scaled.put(code, RATIONAL if np.any(values % 1) else LONG, values)
    return scaled


def _without_polynomials(main: Directory) -> Directory:
    listed = opcodes.parsed(main.data(Code.LINEAR_OPCODES))
    main = main.without({Code.LINEAR_OPCODES})
    if left := [each for each in listed if each.number != opcodes.MAP_POLYNOMIAL]:
        main.put(Code.LINEAR_OPCODES, UNDEFINED, opcodes.packed(left))
    return main
