"""The time that estimating the noise takes, against denoising with sigma known."""

import argparse
from functools import partial

from commands import noisy_scene
from timing import best_seconds

from potdenoise import denoise, estimate_noise

SHAPES = [(321, 481), (1000, 1500), (4000, 6000)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="standard")
    model = parser.parse_args().model
    for kind in ("grey", "colour"):
        for height, width in SHAPES:
            image = noisy_scene(height, width, kind)
            estimating = best_seconds(partial(estimate_noise, image), 10)
            denoising = best_seconds(partial(denoise, image, 20, model), 2)
            print(
                f"{kind}, {height * width / 1e6:.2f} megapixels: {estimating * 1e3:.1f} ms, "
                f"{estimating / denoising:.1%} of {model}'s {denoising:.3f} s"
            )


if __name__ == "__main__":
    main()
