"""The kinds of noise that users bring. Each source turns a clean scene into an example."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from potdenoise.arrays import Array
from potdenoise.noise.colour import opponent_matrix
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.network import Kind
from potdenoise.training.simulation.camera import developed_pair, finished_photograph, photograph
from potdenoise.training.simulation.drawings import drawing, pattern, star_field
from potdenoise.training.simulation.measurement import measure_noise
from potdenoise.training.simulation.tools import (
    LUMA,
    WHITE,
    compressed,
    fine_detail,
    log_uniform,
    luma,
    resized,
)

BIAS_STEP = 4  # grey levels between the values at which clipping's bias is measured


@dataclass(frozen=True)
class Example:
    kind: Kind
    clean: Array  # float32 (side, side, channels)
    noisy: Array
    sigma: float = 0.0  # of white noise, before any clipping

    @property
    def is_clipped(self) -> bool:
        return bool(self.noisy.min() == 0 or self.noisy.max() == WHITE)

    def expected(self) -> Array:
        """The mean of many such noisy pictures, which clipping moves away from `clean`."""
        if not self.is_clipped:
            return self.clean
        places = self.clean.clip(0, WHITE) / BIAS_STEP
        nearest = np.rint(places).astype(np.intp).ravel()
        totals = np.bincount(nearest, (self.noisy - self.clean).ravel())
        # The added count keeps the noise of a rare value from passing for bias.
        bias = ndimage.gaussian_filter1d(totals / (np.bincount(nearest) + 60), 0.7)
        return self.clean + np.interp(places, np.arange(len(bias)), bias).astype(np.float32)

    def measured(self) -> NoiseModel:
        if self.kind == Kind.WHITE and not self.is_clipped:
            return NoiseModel.white(self.sigma, self.clean.shape[2])
        return measure_noise(self.expected(), self.noisy)

    def in_grey(self) -> "Example":
        clean, noisy = (luma(image) for image in (self.clean, self.noisy))
        clean = np.rint(clean) if self.kind == Kind.NONE else clean
        return Example(self.kind, clean, np.rint(noisy), self.sigma * float(np.linalg.norm(LUMA)))


Source = Callable[[Array, Generator], Example]


def untouched(scene: Array, rng: Generator) -> Example:
    kind = rng.random()
    if kind < 0.14:
        scene = (drawing if kind < 0.07 else pattern)(len(scene), rng)[..., : scene.shape[2]]
    if rng.random() < 0.35:
        scene = compressed(scene, 50, rng)
    scene = np.rint(scene) if rng.random() < 0.85 else scene
    return Example(Kind.NONE, scene, scene)


def white(scene: Array, rng: Generator) -> Example:
    sigma = log_uniform(rng, *((8, 60) if rng.random() < 0.6 else (1.5, 110)))
    noisy = scene + sigma * rng.standard_normal(scene.shape, np.float32)
    return Example(Kind.WHITE, scene, _maybe_saved(noisy, 0.5, rng), sigma)


def compressed_white(scene: Array, rng: Generator) -> Example:
    noisy = scene + log_uniform(rng, 4, 60) * rng.standard_normal(scene.shape, np.float32)
    return Example(Kind.ADDED, scene, compressed(noisy, 60, rng))


def correlated(scene: Array, rng: Generator) -> Example:
    """Gaussian noise with a random spectrum for each channel and a power law of brightness."""
    side, _, channels = scene.shape
    blur = rng.uniform(0, 1.2)
    amplitudes = [random_amplitude(side, blur, rng)]
    if channels == 3:
        # Some noise is on the brightness alone, as when grey goes through a colour model.
        share = log_uniform(rng, 0.15, 1.5) if rng.random() < 0.85 else 0.02
        chroma = share * random_amplitude(side, blur + rng.uniform(0, 2), rng)
        amplitudes += [chroma, chroma * rng.uniform(0.6, 1.4)]
    draws = rng.standard_normal((channels, side, side), np.float32)
    planes = fft.irfft2(fft.rfft2(draws) * np.array(amplitudes, np.float32))
    level = (scene.mean(axis=2) / WHITE + 0.1) ** rng.uniform(-1, 1)
    planes *= log_uniform(rng, 2, 35) * np.sqrt(level / level.mean())
    noise = np.tensordot(planes, opponent_matrix(channels).astype(np.float32), (0, 0))
    noisy = compressed(scene + noise, 70, rng) if rng.random() < 0.15 else scene + noise
    return Example(Kind.ADDED, scene, _maybe_saved(noisy, 0.4, rng))


def enlarged(scene: Array, rng: Generator) -> Example:
    """Noise that was enlarged together with its picture."""
    side = len(scene)
    small = resized(scene, max(8, round(side / log_uniform(rng, 1.15, 3.5))), rng)
    level = (small.clip(0, WHITE) / WHITE + 0.1) ** (rng.uniform(0, 0.5) * (rng.random() < 0.5))
    noise = log_uniform(rng, 3, 40) * level * rng.standard_normal(small.shape, np.float32)
    clean, noisy = np.dsplit(resized(np.dstack([small, small + noise]), side, rng), 2)
    return Example(Kind.ADDED, clean, _maybe_saved(noisy, 0.5, rng))


def camera(scene: Array, rng: Generator) -> Example:
    if rng.random() < 0.7:  # a camera leaves little at full black or white
        low, high = rng.uniform(3, 20), rng.uniform(130, 250)
        scene = low + scene * ((high - low) / WHITE)
    if scene.shape[2] == 1 or rng.random() < 0.15:
        return Example(Kind.SENSOR, scene, photograph(scene, rng))
    clean, noisy = finished_photograph(scene, rng, adaptive=rng.random() < 0.55)
    return Example(Kind.SENSOR, clean, _maybe_saved(noisy, 0.9, rng))


def developed(scene: Array, rng: Generator) -> Example:
    clean, noisy = developed_pair(scene, rng)
    noisy = compressed(noisy, 65, rng) if rng.random() < 0.6 else _maybe_saved(noisy, 0.8, rng)
    return Example(Kind.SENSOR, clean, noisy)


def film(scene: Array, rng: Generator) -> Example:
    """Soft, nearly grey grain, which the print's toe and shoulder flatten."""
    draws = rng.standard_normal((2, *scene.shape), np.float32)
    width = log_uniform(rng, 0.4, 1.6)
    grain = ndimage.gaussian_filter(draws[0, ..., :1], width, axes=(0, 1))
    dyes = ndimage.gaussian_filter(draws[1], width * rng.uniform(1, 3), axes=(0, 1))
    # A scanner sharpens the brightness alone, and often hard.
    coarse = ndimage.gaussian_filter(grain, rng.uniform(0.7, 1.8), axes=(0, 1))
    grain += log_uniform(rng, 0.1, 6) * (grain - coarse)
    grain = grain / grain.std() + log_uniform(rng, 0.03, 1) * dyes / dyes.std()
    grain *= log_uniform(rng, 2, 14) / grain.std()
    if rng.random() < 0.5:  # shadows in which the film is clear
        grain *= np.tanh(scene.mean(axis=2, keepdims=True) / log_uniform(rng, 20, 150)) ** 2
    if rng.random() < 0.5:
        scene = (scene * (0.5 + 0.9 * rng.random(scene.shape[2:], np.float32))).clip(0, WHITE)
    return _with_contrast(scene, grain, rng.uniform(0.2, 0.8), log_uniform(rng, 35, 160), rng)


def speckled(scene: Array, rng: Generator) -> Example:
    """Linear light whose noise grows nearly in proportion to it: a render, a radar, ultrasound."""
    light = (scene / WHITE) ** rng.uniform(1, 2.6) + log_uniform(rng, 0.002, 0.1)
    if rng.random() < 0.5:  # a lamp or a window
        top, left, height, width = rng.integers(len(scene), size=4) // [1, 1, 3, 3]
        light[top : top + height, left : left + width] = log_uniform(rng, 3, 1000)
    samples = log_uniform(rng, 2, 300) * (light / np.median(light)) ** rng.choice([0, 0, 0.3, 0.6])
    shared = samples.mean(axis=2, keepdims=True) if rng.random() < 0.5 else samples
    noisy = light * rng.gamma(shared, 1 / shared) * rng.gamma(12 * samples, 1 / (12 * samples))
    return Example(Kind.SENSOR, 100 * light, (100 * noisy).astype(np.float32))


def multiplied(scene: Array, rng: Generator) -> Example:
    """An electron-multiplying camera: each of a few photons leaves a pulse of random size."""
    light = (scene / WHITE) ** rng.uniform(1, 3) + log_uniform(rng, 0.005, 0.3)
    light *= log_uniform(rng, 0.05, 30) / light.mean()
    pulses = rng.gamma(rng.poisson(light))
    pulses += log_uniform(rng, 0.02, 0.4) * rng.normal(size=light.shape)
    return Example(Kind.SENSOR, 30 * light + 500, np.rint(30 * pulses + 500).astype(np.float32))


def magnitude(scene: Array, rng: Generator) -> Example:
    """An MRI slice: the size of a complex signal from one coil or several, on an empty ground."""
    down, across = np.indices(scene.shape[:2]) / len(scene) - 0.5
    body = np.hypot(down / rng.uniform(0.25, 0.7), across / rng.uniform(0.25, 0.7)) < 1
    if rng.random() < 0.6:  # a coarse scan, whose anatomy changes from pixel to pixel
        half = resized(scene, len(scene) // 2, rng).clip(0, WHITE) / WHITE
        scene = WHITE * np.tile(half, (2, 2, 1)) ** rng.uniform(1, 2.5) + rng.uniform(0, 40)
    signal, sigma = scene * body[..., None], log_uniform(rng, 0.5, 25)
    freedom = 2 * int(rng.choice([1, 1, 4, 8]))
    noisy = sigma * np.sqrt(rng.noncentral_chisquare(freedom, (signal / sigma) ** 2))
    power = signal**2 + freedom * sigma**2
    clean = np.sqrt(power - sigma**2 * (power + signal**2) / (2 * power))
    return Example(Kind.SENSOR, clean.astype(np.float32) + 1, noisy.astype(np.float32) + 1)


def edited(scene: Array, rng: Generator) -> Example:
    """A noisy colour photo after an editor: less colour noise, sharpened, its shadows crushed."""
    noise = photograph(scene, rng) - scene
    grey = luma(noise)
    noise = grey + rng.uniform(0.15, 1) * (noise - grey)
    noise += rng.uniform(0, 2) * fine_detail(grey)
    noise *= log_uniform(rng, 3, 15) / (noise.std() + 1e-3)
    return _with_contrast(scene, noise, rng.uniform(0.4, 0.95), log_uniform(rng, 25, 90), rng)


def _with_contrast(
    scene: Array, noise: Array, share: float, width: float, rng: Generator
) -> Example:
    """Under a tone curve that is steepest where `share` of the scene is darker."""
    middle = np.quantile(scene[::4, ::4], share)
    black, top = np.tanh((np.array([0, WHITE]) - middle) / width)
    clean, noisy = (
        ((np.tanh((image - middle) / width) - black) * (WHITE / (top - black))).astype(np.float32)
        for image in (scene, scene + noise)
    )
    noisy = compressed(noisy, 75, rng) if rng.random() < 0.5 else _maybe_saved(noisy, 1, rng)
    return Example(Kind.SENSOR, clean, noisy)


def detector(scene: Array, rng: Generator) -> Example:
    """Photons counted by a microscope, a telescope or a scanner, often on a dark ground."""
    side, _, channels = scene.shape
    kind = rng.random()
    if kind < 0.15:
        scene = star_field(side, rng)[..., :channels]
    elif kind < 0.65:
        scene = (scene - np.quantile(scene[::4, ::4], rng.uniform(0, 0.9))).clip(min=0)
        scene *= rng.uniform(60, 300) / (scene.max() + 1)
    scene = (scene / WHITE) ** rng.uniform(1, 2) * WHITE + log_uniform(rng, 0.3, 20)
    gain = log_uniform(rng, *((0.5, 25) if rng.random() < 0.7 else (0.003, 0.5)))
    counts: Array = rng.poisson(scene / gain)
    if rng.random() < 0.4:  # a multiplier gives each photon a pulse of random size
        evenness = log_uniform(rng, 1, 8)
        counts = rng.gamma(counts * evenness) / evenness
    read = np.sqrt(gain * log_uniform(rng, 0.05, 400))
    noise = gain * counts - scene + read * rng.standard_normal(scene.shape, np.float32)
    if rng.random() < 0.1:  # hot or cold pixels
        odd = rng.random(scene.shape, np.float32) < log_uniform(rng, 0.001, 0.03)
        noise[odd] += rng.uniform(-8, 8) * noise.std() * rng.uniform(0.5, 1.2, odd.sum())
    if rng.random() < 0.35:  # demosaiced, resampled, or smeared along the scan
        widths = rng.uniform(0.3, 1.1) * np.array([rng.random() < 0.75, 1, 0])
        noise = ndimage.gaussian_filter(noise, widths)
        if rng.random() < 0.4:  # and sharpened
            noise += rng.uniform(0.3, 2) * fine_detail(noise)
    noisy = (scene + noise).astype(np.float32)
    added = read**2 > gain * scene.mean()
    noisy = _maybe_saved(noisy, 0.65, rng) if gain > 0.3 else noisy
    return Example(Kind.ADDED if added else Kind.SENSOR, scene, noisy)


def few_photons(scene: Array, rng: Generator) -> Example:
    """Counts from a thirtieth of a photon a pixel to a few, with little or no read noise."""
    light = (scene / WHITE) ** rng.uniform(1, 3) + log_uniform(rng, 0.002, 0.2)
    mean = log_uniform(rng, 0.03, 4)
    light *= mean / light.mean()
    read = log_uniform(rng, 0.03, 0.5) * (rng.random() < 0.3)
    counts = rng.poisson(light) + read * rng.standard_normal(light.shape)
    # Above zero, so that no photons are not taken for clipping.
    clean, noisy = (np.float32(20 / mean**0.5) * image + 1 for image in (light, counts))
    return Example(Kind.SENSOR, clean, noisy.astype(np.float32))


def _maybe_saved(noisy: Array, chance: float, rng: Generator) -> Array:
    """In 8 bits by that `chance`, and otherwise at times only clipped or only rounded."""
    whole = rng.random() < chance
    noisy = noisy.clip(0, WHITE) if whole or rng.random() < 0.2 else noisy
    return np.rint(noisy) if whole or rng.random() < 0.15 else noisy


def random_amplitude(side: int, blur: float, rng: Generator) -> Array:
    """The root of a half spectrum of unit variance: blurred, at times along one axis mostly."""
    stretch = log_uniform(rng, 0.2, 5) if rng.random() < 0.25 else 1
    squared = fft.fftfreq(side)[:, None] ** 2 * stretch + fft.rfftfreq(side) ** 2 / stretch
    falloff = (2 * np.pi * blur) ** 2 * squared
    power = np.exp(-falloff) + log_uniform(rng, 1e-3, 0.3) + rng.random() * np.exp(-9 * falloff)
    return np.sqrt(power / power.mean())
