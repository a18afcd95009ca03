"""`denoise_bands` on the Jasper Ridge cube, blind, beside each band alone and the bm4d package.

Each band gets Gaussian noise of 2 to 10% of the cube's maximum. PSNR is against that maximum, and
averaged over the bands.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tifffile

from potdenoise import denoise_cube
from potdenoise.arrays import Array
from potdenoise.cores import available_cores
from potdenoise.engine.arrays import denoise
from potdenoise.evaluation.metrics import psnr

DRAWS = 5


def draw(clean: Array, seed: int) -> tuple[Array, Array]:
    """The noisy cube, and each band's sigma."""
    rng = np.random.default_rng(seed)
    sigmas = rng.uniform(0.02, 0.1, len(clean)) * clean.max()
    return clean + sigmas[:, None, None] * rng.normal(size=clean.shape), sigmas


def bm4d_package(noisy: Array, sigmas: Array, peak: float) -> Array:
    """It takes one sigma, and is told the true root mean square. Its thresholds expect 0 to 1.

    Taking off each band's mean helps it. Scaling the bands to equal noise does not.
    """
    import bm4d

    profile = bm4d.BM4DProfile()
    profile.num_threads = available_cores()
    means, sigma = noisy.mean(axis=(1, 2), keepdims=True), np.sqrt(np.mean(sigmas**2))
    return means + peak * bm4d.bm4d((noisy - means) / peak, sigma / peak, profile)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("--model", default="standard")
    parser.add_argument("--bm4d", action="store_true", help="needs the peers' environment")
    options = parser.parse_args()
    clean = tifffile.imread(options.data / "science" / "jasper_ridge_198x100x100.tif")
    peak = float(clean.max())

    def decibels(cube: Array) -> float:
        return float(np.mean([psnr(*pair, peak) for pair in zip(clean, cube, strict=True)]))

    def report(name: str, work: Callable[[], Array]) -> float:
        wall, cpu = time.perf_counter(), time.process_time()
        cube = work()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"  {name}: {decibels(cube):.2f} dB in {wall:.2f} s ({cpu:.2f} s of CPU)")
        return wall

    rows = []
    for seed in range(DRAWS):
        noisy, sigmas = draw(clean, seed)
        found = denoise_cube(noisy, model=options.model)
        miss = 100 * np.abs(found.noise / sigmas - 1).mean()
        rows.append((decibels(noisy), decibels(found.cube), miss, found.n_components))
    summary = "Mean of {} draws: {:.2f} dB to {:.2f} dB, noise within {:.1f}%, {:.1f} components"
    print(summary.format(DRAWS, *np.mean(rows, axis=0)))

    noisy, sigmas = draw(clean, 0)
    print("The first draw:")
    ours = report("denoise_bands", lambda: denoise_cube(noisy, model=options.model).cube)
    report(
        "each band alone, sigma known",
        lambda: np.array(
            [denoise(*band, options.model) for band in zip(noisy, sigmas, strict=True)]
        ),
    )
    if options.bm4d:
        theirs = report("bm4d", lambda: bm4d_package(noisy, sigmas, peak))
        print(f"denoise_bands is {theirs / ours:.0f} times as fast as bm4d.")


if __name__ == "__main__":
    main()
