"""A mosaic's noise: white, with a variance that is a line in brightness.

One site's plane holds so much aliasing that texture looks like noise in it. But the sites share
their texture, which leaves some directions in a patch of the mosaic nearly free of it. The power in
those is fitted to the patch's brightness, and to the texture that shows in the other directions.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from potdenoise.arrays import Array
from potdenoise.noise.colour import BAYER_SITES, cosine_transform
from potdenoise.noise.model import NoiseModel

SIDE = 4  # of a patch, in each site's plane
QUIET, LOUD = 16, 30  # directions, of the 60 that a patch has besides its means
FEWEST_PATCHES, MOST_PATCHES = 300, 12000
ROUNDS = 6
KNOTS = 1024


def mosaic_noise(sites: Array) -> NoiseModel | None:
    """From float64 (4 * frames, height, width, 1), site by site. None if too little is there."""
    if (found := _patches(sites.reshape(BAYER_SITES, -1, *sites.shape[1:3]))) is None:
        return None
    details, means = found
    power, texture, shares = _powers(details)
    brightness = (means * shares).sum(axis=1)
    low, high = np.quantile(brightness, [0.001, 0.999])
    along = ((brightness - low) / ((high - low) or 1)).clip(0, 1)
    dark, bright = _fitted_ends(power, texture, along)
    return line_noise(sites, low, dark, max(0, bright - dark) / ((high - low) or 1))


def line_noise(samples: Array, low: float, variance: float, gain: float) -> NoiseModel:
    """Of a `variance` at the brightness `low`, which is about the darkest in the scene."""
    darkest, brightest = np.nanmin(samples), np.nanmax(samples)
    usual = samples.ravel()[:: 1 + samples.size // 8192]
    usual = usual[~np.isnan(usual)]
    brightest = min(brightest, darkest + 50 * (np.quantile(usual, 0.999) - darkest) or brightest)
    knots = np.linspace(darkest, brightest, KNOTS)
    line = (variance + gain * (knots - low)).clip(min=variance / 2)
    typical = np.interp(usual, knots, line).mean()
    return NoiseModel(NoiseModel.white(typical**0.5).spectrum, darkest, brightest, line / typical)


def _patches(sites: Array) -> tuple[Array, Array] | None:
    """(patches, sites, 15) cosine terms, and (patches, sites) means. None is clipped or even."""
    if min(sites.shape[2:]) < SIDE:
        return None
    step = SIDE if sites[0].size > MOST_PATCHES * SIDE else SIDE // 2
    grid = sliding_window_view(sites, (SIDE, SIDE), (2, 3))[:, :, ::step, ::step]
    places = np.argwhere(np.ones(grid.shape[1:4]))
    chosen = np.linspace(0, len(places) - 1, min(len(places), MOST_PATCHES)).astype(int)
    patches = grid[:, *places[chosen].T].reshape(BAYER_SITES, -1, SIDE**2).swapaxes(0, 1)
    highest = patches.max(axis=2)
    unclipped = (highest < np.nanmax(sites)) & (highest > patches.min(axis=2))
    if len(patches := patches[unclipped.all(axis=1)]) < FEWEST_PATCHES:
        return None
    terms = patches @ np.kron(cosine_transform(SIDE), cosine_transform(SIDE)).T
    return terms[..., 1:], terms[..., 0] / SIDE


def _powers(details: Array) -> tuple[Array, Array, Array]:
    """By patch: its power in the quiet and the loud directions, and the sites' quiet shares.

    Each half of the patches gets the other half's directions, or chance would make them too quiet.
    """
    flat = details.reshape(len(details), -1)
    weighted = flat / np.linalg.norm(flat, axis=1, keepdims=True)
    terms, shares = np.empty_like(flat), np.empty(details.shape[:2])
    first = np.arange(len(flat)) // 64 % 2 == 0
    for half in first, ~first:
        axes = np.linalg.eigh(weighted[~half].T @ weighted[~half]).eigenvectors
        terms[half] = flat[half] @ axes
        shares[half] = np.square(axes[:, :QUIET]).reshape(BAYER_SITES, -1).sum(axis=1) / QUIET
    return (
        np.square(terms[:, :QUIET]).mean(axis=1),
        np.square(terms[:, -LOUD:]).mean(axis=1),
        shares,
    )


def _fitted_ends(power: Array, texture: Array, along: Array) -> tuple[float, float]:
    """The noise's variance where `along` is 0 and where it is 1."""
    ends = np.c_[1 - along, along]
    noise = expected = np.full(len(power), np.quantile(power, 0.2))
    for _ in range(ROUNDS):
        excess = (texture - noise).clip(min=0)
        inputs = np.c_[ends, (texture - 2 * noise).clip(min=0)]
        # A mean of squares scatters in proportion to its size, and the calmest patches say most.
        weights = (power < 3 * expected) / (expected * (1 + excess / (3 * noise)))
        fitted = np.linalg.lstsq(inputs * weights[:, None], power * weights)[0]
        fitted[2] = max(fitted[2], 0)
        fitted[:2] = fitted[:2].clip(min=0.3 * np.quantile(power, 0.01))
        noise, expected = ends @ fitted[:2], inputs @ fitted
    return fitted[0], fitted[1]
