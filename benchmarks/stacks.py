"""Stacks with their neighbours, blind, beside plane by plane and the bm4d package."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from commands import command_cost, noisy_scene
from folders import read_folder
from scipy import ndimage

from potdenoise import denoise, merge, psnr
from potdenoise.arrays import Array

SIGMAS = {"tennis": 20, "bikes": 20, "nuclei": 30}


def timed(work: Callable[[], Array]) -> tuple[Array, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def score(clean: Array, result: Array) -> float:
    return psnr(*(each.reshape(-1, *clean.shape[2:]) for each in (clean, result)), 255)


def stacks(data: Path, with_bm4d: bool) -> None:
    for name, sigma in SIGMAS.items():
        clean = tifffile.imread(data / "stacks" / f"{name}.tif").astype(np.float32)
        clean = clean.mean(axis=3) if clean.ndim == 4 else clean
        noisy = clean + np.random.default_rng(0).normal(0, sigma, clean.shape).astype(np.float32)
        alone = denoise(noisy, axes="TYX", neighbours=False)
        runs = [timed(partial(denoise, noisy, axes="TYX")) for _ in range(3)]
        together, seconds = min(runs, key=lambda run: run[1])
        line = f"{name}: {score(clean, alone):.2f} dB alone, {score(clean, together):.2f} together"
        line += f" in {seconds:.2f} s"
        if with_bm4d:
            import bm4d

            theirs, their_seconds = timed(partial(bm4d.bm4d, noisy, sigma))
            line += (
                f"; bm4d {score(clean, theirs):.2f} dB in {their_seconds / seconds:.0f} times that"
            )
        print(line, flush=True)


def bursts(data: Path) -> None:
    """Eight shots at sigma 25, moved by up to 4 pixels and turned by up to half a degree."""
    rng, gains = np.random.default_rng(0), []
    for photo in list(read_folder(data / "benchmarks" / "CBSD68").values())[::8]:
        shots = [photo.astype(np.float32)]
        for turn, *shift in rng.uniform(-1, 1, (7, 3)) * [np.radians(0.5), 4, 4]:
            move = partial(ndimage.affine_transform, matrix=[[1, turn], [-turn, 1]], offset=shift)
            shots.append(np.dstack([move(shots[0][..., at], mode="reflect") for at in range(3)]))
        noisy = shots + rng.normal(0, 25, (8, *photo.shape)).astype(np.float32)
        gains.append(psnr(photo, merge(noisy)) - psnr(photo, denoise(noisy[0])))
    print(f"merge gains {np.mean(gains):.2f} dB over one shot, and {min(gains):.2f} at least")


def costs(folder: Path) -> None:
    """The whole commands, on stacks of two lengths and on bursts of two sizes."""
    rng, frame = np.random.default_rng(0), noisy_scene(1024, 1024, "grey")
    for count in 64, 640:
        frames = (
            rng.poisson(np.roll(frame, time, 1) / 4).astype(np.uint16) for time in range(count)
        )
        layout = {"shape": (count, *frame.shape), "dtype": np.uint16, "metadata": {"axes": "TYX"}}
        tifffile.imwrite(stack := folder / "stack.tif", frames, **layout)
        seconds, peak = command_cost("denoise", stack, "--force", "-q")
        print(f"{count} frames of 1024 x 1024: {seconds:.1f} s, {peak / 1e6:.0f} MB", flush=True)
    shots = [folder / f"{number}.jpg" for number in range(8)]
    for height, width in (3000, 4000), (9500, 12600):
        scene = noisy_scene(height, width)
        for number, shot in enumerate(shots):
            noisy = np.roll(scene, 3 * number, 1) + 8 * rng.standard_normal(scene.shape, np.float32)
            imagecodecs.imwrite(shot, noisy.clip(0, 255).astype(np.uint8), level=92)
        seconds, peak = command_cost("merge", *shots, "--force", "-q")
        size = f"{height * width / 1e6:.0f}-megapixel"
        print(f"merge of eight {size} JPEGs: {seconds:.1f} s, {peak / 1e6:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the public data folder")
    parser.add_argument("--bm4d", action="store_true", help="run it too, which takes minutes")
    options = parser.parse_args()
    stacks(options.data, options.bm4d)
    bursts(options.data)
    with tempfile.TemporaryDirectory() as folder:
        costs(Path(folder))


if __name__ == "__main__":
    main()
