"""Colour spaces that HEIC and PNG give by number (ITU-T H.273), as profiles for other formats."""

import struct
from collections.abc import Callable

import imagecodecs
import numpy as np

from potdenoise.arrays import Array

BT709, UNSPECIFIED, SRGB = 1, 2, 13
D65, ILLUMINANT_C = (0.3127, 0.329), (0.31, 0.316)
P3, SMPTE_C = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06), (0.63, 0.34, 0.31, 0.595, 0.155, 0.07)
# The x and y of red, green and blue, and of white.
PRIMARIES = {
    BT709: ((0.64, 0.33, 0.3, 0.6, 0.15, 0.06), D65),
    4: ((0.67, 0.33, 0.21, 0.71, 0.14, 0.08), ILLUMINANT_C),
    5: ((0.64, 0.33, 0.29, 0.6, 0.15, 0.06), D65),
    6: (SMPTE_C, D65),
    7: (SMPTE_C, D65),
    9: ((0.708, 0.292, 0.17, 0.797, 0.131, 0.046), D65),
    11: (P3, (0.314, 0.351)),
    12: (P3, D65),
}
KNOTS = 1024
HEADER, DATE = 128, slice(24, 36)


def _video(signal: Array) -> Array:
    return np.where(signal < 0.081, signal / 4.5, ((signal + 0.099) / 1.099) ** (1 / 0.45))


def _srgb(signal: Array) -> Array:
    return np.where(signal < 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _perceptual_quantiser(signal: Array) -> Array:
    root = signal ** (32 / 2523)
    return (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)


def _hybrid_log_gamma(signal: Array) -> Array:
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, bright)


# From the signal to light, both from 0 to 1.
CURVES: dict[int, Callable[[Array], Array]] = {
    **dict.fromkeys((BT709, 6, 14, 15), _video),
    4: lambda signal: signal**2.2,
    5: lambda signal: signal**2.8,
    8: lambda signal: signal,
    SRGB: _srgb,
    16: _perceptual_quantiser,
    18: _hybrid_log_gamma,
}


def unless_srgb(primaries: int, transfer: int) -> tuple[int, int] | None:
    """Viewers take a picture without a description for sRGB."""
    primaries = BT709 if primaries == UNSPECIFIED else primaries
    transfer = SRGB if transfer == UNSPECIFIED else transfer
    return None if (primaries, transfer) == (BT709, SRGB) else (primaries, transfer)


def profile(primaries: int, transfer: int, grey: bool) -> bytes:
    """An ICC profile, or nothing for numbers that are not known."""
    if primaries not in PRIMARIES or transfer not in CURVES:
        return b""
    corners, white = PRIMARIES[primaries]
    light = CURVES[transfer](np.linspace(0, 1, KNOTS)).clip(0, 1)
    made = bytearray(
        imagecodecs.cms_profile(
            "gray" if grey else "rgb",
            whitepoint=white,
            primaries=corners,
            transferfunction=np.rint(light * 65535).astype(np.uint16),
        )
    )
    made[DATE] = struct.pack(">6H", 2000, 1, 1, 0, 0, 0)  # so that runs give the same bytes
    numbers = b"cicp" + bytes([0, 0, 0, 0, primaries, transfer, 0, 1])
    return bytes(made) if grey else _with_tag(bytes(made), numbers)


def _with_tag(icc: bytes, tag: bytes) -> bytes:
    """A curve cannot say that it is HDR. Viewers learn that from the numbers, in a tag."""
    (count,) = struct.unpack_from(">I", icc, HEADER)
    start, end = HEADER + 4, HEADER + 4 + 12 * count
    rows = [*struct.iter_unpack(">4sII", icc[start:end]), (tag[:4], len(icc), len(tag))]
    table = b"".join(struct.pack(">4sII", name, at + 12, size) for name, at, size in rows)
    body = icc[4:HEADER] + struct.pack(">I", len(rows)) + table + icc[end:] + tag
    return struct.pack(">I", 4 + len(body)) + body
