"""Peak memory and rate on a large 16-bit Zarr image, beside the rate on an array in memory.

It needs about 4 bytes of temporary disk space for each pixel.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import zarr
from commands import denoise_command, noisy_scene
from timing import best_seconds

import potdenoise
from potdenoise.files.pyramids import boxes

CHUNK, BLOCK = 1024, 4096


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="standard")
    parser.add_argument("--megapixels", type=float, default=2000)
    options = parser.parse_args()
    side = round((options.megapixels * 1e6) ** 0.5)
    scene = noisy_scene(min(side, BLOCK), min(side, BLOCK), "grey").astype(np.uint16) * 16
    scene += np.random.default_rng(0).integers(16, size=scene.shape, dtype=np.uint16)
    seconds = best_seconds(lambda: potdenoise.denoise(scene, model=options.model), 2)
    in_memory = scene.size / 1e6 / seconds
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "noisy.zarr")
        array = zarr.create_array(source, shape=(side, side), chunks=(CHUNK, CHUNK), dtype="uint16")
        for rows, columns in boxes(array.shape, scene.shape):
            array[rows, columns] = scene[: rows.stop - rows.start, : columns.stop - columns.start]
        cost = denoise_command(source, Path(folder, "clean.zarr"), options.model)
    rate = side**2 / 1e6 / cost.seconds
    print(f"{side} x {side}: {cost.seconds:.0f} s, peak {cost.peak_bytes / 1e6:.0f} MB")
    print(f"{rate:.1f} megapixels/s, {rate / in_memory:.0%} of the {in_memory:.1f} in memory")


if __name__ == "__main__":
    main()
