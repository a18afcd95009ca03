"""Random noisy images whose clean version and noise model are known, to train on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from potdenoise.arrays import Array
from potdenoise.noise.camera import finished_photograph, photograph
from potdenoise.noise.clipping import mean_excess
from potdenoise.noise.colour import opponent_matrix
from potdenoise.noise.measurement import measure_noise
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.scenes import WHITE, log_uniform, random_scene, through_jpeg

Generator = np.random.Generator


@dataclass(frozen=True)
class Example:
    clean: Array  # float32 (side, side, channels): the mean of `noisy`, so with clipping's bias
    noisy: Array
    noise: NoiseModel


def white_noise(scene: Array, rng: Generator) -> Example:
    sigma = _random_sigma(rng)
    noisy = scene + sigma * rng.standard_normal(scene.shape, np.float32)
    return Example(scene, noisy, NoiseModel.white(sigma, scene.shape[2]))


def saved_noise(scene: Array, rng: Generator) -> Example:
    """White noise in an 8-bit file: clipped, rounded and at times compressed."""
    sigma = log_uniform(rng, 5, 60)
    noisy = np.rint(scene + sigma * rng.standard_normal(scene.shape, np.float32)).clip(0, WHITE)
    if rng.random() < 0.4:
        noisy = through_jpeg(noisy, int(rng.integers(70, 98)), int(rng.choice([0, 2])))
    values = np.arange(WHITE + 1)
    bias = sigma * (mean_excess(values / sigma) - mean_excess((WHITE - values) / sigma))
    return _measured(scene + bias.astype(np.float32)[np.rint(scene).astype(np.intp)], noisy)


def photon_noise(scene: Array, rng: Generator) -> Example:
    """Counted photons and a detector's read noise, as in a microscope or a telescope."""
    scene = (scene / WHITE) ** rng.uniform(1, 2.5) * WHITE + rng.uniform(0, 8)
    gain = log_uniform(rng, 0.1, 25)
    read = log_uniform(rng, 0.03, 2) * gain**0.5 * 3
    noisy = gain * rng.poisson(scene / gain) + read * rng.standard_normal(scene.shape)
    return _measured(scene, noisy.astype(np.float32))


def correlated_noise(scene: Array, rng: Generator) -> Example:
    """Gaussian noise with a random spectrum for each channel and a power law of brightness."""
    side, _, channels = scene.shape
    blur = rng.uniform(0, 1.2)
    amplitudes = [_random_amplitude(side, blur, rng)]
    if channels == 3:
        # Some noise is on the brightness alone, as when grey goes through a colour model.
        share = log_uniform(rng, 0.15, 1.5) if rng.random() < 0.85 else 0.02
        chroma = share * _random_amplitude(side, blur + rng.uniform(0, 2), rng)
        amplitudes += [chroma, chroma * rng.uniform(0.6, 1.4)]
    draws = rng.standard_normal((channels, side, side), np.float32)
    planes = fft.irfft2(fft.rfft2(draws) * np.array(amplitudes, np.float32))
    level = (scene.mean(axis=2) / WHITE + 0.1) ** rng.uniform(-1, 1)
    planes *= log_uniform(rng, 2, 35) * np.sqrt(level / level.mean())
    noise = np.tensordot(planes, opponent_matrix(channels).astype(np.float32), (0, 0))
    return _measured(scene, scene + noise)


def camera_noise(scene: Array, rng: Generator) -> Example:
    # A camera leaves little at full black or white, where clipping would bias the mean.
    low, high = rng.uniform(3, 20), rng.uniform(130, 250)
    scene = low + scene * ((high - low) / WHITE)
    if scene.shape[2] == 1 or rng.random() < 0.2:
        return _measured(scene, photograph(scene, rng))
    clean, noisy = finished_photograph(scene, rng, adaptive=rng.random() < 0.5)
    return _measured(clean, np.rint(noisy).clip(0, WHITE))


# Each kind's share of the examples in grey and in colour, and how often its scene is soft.
KINDS: dict[Callable[[Array, Generator], Example], tuple[float, float, float]] = {
    white_noise: (0.62, 0.54, 0.06),
    saved_noise: (0.06, 0.05, 0.1),
    photon_noise: (0.12, 0.03, 0.7),
    correlated_noise: (0.10, 0.07, 0.5),
    camera_noise: (0.10, 0.31, 0.85),
}
# Most published pictures have been sharpened, by about these amounts.
SHARPENED_SHARE, SHARPENING = 0.8, (0.2, 1.0)


def random_example(
    photos: Sequence[Array],
    side: int,
    channels: int,
    rng: Generator,
    white_share: float | None = None,
) -> Example:
    """One of all the kinds of noise, on a scene made from `photos` (height, width, 1 or 3).

    Given `white_share`, the other kinds divide the rest in their usual proportions.
    """
    shares = np.array([settings[channels == 3] for settings in KINDS.values()])
    if white_share is not None:
        shares = np.append(white_share, shares[1:] * (1 - white_share) / shares[1:].sum())
    kind = list(KINDS)[rng.choice(len(KINDS), p=shares)]
    soft = rng.random() < KINDS[kind][2]
    sharpening = rng.uniform(*SHARPENING) * (not soft and rng.random() < SHARPENED_SHARE)
    return kind(random_scene(photos, side, channels, rng, soft, sharpening), rng)


def _measured(clean: Array, noisy: Array) -> Example:
    return Example(clean, noisy, measure_noise(clean, noisy))


def _random_sigma(rng: Generator) -> float:
    ranges = [(0.5, 4), (4, 15), (15, 60), (60, 100)]
    return log_uniform(rng, *ranges[rng.choice(len(ranges), p=[0.03, 0.12, 0.8, 0.05])])


def _random_amplitude(side: int, blur: float, rng: Generator) -> Array:
    """The root of a half spectrum of unit variance: blurred, at times along one axis mostly."""
    stretch = log_uniform(rng, 0.2, 5) if rng.random() < 0.25 else 1
    squared = fft.fftfreq(side)[:, None] ** 2 * stretch + fft.rfftfreq(side) ** 2 / stretch
    falloff = (2 * np.pi * blur) ** 2 * squared
    power = np.exp(-falloff) + log_uniform(rng, 1e-3, 0.3) + rng.random() * np.exp(-9 * falloff)
    return np.sqrt(power / power.mean())
