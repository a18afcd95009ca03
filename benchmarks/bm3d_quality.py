"""The bm3d package's PSNR where no published table gives it: extreme sigmas, and PolyU.

It takes a quarter of an hour of one core. `potdenoise eval` gives our figures on the same noise.
"""

import argparse
from functools import cache, partial
from pathlib import Path

from folders import read_folder
from peers import bm3d_package

from potdenoise.arrays import Array
from potdenoise.cores import available_cores
from potdenoise.evaluation.protocol import evaluate

SUBSETS = {"Set12": 1, "BSD68": 6}  # every so many images
CROP = 96
FIRST_SIGMA, SIGMA_RATIO = 12, 1.25


def score(clean: dict[str, Array], sigma: float, noisy: dict[str, Array] | None = None) -> float:
    method = partial(bm3d_package, threads=available_cores())
    return evaluate(clean, sigma, method, noisy=noisy).mean[-1].psnr


def polyu(folder: Path) -> None:
    """Climb to the best single sigma on central crops, then run the whole images once."""
    clean, noisy = read_folder(folder / "clean"), read_folder(folder / "noisy")

    def sigma_at(rung: int) -> float:
        return round(FIRST_SIGMA * SIGMA_RATIO**rung, 1)

    @cache
    def on_crops(rung: int) -> float:
        psnr = score(centres(clean), sigma_at(rung), centres(noisy))
        print(f"PolyU, central {CROP} x {CROP}, sigma {sigma_at(rung)}: {psnr:.2f} dB", flush=True)
        return psnr

    rung = 0
    while (best := max((rung, rung + 1, rung - 1), key=on_crops)) != rung:
        rung = best
    psnr = score(clean, sigma_at(rung), noisy)
    print(f"PolyU, {len(clean)} pairs, sigma {sigma_at(rung)}: {psnr:.2f} dB", flush=True)


def centres(images: dict[str, Array]) -> dict[str, Array]:
    """Of every second image, since neighbours in the folder are crops of one photo."""
    return {
        name: image[*(slice((side - CROP) // 2, (side + CROP) // 2) for side in image.shape[:2])]
        for name, image in list(images.items())[::2]
    }


def main() -> None:
    sets = [*SUBSETS, "PolyU"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("--sets", nargs="+", choices=sets, default=sets)
    options = parser.parse_args()
    for name in options.sets:
        if name == "PolyU":
            polyu(options.data / "real-noise" / "polyu")
            continue
        clean = read_folder(options.data / "benchmarks" / name, SUBSETS[name])
        for sigma in (5, 75):
            psnr = score(clean, sigma)
            print(f"{name}, {len(clean)} images, sigma {sigma}: {psnr:.2f} dB", flush=True)


if __name__ == "__main__":
    main()
