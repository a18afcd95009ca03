"""What kind of picture a sample is from: colours or dyes, a mask, a mosaic.

Samples are float64 (frames, height, width, channels), NaN where pixels are hidden.
"""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.noise.blocks import BLOCK_SIDE
from potdenoise.noise.colour import cosine_transform
from potdenoise.noise.values import spread_pixels

FEWEST_BLOCKS = 12
# Channels are a colour if their finest detail, which is mostly noise, correlates as much as this.
SHARED_NOISE = 0.35
# Otherwise they are not if their coarser detail correlates less than this, or if one's noise has
# this many times the variance of another's.
SHARED_DETAIL, UNEQUAL_NOISE = 0.13, 10
CLEAR_DETAIL = 0.2  # times the noise's power
# A mosaic's colours differ this many times as much as its two greens do.
MOSAIC_CONTRAST = 5
FAINTEST_MOSAIC = 0.15  # of the noise. Demosaicing can leave a fainter pattern.
OPAQUE_SHARE = 0.15


def behave_as_colour(blocks: Array) -> bool:
    """Whether three channels share their detail or their noise. `blocks` are from `cut_blocks`."""
    if blocks.shape[1] < FEWEST_BLOCKS:
        return True
    order = np.add.outer(range(BLOCK_SIDE), range(BLOCK_SIDE))
    cosines = cosine_transform(BLOCK_SIDE).astype(np.float32)
    waves = cosines @ blocks[:, :: 1 + blocks.shape[1] // 400] @ cosines.T
    fine, coarse = waves[..., order >= BLOCK_SIDE], waves[..., (order > 1) & (order < 6)]
    power = np.square(fine).mean(axis=(1, 2))
    if power.min() <= 1e-10 * power.max():
        return False
    # Each block counts about alike, so that one bright edge does not decide.
    sizes = np.square(coarse).mean(axis=(0, 2))
    weights = (1 / np.sqrt(sizes + np.median(sizes) + 1e-20))[:, None]
    noise, detail = (_covariance(part * weights) for part in (fine, coarse))
    if np.median(_correlations(noise)) > SHARED_NOISE:
        return True
    if power.max() > UNEQUAL_NOISE * power.min():
        return False
    detail -= noise
    clear = np.diag(detail) > CLEAR_DETAIL * np.diag(noise)
    return bool((_correlations(detail[clear][:, clear]) > SHARED_DETAIL).all())


def _covariance(values: Array) -> Array:
    flat = values.reshape(len(values), -1).astype(np.float64)
    return flat @ flat.T / flat.shape[1]


def _correlations(covariance: Array) -> Array:
    deviations = np.sqrt(np.diag(covariance))
    return (covariance / np.outer(deviations, deviations))[np.triu_indices(len(covariance), 1)]


def is_mask(sample: Array) -> bool:
    """Whether much of what it shows is at its highest value, as of alpha and of no dye."""
    values = spread_pixels(sample)
    shown = values[values > values.min(initial=np.inf)]
    return not shown.size or bool(np.mean(shown == shown.max()) > OPAQUE_SHARE)


def bayer_pattern(blocks: Array) -> str:
    """By where grey `blocks` have their greens, RGGB or GRBG. Empty if they are no mosaic."""
    if blocks.shape[1] < FEWEST_BLOCKS:
        return ""
    # A taper leaves nothing of the scene's slopes at the frequency of the sites.
    taper = np.sin(np.pi * (np.arange(BLOCK_SIDE, dtype=np.float32) + 0.5) / BLOCK_SIDE) ** 2
    flipping = taper * np.resize(np.array([1, -1], np.float32), BLOCK_SIDE)
    down, across, both = (
        blocks[0] @ right @ left
        for left, right in ((flipping, taper), (taper, flipping), (flipping, flipping))
    )
    # The differences within the two diagonals, and between them.
    differences = np.array([down + across, down - across, 2**0.5 * both])
    farthest = 5 * np.median(np.abs(differences), axis=1, keepdims=True)
    differences = differences.clip(-farthest, farthest)  # or one hot pixel would be a pattern
    within_sites = np.median(np.abs(blocks[0, ::4, 2:] - blocks[0, ::4, :-2]))
    least = FAINTEST_MOSAIC * within_sites * taper.sum() ** 2
    # Where the pattern is weaker than the noise, it still adds up over the picture.
    chance = 2 * np.abs(differences[:2]).mean(axis=1).min() / np.sqrt(len(both))
    for sizes in np.median(np.abs(differences), axis=1), np.abs(differences.mean(axis=1)) + chance:
        if sizes.max() > max(MOSAIC_CONTRAST * sizes[:2].min(), least):
            main, anti = sizes[:2]
            unclear = max(main, anti) < 2 * min(main, anti)  # then the brighter diagonal is green
            return "GRBG" if (differences[2].mean() > 0 if unclear else main < anti) else "RGGB"
    return ""
