"""The statistics of an image's blocks that tell noise from texture.

Noise is as strong in one block as in the next of the same brightness, is spread evenly over a
block's pixels and frequencies, and has colour that owes nothing to brightness. Texture is seldom
all of these. No statistic here depends on the scale or offset of the pixels.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from potdenoise.arrays import Array
from potdenoise.noise.blocks import BLOCK_SIDE, scaled
from potdenoise.noise.colour import cosine_transform, opponent_matrix
from potdenoise.noise.compression import blockiness, quantised_shares
from potdenoise.noise.spectra import wide_spectra
from potdenoise.noise.values import Values

BAND_EDGES = (0.01, 0.072, 0.13, 0.2, 0.29, 0.39, 0.5, 1.0)  # cycles a pixel
BANDS = len(BAND_EDGES) - 1
ENERGIES = 3 * BANDS  # a block's first features: the log power in each band of each channel
REFERENCE_BAND = 3
LOG_UNIT = 2.0  # logarithms are divided by this, to be about 1 in size
QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.8)
KNOT_QUANTILES = (0.01, 0.12, 0.32, 0.56, 0.8, 0.93, 0.995)
# The outer knots lie no further than this many times the inner ones' range beyond them.
KNOT_REACH = 64.0
# More blocks than the network was fitted on count as this many.
MOST_BLOCKS = 1024


@dataclass(frozen=True)
class Evidence:
    blocks: Array  # (blocks, features)
    membership: Array  # (blocks, inner knots): the share of each block at each brightness
    cells: Array  # (blocks,) the part of the sample that each lies in
    summary: Array  # (features,) of the whole image, starting with the energies' quantiles
    knots: Array  # (inner knots + 2,) rising brightnesses, in the image's units
    knee: float  # between knots, brightness counts logarithmically from this far above the first
    unit: float  # the deviation that powers are relative to, in the image's units
    brightness: Array  # (blocks, 16) of 4 x 4 squares, in the image's units

    def knot_weights(self, brightness: Array) -> Array:
        return _knot_weights(brightness, self.knots, self.knots[0], self.knee)


def gather_evidence(blocks: Array, cells: Array, sample: Array, values: Values) -> Evidence | None:
    """From `cut_blocks` of `sample`. None if all are constant, as those say nothing of the rest."""
    channels = len(blocks)
    repeats = _repeats(blocks)
    if not (varied := repeats < 1).all():
        blocks, cells, repeats = blocks[:, varied], cells[varied], repeats[varied]
    if repeats.size == 0:
        return None
    # Rounding leaves this much power at least, and it keeps float32's errors out of the logarithms.
    step = values.step / values.span
    floor = np.float32(step**2 / 50 + 1e-12)
    planes = np.tensordot(opponent_matrix(channels).astype(np.float32), blocks, 1)
    energies, spectral = _spectral_features(planes, floor)
    squares, spatial = _spatial_features(planes[0], floor)
    reference = _quantiles(energies[:, REFERENCE_BAND], (0.25,))[0]
    energies = ((energies - reference) / LOG_UNIT).clip(-7, 7)
    energies[:, channels * BANDS :] = 0
    unit = float(np.exp(reference / 2))

    squares /= np.float32(np.sqrt(channels))
    means = squares.mean(axis=1)
    knots = _knots(means, squares, unit)
    knee = float(knots[len(knots) // 2] - knots[0])
    piles = [
        np.zeros_like(means) if end is None else _share(blocks == scaled(end, values))
        for end in (values.black, values.white)
    ]
    shares = np.sqrt([repeats, *piles]) * 2
    quantised = quantised_shares(planes[0], step * np.sqrt(channels))
    others = np.column_stack(
        [*spectral, *spatial, *shares, quantised, *_places(means, knots, unit)]
    )
    whole = [channels == 3, np.log(min(len(means), MOST_BLOCKS) / 128) / LOG_UNIT]
    whole += [max(np.log(floor / unit**2) / LOG_UNIT, -4) / 2, blockiness(planes[0], floor)]
    summary = np.concatenate(
        [
            _quantiles(energies, QUANTILES).ravel(),
            ((wide_spectra(sample, values, floor) - reference) / LOG_UNIT).clip(-5, 5).ravel(),
            _quantiles(others, (0.2, 0.7)).ravel(),
            *_places(knots, knots, unit),
            whole,
        ]
    )
    return Evidence(
        np.hstack([energies, others], dtype=np.float32),
        _knot_weights(means, knots[1:-1], knots[0], knee).astype(np.float32),
        cells,
        summary.astype(np.float32),
        values.centre + values.span * knots,
        values.span * knee,
        values.span * unit,
        values.centre + values.span * squares.astype(np.float64),
    )


def interpolation_weights(places: Array, knots: Array) -> Array:
    """(..., knots): times a table, it joins the table by straight lines and holds its ends."""
    position = np.interp(places, knots, np.arange(len(knots)))
    return (1 - np.abs(position[..., None] - np.arange(len(knots)))).clip(min=0)


def _knot_weights(brightness: Array, knots: Array, darkest: float, knee: float) -> Array:
    return interpolation_weights(*(np.arcsinh((x - darkest) / knee) for x in (brightness, knots)))


def _share(flags: Array) -> Array:
    return flags.mean(axis=(0, 2, 3), dtype=np.float32)


def _repeats(blocks: Array) -> Array:
    """The share of values that equal both the one to their right and the one below."""
    corner = blocks[..., :-1, :-1]
    return _share((corner == blocks[..., :-1, 1:]) & (corner == blocks[..., 1:, :-1]))


def _quantiles(features: Array, levels: tuple[float, ...]) -> Array:
    return np.sort(features, axis=0)[(np.array(levels) * len(features)).astype(int)]


def _spectral_features(planes: Array, floor: np.float32) -> tuple[Array, list[Array]]:
    """Log power by band; and its directions, its peaks and how far colour follows brightness."""
    cosines, bands, groups, sectors = _cosine_tables()
    channels, count = planes.shape[:2]
    rows = (planes.reshape(-1, BLOCK_SIDE) @ cosines.T).reshape(planes.shape)
    coefficients = (cosines @ rows).reshape(channels, count, -1)
    # The sizes, and then their squares, reuse the memory of `rows`.
    sizes = np.abs(coefficients, out=rows.reshape(coefficients.shape))
    mean_size = sizes @ groups
    power = np.square(sizes, out=sizes)
    energies = np.zeros((count, ENERGIES), np.float32)
    energies[:, : channels * BANDS] = np.hstack(np.log(power @ bands + floor))
    grouped = power @ groups + floor
    directions = np.log((power[0] @ sectors + floor) / np.tile(grouped[0], 2))
    peaks = np.log(grouped / (np.square(mean_size) + floor)) * 2 - 1
    colour = np.zeros((count, 6), np.float32)
    if channels == 3:
        shared = np.square(coefficients[0] * coefficients[1:] @ groups).sum(axis=0)
        coherence = shared / (grouped[0] * (grouped[1] + grouped[2]))
        colour = np.hstack([3 * np.sqrt(coherence) - 1, peaks[1:].mean(axis=0)])
    return energies, [directions.clip(min=-3), peaks[0], colour]


@cache
def _cosine_tables() -> tuple[Array, ...]:
    """The DCT, and means over its coefficients: by band, by wider group, and by group and axis."""
    cosines = cosine_transform(BLOCK_SIDE)
    down, across = np.indices((BLOCK_SIDE, BLOCK_SIDE)).reshape(2, -1, 1) / (2 * BLOCK_SIDE)
    band = np.digitize(np.hypot(down, across), BAND_EDGES) - 1
    groups = (band + 1) // 2 == np.arange(1, 4)
    sectors = np.hstack([groups & (down > 1.5 * across), groups & (across > 1.5 * down)])
    means = [members / members.sum(axis=0) for members in (band == range(BANDS), groups, sectors)]
    return tuple(table.astype(np.float32) for table in (cosines, *means))


def _spatial_features(plane: Array, floor: np.float32) -> tuple[Array, list[Array]]:
    """The means of 4 x 4 squares; and how evenly Haar detail fills a block, at two scales."""
    features = []
    # With blocks last, every operation runs along one long axis.
    plane = np.ascontiguousarray(plane.transpose(1, 2, 0))
    for _ in range(2):
        corners = np.array([plane[row::2, column::2] for row, column in np.ndindex(2, 2)])
        plane = corners.mean(axis=0)
        corners -= plane
        squared = np.square(corners)
        power = squared.mean(axis=0) + floor
        total, size = power.mean(axis=(0, 1)), np.sqrt(power)
        half = len(power) // 2
        quarters = power.reshape(2, half, 2, half, -1).mean(axis=(1, 3))
        skew = (squared * corners).mean(axis=(0, 1, 2)) / total**1.5
        shading = plane - plane.mean(axis=(0, 1))
        spread = np.square(shading).mean(axis=(0, 1)) + floor
        features += [
            np.log(total / np.square(size.mean(axis=(0, 1)))) * 3 - 1,
            np.log(quarters.min(axis=(0, 1)) / total).clip(min=-4) + 0.5,
            np.arcsinh(2 * skew),
            4 * (size * shading).mean(axis=(0, 1)) / np.sqrt(total * spread),
        ]
    return plane.reshape(-1, plane.shape[-1]).T.copy(), features


def _knots(means: Array, squares: Array, unit: float) -> Array:
    """Where the curve is estimated: among the blocks, and at the extremes within them."""
    inner = _quantiles(means.astype(np.float64), KNOT_QUANTILES)
    reach = KNOT_REACH * (inner[-1] - inner[0] + unit)
    knots = np.array([squares.min(), *inner, squares.max()])
    apart = np.linspace(-unit, unit, len(knots))
    return knots.clip(inner[0] - reach, inner[-1] + reach) + apart


def _places(brightness: Array, knots: Array, unit: float) -> list[Array]:
    """Brightness within the image's range, and in deviations above its darkest."""
    share = (brightness - knots[1]) / (knots[-2] - knots[1])
    above = (brightness - knots[0]).clip(min=0) / unit
    return [np.arcsinh(3 * share - 1.5), np.log1p(above) / LOG_UNIT - 1]
