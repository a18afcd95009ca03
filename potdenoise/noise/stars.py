"""Whether a picture is a field of point sources: a smooth background, noise and bright points."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from potdenoise.arrays import Array
from potdenoise.noise.blocks import FARTHEST, scaled
from potdenoise.noise.model import NoiseModel, passed_by_blur
from potdenoise.noise.sampling import PATCH_SIDE, WHOLE_PIXELS
from potdenoise.noise.values import Values

STAR_WIDTH = 1.5
STAR_HEIGHT = 3.5  # deviations of the background, once blurred about as a star is
SKEWED_HEIGHT = 5  # more, for each unit of `_skew`: few photons bunch by chance
AROUND = (0, 4), (1, 7), (4, 8), (7, 7), (8, 4), (7, 1), (4, 0), (1, 1)  # a ring about (4, 4)
ROUGHEST_SKY = 2  # times what its noise alone would give
EMPTY_SKY = 0.5  # deviations of the noise, within which its background lies
FIRST_PATCHES, MOST_PATCHES = 8, 80


def is_star_field(sample: Array, values: Values, noise: NoiseModel) -> bool:
    """`sample` is float64 (frames, height, width, channels), NaN where pixels are hidden."""
    if min(sample.shape[1:3]) < PATCH_SIDE or noise.sigma == 0:
        return False
    # A few patches are enough to rule out most photos.
    for count, margin in (FIRST_PATCHES, 1.3), (MOST_PATCHES, 1):
        heights, clearances, background = _heights(sample, values, noise, count)
        if not heights.size:
            return False
        low, middle = np.quantile(heights, [0.16, 0.5])
        if (roughness := max(middle - low, 0.5)) > margin * ROUGHEST_SKY:
            return False
    least = (STAR_HEIGHT + SKEWED_HEIGHT * _skew(sample)) * roughness
    bright, dark = (way * (heights - middle) > least for way in (1, -1))
    # An edge, a ridge or a blob is bright on some side too.
    points = np.mean(bright & (clearances > 0.6 * heights))
    if points > max(0.0005 + 3 * dark.mean(), bright.mean() / 3):
        return True
    # A telescope's large frame can be so empty that the sample misses its stars.
    if len(sample) > 1 or sample[0, ..., 0].size < WHOLE_PIXELS / 2:
        return False
    unevenness = np.ptp(np.quantile(background, [0.1, 0.9])) * values.span / noise.sigma
    return bool(unevenness < EMPTY_SKY and np.ptp(noise.spectrum) > 0)


def _skew(sample: Array) -> float:
    """From 0 to 1: how much further the finest detail reaches up than down."""
    rows = sample[0, :: 1 + sample.shape[1] // 64, :, 0]
    detail = rows[:, 2:-2] - (rows[:, :-4] + rows[:, 1:-3] + rows[:, 3:-1] + rows[:, 4:]) / 4
    if not (detail := detail[np.isfinite(detail)]).size:
        return 0.0
    low, middle, high = np.quantile(detail, [0.02, 0.5, 0.98])
    return float(max(0, high + low - 2 * middle) / (high - low + 1e-300))


def _heights(
    sample: Array, values: Values, noise: NoiseModel, count: int
) -> tuple[Array, Array, Array]:
    """In `count` patches: deviations above the middle and the top of a ring, and that middle."""
    side = PATCH_SIDE
    grid = sliding_window_view(sample, (side, side), (1, 2))[:, ::side, ::side]
    places = np.argwhere(np.ones(grid.shape[:3]))
    chosen = np.linspace(0, len(places) - 1, min(count, len(places))).astype(int)
    patches = scaled(grid[*places[chosen].T].mean(axis=1), values)
    blur = np.exp(-0.5 * ((np.arange(side) - np.arange(3, side - 2, 2)[:, None]) / STAR_WIDTH) ** 2)
    blur = (blur / blur.sum(axis=1, keepdims=True)).astype(np.float32)
    soft = blur @ patches.clip(-FARTHEST, FARTHEST) @ blur.T
    inner = soft.shape[1] - 8
    around = np.sort([soft[:, y : y + inner, x : x + inner] for y, x in AROUND], axis=0)
    # A slope does not move the middle two, and nor does one star.
    background, own = (around[3] + around[4]) / 2, soft[:, 4:-4, 4:-4]
    passed = passed_by_blur(STAR_WIDTH)
    blurred = np.sqrt((noise.spectrum[0] * passed).mean() / sample.shape[-1]) / noise.sigma
    deviation = noise.deviation(values.centre + values.span * background) * blurred / values.span
    heights, clearances = ((own - each) / (deviation + 1e-30) for each in (background, around[-1]))
    known = np.isfinite(heights)
    return heights[known], clearances[known], background[known]
