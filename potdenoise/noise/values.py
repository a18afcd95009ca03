"""What an image's values show without regard to where they lie: range, step and clipping."""

from dataclasses import dataclass

import numpy as np

from potdenoise.arrays import Array

VALUE_SAMPLES = 8192
# Steps of the golden ratio cannot lock onto a column or a pattern.
_PLACES = np.sort(np.arange(VALUE_SAMPLES) * (np.sqrt(5) - 1) / 2 % 1)
# An extreme is a black or white point if it holds this many of the samples, and more than the
# value next to it.
SMALLEST_PILE = 5
# A pile this many robust ranges from the centre was not left by noise.
MARKER_DISTANCE = 3.0


@dataclass(frozen=True)
class Values:
    centre: float
    span: float  # a robust range, which leaves out the piles; 0 only if all values are equal
    step: float  # the smallest difference between two values
    black: float | None  # where values pile up at the bottom, if they do
    white: float | None


def read_values(patches: Array) -> Values:
    """From float64 `patches` (..., channels), NaN where pixels are hidden."""
    values = np.sort(spread_pixels(patches), axis=None)
    gaps = np.diff(values)
    changes = np.flatnonzero(gaps)
    if changes.size == 0:
        return Values(float(values[0]) if values.size else 0.0, 0.0, 0.0, None, None)
    counts = np.diff(changes, prepend=-1, append=len(values) - 1)
    piles = [
        int(end) if end >= SMALLEST_PILE and end > beside else 0
        for end, beside in (counts[:2], counts[:-3:-1])
    ]
    inner = values[piles[0] : len(values) - piles[1]]
    low, centre, high = robust_range(inner if inner.size else values)
    return Values(
        centre,
        high - low or float(values[-1] - values[0]),
        float(gaps[changes].min()),
        float(values[0]) if piles[0] else None,
        float(values[-1]) if piles[1] else None,
    )


def without_markers(patches: Array) -> tuple[Array, Values]:
    """`patches` with values such as -9999 for "no data" hidden, and the values that are left."""
    values = read_values(patches)
    piles = (end for end in (values.black, values.white) if end is not None)
    markers = [end for end in piles if abs(end - values.centre) > MARKER_DISTANCE * values.span]
    if not markers:
        return patches, values
    patches = np.where(np.isin(patches, markers).any(axis=-1, keepdims=True), np.nan, patches)
    return patches, read_values(patches)


def clipped_range(patches: Array) -> tuple[float, float]:
    """The extremes, where several pixels share them as they do after clipping; or infinities."""
    ends = []
    for outermost, endless in (np.fmin, -np.inf), (np.fmax, np.inf):
        end = outermost.reduce(patches, None)
        count = np.count_nonzero(at_end := patches == end)
        if count > 1 and end != 0:
            beside = outermost.reduce(np.where(at_end, np.nan, patches), None)
            count *= count > np.count_nonzero(patches == beside)
        ends.append(float(end if count > 1 else endless))
    return ends[0], ends[1]


def spread_pixels(patches: Array) -> Array:
    """(some thousands, channels) visible pixels from all over `patches`."""
    pixels = patches.reshape(-1, patches.shape[-1])
    if len(pixels) > VALUE_SAMPLES:
        pixels = pixels[(_PLACES * len(pixels)).astype(np.intp)]
    return pixels[~np.isnan(pixels[:, 0])]


def robust_range(ordered: Array) -> tuple[float, float, float]:
    """The low end, the median and the high end of sorted values."""
    low, centre, high = ordered[(np.array([0.005, 0.5, 0.995]) * len(ordered)).astype(int)].tolist()
    return low, centre, high
