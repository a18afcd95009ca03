"""What the estimator is fitted on: files of every sort that users bring, with or without noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from potdenoise.arrays import Array
from potdenoise.noise.camera import finished_photograph, photograph
from potdenoise.noise.measurement import measure_noise
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.network import Kind
from potdenoise.noise.scenes import (
    LUMA,
    WHITE,
    compressed,
    drawing,
    log_uniform,
    random_scene,
    star_field,
)
from potdenoise.noise.simulation import correlated_noise

Generator = np.random.Generator


@dataclass(frozen=True)
class Lesson:
    kind: Kind
    clean: Array  # float32 (side, side, channels)
    noisy: Array
    sigma: float = 0.0  # of white noise, before any clipping

    def measured(self) -> NoiseModel:
        """The noise about the mean of `noisy`, which clipping moves away from `clean`."""
        if self.kind == Kind.WHITE and self.noisy.min() != 0 and self.noisy.max() != WHITE:
            return NoiseModel.white(self.sigma, self.clean.shape[2])
        values = (self.clean.clip(0, WHITE) / 4).astype(np.intp)
        totals = np.bincount(values.ravel(), (self.noisy - self.clean).ravel())
        # The added count keeps the noise of a rare value from passing for bias.
        bias = (totals / (np.bincount(values.ravel()) + 30)).astype(np.float32)
        return measure_noise(self.clean + bias[values], self.noisy)

    def in_grey(self) -> "Lesson":
        clean, noisy = (image @ LUMA[:, None] for image in (self.clean, self.noisy))
        return Lesson(self.kind, clean, np.rint(noisy), self.sigma * float(np.linalg.norm(LUMA)))


def untouched(scene: Array, rng: Generator) -> Lesson:
    kind = rng.random()
    if kind < 0.14:
        drawn = (drawing if kind < 0.07 else _pattern)(len(scene), rng)
        scene = drawn[..., : scene.shape[2]]
    if rng.random() < 0.35:
        scene = compressed(scene, 50, rng)
    scene = np.rint(scene) if rng.random() < 0.85 else scene
    return Lesson(Kind.NONE, scene, scene)


def white(scene: Array, rng: Generator) -> Lesson:
    sigma = log_uniform(rng, *((8, 60) if rng.random() < 0.6 else (1.5, 110)))
    noisy = scene + sigma * rng.standard_normal(scene.shape, np.float32)
    return Lesson(Kind.WHITE, scene, _saved(noisy, 0.5, rng), sigma)


def compressed_white(scene: Array, rng: Generator) -> Lesson:
    noisy = scene + log_uniform(rng, 4, 60) * rng.standard_normal(scene.shape, np.float32)
    return Lesson(Kind.ADDED, scene, compressed(noisy, 60, rng))


def correlated(scene: Array, rng: Generator) -> Lesson:
    noisy = correlated_noise(scene, rng).noisy
    noisy = compressed(noisy, 70, rng) if rng.random() < 0.2 else _saved(noisy, 0.6, rng)
    return Lesson(Kind.ADDED, scene, noisy)


def camera(scene: Array, rng: Generator, adaptive: bool = False) -> Lesson:
    clean, noisy = finished_photograph(scene, rng, adaptive)
    return Lesson(Kind.SENSOR, clean, _saved(noisy, 0.9, rng))


def detector(scene: Array, rng: Generator) -> Lesson:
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
            noise += rng.uniform(0.3, 2) * (noise - ndimage.uniform_filter(noise, (3, 3, 1)))
    noisy = (scene + noise).astype(np.float32)
    added = read**2 > gain * scene.mean()
    noisy = _saved(noisy, 0.65, rng) if gain > 0.3 else noisy
    return Lesson(Kind.ADDED if added else Kind.SENSOR, scene, noisy)


# Each source's share of the lessons, how often it is in colour, and how often its scene is soft.
SOURCES: dict[Callable[[Array, Generator], Lesson], tuple[float, float, float]] = {
    untouched: (0.28, 0.65, 0.08),
    white: (0.17, 0.4, 0.12),
    compressed_white: (0.035, 0.6, 0.2),
    correlated: (0.055, 0.55, 0.5),
    camera: (0.31, 1.0, 0.8),
    detector: (0.15, 0.12, 0.7),
}


def random_lesson(photos: Sequence[Array], side: int, rng: Generator) -> Lesson:
    """From colour `photos` (height, width, 3). `side` is a multiple of 32."""
    source = list(SOURCES)[rng.choice(len(SOURCES), p=[share for share, _, _ in SOURCES.values()])]
    _, colour, soft = SOURCES[source]
    channels = 3 if rng.random() < colour else 1
    return source(_scene(photos, side, channels, rng.random() < soft, rng), rng)


def adaptive_lesson(photos: Sequence[Array], side: int, rng: Generator) -> Lesson:
    return camera(_scene(photos, side, 3, rng.random() < SOURCES[camera][2], rng), rng, True)


def edited_lesson(photos: Sequence[Array], side: int, rng: Generator) -> Lesson:
    """A noisy photo after an editor: less colour noise, sharpened, with its shadows crushed."""
    scene = _scene(photos, side, 3, rng.random() < 0.5, rng)
    noise = photograph(scene, rng) - scene
    grey = noise @ LUMA[:, None]
    noise = grey + rng.uniform(0.15, 1) * (noise - grey)
    noise += rng.uniform(0, 2) * (grey - ndimage.uniform_filter(grey, (3, 3, 1)))
    noise *= log_uniform(rng, 3, 15) / (noise.std() + 1e-3)
    middle, width = np.quantile(scene[::4, ::4], rng.uniform(0.4, 0.95)), log_uniform(rng, 25, 90)
    black, top = np.tanh((np.array([0, WHITE]) - middle) / width)
    clean, noisy = (
        ((np.tanh((image - middle) / width) - black) * (WHITE / (top - black))).astype(np.float32)
        for image in (scene, scene + noise)
    )
    noisy = compressed(noisy, 75, rng) if rng.random() < 0.5 else _saved(noisy, 1, rng)
    return Lesson(Kind.SENSOR, clean, noisy)


def favouring_texture(photos: Sequence[Array]) -> list[Array]:
    """`photos`, with more copies of the fifth that have the least of flat ground."""

    def calmest_detail(photo: Array) -> float:
        detail = np.abs(np.diff(photo[::8, :, 1].astype(np.float32)))
        return float(np.quantile(ndimage.uniform_filter1d(detail, 32), 0.15))

    return [*photos, *2 * sorted(photos, key=calmest_detail)[len(photos) * 4 // 5 :]]


def as_brought(noisy: Array, rng: Generator) -> Array:
    """At times cropped off JPEG's grid, turned, or set in a plain frame."""
    noisy = np.roll(noisy, rng.integers(16, size=2) * (rng.random() < 0.35), (0, 1))
    if rng.random() < 0.12:
        left, top = rng.integers(len(noisy) // 2, size=2)
        noisy[:top] = noisy[:, :left] = rng.choice([0, 0, WHITE, int(rng.integers(256))])
    return noisy


def _scene(photos: Sequence[Array], side: int, channels: int, soft: bool, rng: Generator) -> Array:
    photo = [photos[int(rng.integers(len(photos)))]]
    if side >= 128 and rng.random() < 0.5:  # four places, as a large image's samples would be
        parts = [random_scene(photo, side // 2, channels, rng, soft) for _ in range(4)]
        scene = np.vstack([np.hstack(parts[:2]), np.hstack(parts[2:])])
    else:
        scene = random_scene(photo, side, channels, rng, soft)
    if rng.random() < (0.06 if soft else 0.2):  # texture all over, the hardest to tell from noise
        other = random_scene(photos, side, channels, rng, soft)
        scene = scene + rng.uniform(0.4, 1) * (other - ndimage.uniform_filter(other, (9, 9, 1)))
    if rng.random() < (0.25 if soft else 0.4):
        scene = scene + rng.uniform(0.2, 1.2) * (scene - ndimage.uniform_filter(scene, (3, 3, 1)))
    if channels == 3 and rng.random() < 0.4:
        grey = scene @ LUMA[:, None]
        scene = grey + rng.uniform(0.3, 2) * (scene - grey)
    if rng.random() < 0.3:
        scene = (scene - rng.uniform(0, 30)) * rng.uniform(0.7, 1.4)
    return scene.clip(0, WHITE)


def _pattern(side: int, rng: Generator) -> Array:
    """A gradient, rings, a grating or a chequerboard between two colours."""
    down, across = np.indices((side, side), np.float32) - rng.uniform(0, side, (2, 1, 1))
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
    along = down * np.sin(angle) + across * np.cos(angle)
    radius, period = np.hypot(down, across), log_uniform(rng, 1, 40)
    wave = [
        along,
        radius,
        np.sin(along / period * 2),
        np.sin(radius**2 / side / period),
        (down // round(period) + across // round(period)) % 2,
    ][rng.integers(5)]
    first, last = rng.uniform(0, WHITE, (2, rng.choice([1, 3]))) * np.ones(3)
    share = (wave - wave.min()) / (np.ptp(wave) or 1)
    return (first + share[..., None] * (last - first)).astype(np.float32)


def _saved(noisy: Array, chance: float, rng: Generator) -> Array:
    """In 8 bits by that `chance`, and otherwise at times only clipped or only rounded."""
    whole = rng.random() < chance
    noisy = noisy.clip(0, WHITE) if whole or rng.random() < 0.2 else noisy
    return np.rint(noisy) if whole or rng.random() < 0.15 else noisy
