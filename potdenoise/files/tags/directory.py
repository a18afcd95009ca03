"""A directory's tags by their codes, with their values as numbers or text."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import IO, Any

import numpy as np

from potdenoise.arrays import Array
from potdenoise.files.tags.codes import ASCII, RATIONALS, TYPES, UNDEFINED
from potdenoise.files.tags.packing import HEADER_BYTES, Dialect, Order, Tag


@dataclass
class Directory:
    """Tags that are only carried over stay the bytes that they were."""

    order: Order = "<"
    tags: dict[int, Tag] = field(default_factory=dict)

    @classmethod
    def of(cls, order: Order, tags: list[Tag]) -> "Directory":
        return cls(order, {tag.code: tag for tag in tags})

    @classmethod
    def first_in(cls, file: IO[bytes]) -> "Directory":
        """Of a file that begins as a classic TIFF does."""
        file.seek(0)
        dialect = Dialect.of(header := file.read(HEADER_BYTES))
        return cls.of(dialect.order, dialect.read(file, dialect.first_start(header)))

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
        if kind in RATIONALS:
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
            if kind in RATIONALS:
                numbers = np.array([_ratio(float(number)) for number in numbers])
            value = numbers.astype(self.order + TYPES[kind]).tobytes()
        self.tags[code] = Tag(code, kind, value)


def _ratio(number: float) -> tuple[int, int]:
    finest = min(10**6, int(2**30 / max(1, abs(number))))
    return Fraction(number).limit_denominator(finest).as_integer_ratio()
