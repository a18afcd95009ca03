"""Noise that grows with brightness, which the fit of one variance to each band has no room for."""

from dataclasses import replace

import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.bands.stack import Stack
from potdenoise.engine.conversion import native
from potdenoise.engine.survey import read_sample
from potdenoise.noise.estimation import estimate_from_patches
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.sensor import line_noise
from potdenoise.noise.stabilising import Stabiliser
from potdenoise.noise.values import spread_pixels

SAMPLED_BANDS = 3
PIXELS_TO_A_KNOT, MOST_KNOTS = 4000, 16
GROWTH = 1.4  # of the deviation, from the dark end of a band to its bright end


def shot_noise(stack: Stack) -> NoiseModel | None:
    """One for all the bands, if it shows within each of some from all along the cube."""
    chosen = np.linspace(0, len(stack.bands), 2 * SAMPLED_BANDS + 1)[1::2].astype(int)
    patches = np.array([read_sample(stack.bands[at][..., None]) for at in chosen], np.float64)
    patches[:, ~read_sample(stack.complete)] = np.nan
    for sample in patches:
        noise, values = estimate_from_patches(sample[None]), spread_pixels(sample)
        if not values.size:
            return None
        dark, bright = noise.deviation(np.quantile(values, [0.05, 0.95]))
        if bright <= GROWTH * dark:
            return None
    # A line, as photons and read noise give. A freer curve would bend the bands out of proportion.
    brightness = np.sort(spread_pixels(patches)[:, 0])
    brightness = brightness[len(brightness) // 50 : -len(brightness) // 50]
    variance = estimate_from_patches(patches).deviation(brightness) ** 2
    if not (variance.all() and np.ptp(brightness)):
        return None
    gain, base = np.polyfit(brightness - brightness[0], variance, 1, w=1 / variance)
    return line_noise(patches, brightness[0], max(base, variance.min()), gain) if gain > 0 else None


def stabilised(stack: Stack, stabiliser: Stabiliser) -> Stack:
    bands = [stabiliser.stabilised(native(band[..., None]))[0] for band in stack.bands]
    for band, before in zip(bands, stack.bands, strict=True):
        band[~np.isfinite(before)] = np.nan
    return replace(stack, bands=bands)


def true_change(stabiliser: Stabiliser, before: Array, after: Array) -> Array:
    """In the band's own units, between lists of stabilised values. It adds no light on average."""
    change = stabiliser.change(before[None, None], after.astype(np.float32)[None, None])[0, 0]
    # Below a few photons, no formula undoes the transform's bias. So it is measured.
    count = int(np.clip(len(after) // PIXELS_TO_A_KNOT, 1, MOST_KNOTS))
    edges = np.quantile(after[:: 1 + len(after) // 10**5], np.linspace(0, 1, count + 1)[1:-1])
    nearest = np.searchsorted(edges, after)
    members = np.bincount(nearest)
    knots, bias = (
        np.bincount(nearest, each)[members > 0] / members[members > 0] for each in (after, change)
    )
    change -= np.interp(after, knots, bias)
    return change - change.mean()
