"""Photos behind a Bayer mosaic with a sensor's noise: blind, beside their planes denoised apart."""

import argparse
from pathlib import Path

import numpy as np
from folders import read_folder

from potdenoise import denoise, psnr
from potdenoise.arrays import Array

NOISES = {"moderate": (320, 3.0), "heavy": (100, 3.0)}  # electrons at white, and the read noise
BALANCE, GAMMA = np.array([2.0, 1.0, 1.6]), 2.2


def planes_apart(electrons: Array, read: float) -> Array:
    """Told the noise, through the generalised Anscombe transform."""
    result = 2 * np.sqrt((electrons + 3 / 8 + read**2).clip(min=0))
    for y, x in np.ndindex(2, 2):
        result[y::2, x::2] = denoise(result[y::2, x::2], 1.0)
    return (result / 2) ** 2 - 1 / 8 - read**2


def scores(photo: Array, white: float, read: float, rng: np.random.Generator) -> list[float]:
    """Noisy, apart and together, after white balance and gamma."""
    down, across = np.indices(photo.shape[:2])
    colours = down % 2 + across % 2
    clean, scale = photo[down, across, colours] / 255, white / BALANCE[colours]
    noisy = rng.poisson(scale * clean**GAMMA) + rng.normal(0, read, clean.shape)
    results = noisy, planes_apart(noisy, read), denoise(noisy)
    return [psnr(clean, (each / scale).clip(0, 1) ** (1 / GAMMA), 1) for each in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the public data folder")
    photos = read_folder(parser.parse_args().data / "benchmarks" / "CBSD68").values()
    for name, (white, read) in NOISES.items():
        rng = np.random.default_rng(0)
        noisy, apart, together = np.mean([scores(each, white, read, rng) for each in photos], 0)
        print(f"{name}: {noisy:.2f} dB noisy, {apart:.2f} apart, {together:.2f} as a mosaic")


if __name__ == "__main__":
    main()
