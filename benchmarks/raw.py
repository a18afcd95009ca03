"""Time and peak memory on a large raw file, beside a JPEG of its size and LibRaw's decoding."""

import argparse
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import rawpy
import tifffile
from commands import command_cost, noisy_scene, photo_file

BAYER = [[0, 1], [1, 2]]
X_TRANS = [
    list(map(int, row)) for row in ("110112", "112110", "201021", "112110", "110112", "021201")
]


def raw_file(folder: Path, megapixels: float, pattern: list[list[int]]) -> Path:
    """A 3 : 2 DNG of 14-bit values, compressed with lossless JPEG as a camera's would be."""
    height = round((megapixels * 1e6 / 1.5) ** 0.5)
    scene = noisy_scene(height, round(1.5 * height))
    light, side = np.empty(scene.shape[:2], np.float32), len(pattern)
    for y, x in np.ndindex(side, side):
        light[y::side, x::side] = (scene[y::side, x::side, pattern[y][x]] / 255) ** 2.2 * 8000
    noise = np.random.default_rng(0).standard_normal(light.shape, np.float32)
    values = np.rint(2048 + light + noise * np.sqrt(60 * light + 10000)).astype(np.uint16)
    tags: list[Any] = [
        (33421, "H", 2, (side, side)),
        (33422, "B", side * side, np.ravel(pattern).tolist()),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Simulated camera"),
        (50714, "I", 1, 2048),
        (50717, "I", 1, 16383),
        (50721, "2i", 9, [part for one in np.eye(3, dtype=int).flat for part in (int(one), 1)]),
        (50728, "2I", 3, [1] * 6),
    ]
    coding = {"lossless": True, "bitspersample": 16}
    tifffile.imwrite(
        path := folder / "photo.dng",
        values,
        photometric="cfa",
        tile=(256, 256),
        compression="jpeg",
        compressionargs=coding,
        bitspersample=16,
        extratags=tags,
        metadata=None,
    )
    return path


def cost(*arguments: object) -> str:
    """Processor time too, which other work on the machine changes little."""
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds, peak = command_cost("denoise", *arguments, "-q")
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start
    return f"{seconds:.1f} s, {used:.1f} s of processor time, {peak / 1e6:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="standard")
    parser.add_argument("--megapixels", type=float, default=24)
    parser.add_argument("--x-trans", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), options.model
        for megapixels in (0.5, options.megapixels):  # the first runs may compile
            raw = raw_file(folder, megapixels, X_TRANS if options.x_trans else BAYER)
            jpeg = photo_file(folder, megapixels)
            preview = "--compare", folder / "part.png", "--region", "300,200,256,256"
            jobs = {
                "JPEG to JPEG": (jpeg, "-o", folder / "clean.jpg"),
                "Raw to DNG": (raw, "-o", folder / "clean.dng"),
                "Raw to DNG, not denoised": (raw, "-o", folder / "clean.dng", "--sigma", 0),
                "Raw to TIFF": (raw, "-o", folder / "clean.tif"),
                "Preview of the JPEG": (jpeg, *preview),
                "Preview of the raw": (raw, *preview),
            }
            costs = {job: cost(*arguments, "--model", model) for job, arguments in jobs.items()}
        start = time.process_time()
        rawpy.imread(str(raw)).unpack()
        costs["LibRaw's decoding"] = f"{time.process_time() - start:.1f} s of processor time"
    for job, line in costs.items():
        print(f"{job}: {line}")


if __name__ == "__main__":
    main()
