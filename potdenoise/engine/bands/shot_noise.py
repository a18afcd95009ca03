"""Noise that grows with brightness, which the fit of one variance to each band has no room for."""

from dataclasses import replace

import numpy as np

from potdenoise.arrays import Array
from potdenoise.engine.bands.band_set import BandSet
from potdenoise.image.pixels import native
from potdenoise.noise.estimation import estimate_from_patches
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.sampling import read_sample
from potdenoise.noise.sensor import line_noise
from potdenoise.noise.stabilising import Stabiliser
from potdenoise.noise.values import robust_range, spread_pixels

SAMPLED_BANDS = 3
PIXELS_TO_A_KNOT, MOST_KNOTS, STEPS = 4000, 16, 4096
GROWTH = 1.4  # of the deviation, from the dark end of a band to its bright end


def shot_noise(band_set: BandSet) -> NoiseModel | None:
    """One for all the bands, if it shows within each of some from all along the cube."""
    chosen = np.linspace(0, len(band_set.bands), 2 * SAMPLED_BANDS + 1)[1::2].astype(int)
    patches = np.array([read_sample(band_set.bands[at][..., None]) for at in chosen], np.float64)
    patches[:, ~read_sample(band_set.complete)] = np.nan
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


def stabilised(band_set: BandSet, stabiliser: Stabiliser) -> BandSet:
    bands = [stabiliser.stabilised(native(band[..., None]))[0] for band in band_set.bands]
    for band, before in zip(bands, band_set.bands, strict=True):
        band[~np.isfinite(before)] = np.nan
    return replace(band_set, bands=bands)


def true_change(stabiliser: Stabiliser, before: Array, after: Array) -> Array:
    """In the band's own units, between lists of stabilised values. It adds no light on average."""
    change = stabiliser.change(before[None, None], after.astype(np.float32)[None, None])[0, 0]
    # Below a few photons, no formula undoes the transform's bias. So it is measured.
    count = int(np.clip(len(after) // PIXELS_TO_A_KNOT, 1, MOST_KNOTS))
    low, _, high = robust_range(np.sort(after[:: 1 + len(after) // 10**4]))
    # Values are counted in fine, even steps, which spares a search for each one's knot.
    density = (STEPS - 1) / (high - low or 1)
    steps = ((after - low) * density).clip(0, STEPS - 1).astype(np.intp)
    members, changes = np.bincount(steps), np.bincount(steps, change)
    nearest = (np.cumsum(members) - (members + 1) // 2) * count // len(after)
    every = np.arange(len(members), dtype=float)
    sizes, *sums = (np.bincount(nearest, each) for each in (members, members * every, changes))
    knots, bias = (each[sizes > 0] / sizes[sizes > 0] for each in sums)
    change -= np.interp(every, knots, bias)[steps]
    return change - change.mean()
