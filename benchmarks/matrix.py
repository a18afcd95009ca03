"""Every command and call, on small and large inputs, against the kernel's own rate.

A case's figure is its time over what the kernel would need for as many pixels on every core. The
calls that run no cascade are held to the same yardstick, as users wait for them beside one.
"""

import argparse
import itertools
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from commands import command_cost, noisy_scene
from timing import best_seconds

import potdenoise
from potdenoise.arrays import Array
from potdenoise.cores import available_cores
from potdenoise.filters.cascade.runner import Runner
from potdenoise.image.tiles import whole
from potdenoise.noise.model import NoiseModel

SIZES = {"thumbnail": (1, 120, 160), "photo": (1, 4000, 6000), "stack": (48, 360, 500)}
KINDS = {"grey": 1, "colour": 3}
# Each type's factor on 8-bit values, and the file that it usually comes in.
TYPES = {"uint8": (1, ".jpg"), "uint16": (257, ".png"), "float32": (1 / 255, ".tif")}
SIGMA = 20

Case = tuple[str, Callable[[], Any]]


def kernel_seconds(model: str, kind: str) -> float:
    """For a pixel, from the cascade alone on a tile that is ready for it."""
    planes = np.random.default_rng(0).standard_normal((KINDS[kind], 1024, 1024), np.float32)
    level = np.broadcast_to(np.float32(1), planes.shape[1:])
    cascade = potdenoise.load_model(model).cascades[kind]
    run = Runner(cascade, NoiseModel.white(1, KINDS[kind]).spectrum)
    seconds = best_seconds(partial(run, planes, level, whole(level.shape)))
    return seconds / level.size / available_cores()


def pages(size: str, kind: str, dtype: str) -> Array:
    """(pages, height, width, channels)."""
    count, height, width = SIZES[size]
    scene = np.atleast_3d(noisy_scene(height + count, width, kind))
    stack = np.array([scene[top : top + height] for top in range(count)], dtype)
    return stack * np.dtype(dtype).type(TYPES[dtype][0])


def calls(stack: Array, model: str, sigma: float) -> Iterator[Case]:
    denoise = partial(potdenoise.denoise, stack, model=model, channel_axis=-1)
    yield "denoise(sigma)", partial(denoise, sigma)
    yield "denoise()", denoise
    images = list(stack[..., 0] if stack.shape[3] == 1 else stack)
    yield "estimate_noise()", lambda: [potdenoise.estimate_noise(image) for image in images]
    yield "wiener2()", lambda: [potdenoise.wiener2(image) for image in images]
    yield "psnr()", lambda: [potdenoise.psnr(image, image[::-1]) for image in images]
    yield "evaluate()", partial(potdenoise.evaluate, images, sigma, [model])
    if len(stack) > 1:
        yield "denoise(axes=TYXS)", partial(potdenoise.denoise, stack, model=model, axes="TYXS")
        yield "merge()", partial(potdenoise.merge, images, model=model)
    if len(stack) > 1 and stack.shape[3] == 1:
        yield "denoise_bands()", partial(potdenoise.denoise_bands, stack[..., 0], model=model)


def commands(stack: Array, model: str, sigma: float, folder: Path) -> Iterator[Case]:
    pixels = stack.squeeze()
    source = folder / f"noisy{TYPES[stack.dtype.name][1] if len(stack) == 1 else '.tif'}"
    if source.suffix == ".tif":
        tifffile.imwrite(source, pixels, photometric="rgb" if stack.shape[3] == 3 else "minisblack")
    else:
        imagecodecs.imwrite(source, pixels, level=92 if source.suffix == ".jpg" else 1)
    output = source.with_stem("clean")
    denoise = partial(command_cost, "denoise", source, "-o", output, "--model", model)
    yield "denoise --sigma", partial(denoise, "-q", "--json", "--sigma", sigma)
    yield "denoise", partial(denoise, "-q", "--json")
    yield "inspect", partial(command_cost, "inspect", source, "--json")
    yield (
        "eval",
        partial(command_cost, "eval", source, "--sigma", sigma, "--model", model, "--json"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="standard")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--types", nargs="+", choices=TYPES, default=list(TYPES))
    parser.add_argument("--only", nargs="+", metavar="CASE", help="such as 'psnr()' or eval")
    options = parser.parse_args()
    pace = {kind: kernel_seconds(options.model, kind) for kind in options.kinds}
    for size, kind, dtype in itertools.product(options.sizes, options.kinds, options.types):
        stack, sigma = pages(size, kind, dtype), SIGMA * TYPES[dtype][0]
        ideal = pace[kind] * stack[..., 0].size
        for name, work in calls(stack[:8, :96, :96], options.model, sigma):
            if name in (options.only or [name]):
                work()  # compiles
        with tempfile.TemporaryDirectory() as folder:
            for name, work in itertools.chain(
                calls(stack, options.model, sigma),
                commands(stack, options.model, sigma, Path(folder)),
            ):
                if options.only and name not in options.only:
                    continue
                if name.endswith(")"):
                    seconds, peak = best_seconds(work, 10 if size == "thumbnail" else 1), ""
                else:
                    seconds, peak = (cost := work()).seconds, f", {cost.peak_bytes / 1e6:.0f} MB"
                print(f"{size:10}{kind:7}{dtype:8}{name:20}{seconds:9.4f} s ", end="")
                print(f"{seconds / ideal:7.2f} times the kernel's{peak}", flush=True)


if __name__ == "__main__":
    main()
