"""Whether a JPEG holds all of its picture. Where data runs out, libjpeg silently paints on."""

from collections.abc import Callable

import numpy as np

from potdenoise.arrays import Array
from potdenoise.files.jpeg.segments import FIRST_ARITHMETIC_FRAME, PROGRESSIVE_FRAME

END_MARKER = b"\xff\xd9"
# Unlike the zeros that libjpeg supplies. Every restart marker is there, since a decoder that
# awaits one skips all else.
FILLER = b"".join(bytes(range(170, 0, -1)) + bytes([0xFF, 0xD0 + number]) for number in range(8))
# Coded data may well end in so many zero bytes.
CHANCE_ZEROS = 2


def has_all_scans(frame: int, samples: int, scans: list[bytes]) -> bool:
    """For a file without an end marker, which may stop neatly between two scans."""
    if frame >= FIRST_ARITHMETIC_FRAME:
        return False  # such a scan drops its last zeros, so nothing else shows where it ends
    if frame != PROGRESSIVE_FRAME:
        return sum(scan[0] for scan in scans) >= samples
    # A scan's header ends with its first and last coefficients, and the lowest bit that it gives.
    last_bits = (scan for scan in scans if len(scan) > 3 and scan[-1] % 16 == 0)
    return sum(scan[0] * (scan[-2] - scan[-3] + 1) for scan in last_bits) >= 64 * samples


def runs_out(
    picture: bytes, frame: int, bits: int, pixels: Array, decode: Callable[[bytes], Array]
) -> bool:
    """Whether the last scan of `picture`, which decodes to `pixels`, stops early or in zeros."""

    def suffices(data: bytes) -> bool:
        return np.array_equal(decode(data + FILLER + END_MARKER), pixels)

    if frame >= FIRST_ARITHMETIC_FRAME:
        return False
    ended = picture.endswith(END_MARKER)
    data = picture.removesuffix(END_MARKER).rstrip(b"\xff")
    written = data[: len(data.rstrip(b"\0")) + CHANCE_ZEROS]
    # Most files are spared a second decoding: a sequential scan that runs out ends in mid grey.
    grey = np.isin(pixels[-1, -1], (2 ** (bits - 1) - 1, 2 ** (bits - 1))).all()
    if ended and written == data and frame < PROGRESSIVE_FRAME and not grey:
        return False
    if suffices(written):
        return False
    # A flat last stretch can be coded as zeros, but then the scan ends just where they do.
    return not (written != data and suffices(data) and not suffices(data[:-CHANCE_ZEROS]))
