"""A header as the cards that the file holds, with its sums.

astropy would respell those that break the standard, such as a name with an accent, or refuse them.
"""

import re
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from astropy.io import fits

CARD, RECORD = 80, 2880
SUMMED_AT_ONCE = 2**12 * RECORD
ONES = 2**32 - 1


@dataclass
class Cards:
    lines: list[bytes]  # without END

    @classmethod
    def read(cls, file: IO[bytes], place: dict[str, Any]) -> "Cards":
        """`place` is astropy's `fileinfo` for the unit."""
        file.seek(place["hdrLoc"])
        text = file.read(place["datLoc"] - place["hdrLoc"])
        lines = [text[at : at + CARD] for at in range(0, len(text), CARD)]
        return cls(lines[: [*map(_keyword, lines)].index("END")])

    def __contains__(self, keyword: str) -> bool:
        return keyword in map(_keyword, self.lines)

    def take(self, keywords: str) -> list[bytes]:
        """Remove the cards whose keywords match this pattern, and return them."""
        taken = [line for line in self.lines if re.fullmatch(keywords, _keyword(line))]
        self.lines = [line for line in self.lines if line not in taken]
        return taken

    def add(self, keyword: str, value: Any) -> None:
        self.lines.append(fits.Card(keyword, value).image.encode())

    def put(self, keyword: str, value: Any) -> None:
        """A card that is there keeps its place and its comment."""
        if keyword not in self:
            self.add(keyword, value)
            return
        at = [*map(_keyword, self.lines)].index(keyword)
        comment = b"".join(self.lines[at].partition(b" /")[1:])
        new = fits.Card(keyword, value).image.encode().rstrip().ljust(30)
        self.lines[at] = (new + comment).ljust(CARD)[:CARD]

    def packed(self) -> bytes:
        text = b"".join([*self.lines, b"END"])
        return text + b" " * (-len(text) % RECORD)

    def renew_sums(self, file: IO[bytes], start: int, end: int) -> None:
        """Those that it has, for data that lie in `file` from `start` to `end`."""
        if "DATASUM" not in self and "CHECKSUM" not in self:
            return
        file.seek(start)
        total = 0
        for at in range(start, end, SUMMED_AT_ONCE):
            total = _summed(file.read(min(SUMMED_AT_ONCE, end - at)), total)
        if "DATASUM" in self:
            self.put("DATASUM", str(total))
        if "CHECKSUM" in self:
            self.put("CHECKSUM", "0" * 16)
            self.put("CHECKSUM", _spelled(ONES - _summed(self.packed(), total)))


def _keyword(line: bytes) -> str:
    return line[:8].decode("latin-1").strip(" \0").upper()


def _summed(data: bytes, total: int) -> int:
    """In ones' complement, where what overflows is added back."""
    total += int(np.frombuffer(data, ">u4").sum(dtype=np.uint64))
    return total and (total - 1) % ONES + 1


def _spelled(number: int) -> str:
    """Sixteen letters and digits that add `number` to a sum, in place of as many zeros."""
    columns = []
    for byte in number.to_bytes(4):
        quarter = ord("0") + byte // 4
        column = []
        for first, second in ((quarter + byte % 4, quarter), (quarter, quarter)):
            while not bytes([first, second]).isalnum():
                first, second = first + 1, second - 1
            column += [first, second]
        columns.append(column)
    text = bytes(letter for row in zip(*columns, strict=True) for letter in row).decode()
    return text[-1] + text[:-1]  # the value starts one byte before a word does
