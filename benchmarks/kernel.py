"""The cascade's rate in each precision beside BLAS's, and how it scales to two threads.

Numba's NUMBA_CPU_NAME and NUMBA_CPU_FEATURES make it run as on an older processor.
"""

import argparse
import os
from functools import partial

import numpy as np
from commands import noisy_scene
from threadpoolctl import threadpool_info, threadpool_limits
from timing import best_seconds

import potdenoise
from potdenoise.kernels.precision import SETTING, chosen, supported

SIDE, SIGMA = 2048, 20
MODELS = ["fast", "standard", "best"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    matrix = np.random.default_rng(0).standard_normal((SIDE, SIDE), np.float32)
    with threadpool_limits(1):
        blas = 2 * SIDE**3 / best_seconds(lambda: matrix @ matrix) / 1e9
    print(f"BLAS ({threadpool_info()[0].get('architecture')}), float32: {blas:.0f} GFLOP/s")
    usual = chosen()

    def rate(image: np.ndarray, model: str, precision: str, threads: int) -> float:
        """Megapixels a second, from array to array."""
        os.environ[SETTING] = precision
        denoise = partial(potdenoise.denoise, sigma=SIGMA, model=model, threads=threads)
        denoise(image[:64, :64])  # compiles
        return SIDE**2 / 1e6 / best_seconds(partial(denoise, image), options.repeats)

    for model in options.models:
        for kind in ("grey", "colour"):
            image = noisy_scene(SIDE, SIDE, kind)
            flops = sum(s.flops_per_pixel for s in potdenoise.load_model(model).cascades[kind])
            rates = {precision: rate(image, model, precision, 1) for precision in supported()}
            each = (f"{name} {r:.1f} ({r * flops / 1e3:.0f} GFLOP/s)" for name, r in rates.items())
            print(
                f"{model} {kind}, {flops / 1e3:.1f} kFLOP a pixel. "
                f"Megapixels/s: {', '.join(each)}. "
                f"Two threads {rate(image, model, usual, 2) / rates[usual]:.2f} times one.",
                flush=True,
            )


if __name__ == "__main__":
    main()
