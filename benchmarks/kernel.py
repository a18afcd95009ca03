"""The cascade kernel's arithmetic rate beside BLAS's, and how it scales to two threads.

python benchmarks/kernel.py
"""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits
from timing import best_seconds

import potdenoise

SIDE = 2048


def main() -> None:
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((SIDE, SIDE), np.float32)
    with threadpool_limits(1):
        blas = 2 * SIDE**3 / best_seconds(lambda: matrix @ matrix) / 1e9
    print(f"BLAS ({threadpool_info()[0].get('architecture')}), one thread: {blas:.0f} GFLOP/s")
    for name in ("fast", "standard", "best"):
        for kind, shape in (("grey", (SIDE, SIDE)), ("colour", (SIDE, SIDE, 3))):
            image = rng.normal(128, 20, shape).astype(np.uint8)
            flops = sum(s.flops_per_pixel for s in potdenoise.load_model(name).cascades[kind])
            one, two = (
                best_seconds(partial(potdenoise.denoise, image, 20, name, threads=threads), 4)
                for threads in (1, 2)
            )
            rate = flops * SIDE**2 / one / 1e9
            print(
                f"{name} {kind}: {flops / 1e3:.1f} kFLOP a pixel, {rate:.0f} GFLOP/s from array to "
                f"array ({rate / blas:.2f} of BLAS), two threads {one / two:.2f} times one"
            )


if __name__ == "__main__":
    main()
