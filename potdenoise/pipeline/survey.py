"""What is learned of a whole picture, from a sample of it, before any tile is filtered."""

from dataclasses import dataclass

import numpy as np

from potdenoise.arrays import Array
from potdenoise.noise.estimation import estimate_from_patches
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.sampling import sample_regions
from potdenoise.pipeline.picture import Picture

RANGE_SAMPLES = 8192


@dataclass(frozen=True)
class Survey:
    noise: NoiseModel  # with one channel for grey stored as RGB
    centre: float  # a typical brightness, taken off before the cast to float32
    contrast: float  # the robust range of brightness


def survey(picture: Picture, sigma: float | None = None) -> Survey:
    patches = sample_patches(picture)
    if patches.shape[-1] == 3 and _is_neutral(patches):
        patches = patches[..., :1]
    step = float(picture.pixels.dtype.kind != "f")
    noise = estimate_from_patches(patches, step, sigma)
    pixels = patches.reshape(-1, patches.shape[-1])
    # An odd interval cannot lock onto one column of the patches.
    brightness = pixels[:: len(pixels) // RANGE_SAMPLES | 1].mean(axis=1)
    brightness = np.sort(brightness[np.isfinite(brightness)])
    if brightness.size == 0:
        return Survey(noise, 0.0, 0.0)
    low, centre, high = brightness[(np.array([0.005, 0.5, 0.995]) * brightness.size).astype(int)]
    return Survey(noise, float(centre), float(high - low))


def sample_patches(picture: Picture) -> Array:
    """Float64 (count, height, width, channels), NaN where pixels are hidden."""
    samples = [picture.read(region) for region in sample_regions(*picture.pixels.shape[:2])]
    patches = np.array([pixels for pixels, _ in samples], np.float64)
    for patch, (_, hidden) in zip(patches, samples, strict=True):
        if hidden is not None:
            patch[hidden] = np.nan
    return patches


def _is_neutral(patches: Array) -> bool:
    return not any((np.abs(patches[..., 0] - patches[..., other]) > 0).any() for other in (1, 2))
