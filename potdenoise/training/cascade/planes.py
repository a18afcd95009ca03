"""What a cascade is trained on: simulated scenes, as the planes that the engine would hand it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft

from potdenoise.arrays import Array
from potdenoise.noise.colour import BAYER_SITES, GROUP, frame_matrix, frame_variances
from potdenoise.noise.model import NoiseModel, frequency_radii
from potdenoise.training.simulation import sources
from potdenoise.training.simulation.drawings import lights
from potdenoise.training.simulation.measurement import periodogram
from potdenoise.training.simulation.mosaics import exposure
from potdenoise.training.simulation.scenes import varied_scene
from potdenoise.training.simulation.sequences import random_sequence
from potdenoise.training.simulation.sources import Source
from potdenoise.training.simulation.tools import (
    WHITE,
    log_uniform,
    opponent_planes,
    random_choice,
    smooth_field,
)

WHITE_SHARES = {1: 0.62, 3: 0.54, BAYER_SITES: 0.0, GROUP: 0.75}  # by the number of planes
# Each source's share of the rest in grey and in colour, and how often its scene is soft.
SOURCES: dict[Source, tuple[float, float, float]] = {
    sources.white: (0.10, 0.07, 0.1),
    sources.compressed_white: (0.05, 0.04, 0.1),
    sources.correlated: (0.21, 0.11, 0.5),
    sources.enlarged: (0.07, 0.03, 0.0),
    sources.camera: (0.21, 0.66, 0.85),
    sources.edited: (0.0, 0.03, 0.5),
    sources.detector: (0.30, 0.05, 0.7),
    sources.few_photons: (0.06, 0.01, 0.8),
}
# Most published pictures have been sharpened.
SHARPENED_SHARE = 0.8
LIT_SHARE = 0.05  # of the scenes, with lights far above the noise
# An estimate of real noise is never exact. These are its errors in log power: in shape, at most,
# and the mean and deviation of that in strength, which JPEG and cameras more often hide than show.
SHAPE_ERROR, STRENGTH_ERROR = 0.6, (-0.08, 0.35)
# This share of the noises is stronger in places than is stated. Untrained for, that leaves worms.
UNEVEN_SHARE = 0.25


@dataclass(frozen=True)
class Planes:
    clean: Array  # (planes, side, side), in deviations of the noise
    noise: Array | None  # None for white noise, drawn anew for each crop; `clean` is then 0 to 255
    level: Array  # (side, side)
    spectrum: Array


def random_planes(
    photos: Sequence[Array], side: int, count: int, white: bool, rng: Generator
) -> Planes:
    """`count` planes of a scene that is made from `photos` (height, width, 1 or 3)."""
    if count == BAYER_SITES:
        return _mosaic_planes(photos, side, white, rng)
    if count == GROUP:
        return _frame_planes(photos, side, white, rng)
    if white:
        clean = varied_scene(photos, side, count, 0.06, SHARPENED_SHARE, rng)
        clean = clean + _lights(side, count, rng)
        flat = np.ones((side, side), np.float32)
        return Planes(opponent_planes(clean), None, flat, NoiseModel.white(1, count).spectrum)
    shares = {source: settings[count == 3] for source, settings in SOURCES.items()}
    while True:
        source = random_choice(shares, rng)
        scene = varied_scene(photos, side, count, SOURCES[source][2], SHARPENED_SHARE, rng)
        example = source(scene, rng)
        if (noise := example.measured()).sigma > 0.1:
            break
    clean = example.expected()
    residual = example.noisy - clean
    if rng.random() < UNEVEN_SHARE:
        field = smooth_field(side, int(rng.integers(2, 7)), rng) + 0.5
        residual *= np.exp(np.float32(rng.uniform(0.05, 0.25)) * field)[..., None]
    clean = clean + _lights(side, count, rng)
    level = noise.level((clean + residual).mean(axis=2))
    spectrum = _as_estimated(noise, rng)
    return Planes(
        opponent_planes(clean / noise.sigma),
        opponent_planes(residual / noise.sigma),
        level,
        spectrum,
    )


def _mosaic_planes(photos: Sequence[Array], side: int, white: bool, rng: Generator) -> Planes:
    flat, spectrum = np.ones((side, side), np.float32), NoiseModel.white(1, BAYER_SITES).spectrum
    light = exposure(photos, side, read := log_uniform(rng, 0.7, 8), rng)
    if white:
        return Planes(
            opponent_planes(light * (WHITE / np.quantile(light, 0.99))), None, flat, spectrum
        )
    clean, noise = _stabilised(light, read, rng)
    if rng.random() < 0.25:  # each row of the sensor has its own offset
        noise += np.repeat(rng.normal(0, rng.uniform(0, 0.1), (side, 1, 2)), 2, axis=2)
    return Planes(opponent_planes(clean), opponent_planes(noise), flat, spectrum)


def _frame_planes(photos: Sequence[Array], side: int, white: bool, rng: Generator) -> Planes:
    count = GROUP if rng.random() < 0.8 else int(rng.integers(2, GROUP))
    frames, matrix = random_sequence(photos, side, count, rng), frame_matrix(count).astype("f4")
    flat, spectrum = np.ones((side, side), np.float32), NoiseModel.white(1).spectrum
    counted = not white and rng.random() < 0.35
    fixed = rng.uniform(0, 0.6) * (not counted and rng.random() < 0.1)
    variances = frame_variances(count, fixed)[:, None, None]
    if white:
        return Planes(np.tensordot(matrix, frames, 1), None, flat, variances * spectrum)
    if counted:
        light = (frames.clip(min=0) / WHITE) ** rng.uniform(1, 2) + log_uniform(rng, 0.003, 0.1)
        light *= log_uniform(rng, 1.5, 200)
        pair = _stabilised(light, log_uniform(rng, 0.1, 3), rng)
        clean, noise = (np.tensordot(matrix, each, 1) for each in pair)
        return Planes(clean, noise, flat, variances * spectrum)
    amplitude = sources.random_amplitude(side, rng.uniform(0, 1.1), rng).astype(np.float32)
    noise = fft.irfft2(fft.rfft2(rng.standard_normal((GROUP, side, side), np.float32)) * amplitude)
    spectrum = _as_estimated(NoiseModel(periodogram(noise[:2]).mean(axis=0)[None]), rng, 0.4)
    clean = np.tensordot(matrix, frames / log_uniform(rng, 3, 35), 1)
    return Planes(clean, noise * np.sqrt(variances), flat, variances * spectrum)


def _stabilised(light: Array, read: float, rng: Generator) -> tuple[Array, Array]:
    """Electrons and their noise after Anscombe's transform, by a slightly wrong estimate."""
    counts = rng.poisson(light).astype(np.float32) + read * rng.standard_normal(light.shape, "f4")
    base, scale = read**2 * log_uniform(rng, 0.8, 1.25), 2 * log_uniform(rng, 0.91, 1.08)
    clean = scale * np.sqrt(light + base + 1 / 8)
    return clean, scale * np.sqrt((counts + base + 3 / 8).clip(min=0)) - clean


def _lights(side: int, count: int, rng: Generator) -> Array | float:
    return lights(side, rng)[..., :count] if rng.random() < LIT_SHARE else 0.0


def _as_estimated(noise: NoiseModel, rng: Generator, doubt: float = 1.0) -> Array:
    spectrum = noise.spectrum / noise.sigma**2
    if np.ptp(spectrum) == 0:
        return spectrum
    radius = np.sqrt(frequency_radii())
    errors = rng.normal(0, SHAPE_ERROR * rng.random(), (len(spectrum), 3))
    errors += rng.normal(*STRENGTH_ERROR)
    return spectrum * np.exp([np.interp(radius, [0, 0.4, 0.8], doubt * error) for error in errors])
