"""Areas of exactly one value, such as borders and blown highlights, which hold no noise."""

from dataclasses import dataclass

import numpy as np

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel
from potdenoise.noise.model import NoiseModel

THINNEST_BORDER = 3
GROWTH = 16  # a slanted edge has corners that no square reaches, so areas grow through equal pixels
# In steps between stored values: the deviation of fine noise that never leaves a small square even.
ROUGH = 1.5
SMALL, LARGE, HUGE, LARGEST = 5, 17, 33, 129
EXPECTED_PHOTONS = 400  # in a square that is taken for a border if it has none


@dataclass(frozen=True)
class Constancy:
    side: int = HUGE  # of the smallest square of one value that noise would not leave by chance
    hide: bool = False  # whether such an area is no part of the scene

    @classmethod
    def of(cls, noise: NoiseModel, step: float, photons: float) -> "Constancy":
        """Compression and counts of no photons leave even squares in a noisy scene."""
        fine = noise.fine_power * noise.curve.min()
        if fine >= (ROUGH * step) ** 2:
            return cls(SMALL, True)
        least = LARGE if noise.sigma > step else HUGE
        return cls(int(np.clip(np.sqrt(EXPECTED_PHOTONS / photons), least, LARGEST)))

    @property
    def reach(self) -> int:
        return self.side + GROWTH

    def areas(self, pixels: Array) -> Array | None:
        """(height, width) true within them, or None if native `pixels` have none."""
        if not _has_runs(pixels, self.side):
            return None
        # At an edge a thinner strip will do, but for photons so few that they miss one by chance.
        pad = min(self.side, HUGE) - THINNEST_BORDER
        padded = np.pad(pixels, [(pad, pad), (pad, pad), (0, 0)], "edge")
        inside = _within_squares(padded, self.side)[pad:-pad, pad:-pad] > 0
        return inside if inside.any() else None


@kernel
def _equal(pixels: Array, y: int, x: int, other_y: int, other_x: int) -> bool:
    for sample in range(pixels.shape[2]):
        if pixels[y, x, sample] != pixels[other_y, other_x, sample]:
            return False
    return True


@kernel
def _has_runs(pixels: Array, side: int) -> bool:
    """Whether there may be a square: a quick look at the edges and at one row of every `side`."""
    height, width, _ = pixels.shape
    for y in range(0, height + side - 1, side):
        row, run = min(y, height - 1), 1
        for x in range(1, width):
            run = run + 1 if _equal(pixels, row, x, row, x - 1) else 1
            if run >= (THINNEST_BORDER if run == x + 1 or x == width - 1 else side):
                return True
    return False


@kernel
def _within_squares(pixels: Array, side: int) -> Array:
    height, width, _ = pixels.shape
    # The side of the even square that ends at each pixel; then of the one that is still to cover.
    sides = np.ones((height + 1, width + 1), np.uint8)
    found = False
    for y in range(1, height):
        for x in range(1, width):
            if (
                _equal(pixels, y, x, y, x - 1)
                and _equal(pixels, y, x, y - 1, x)
                and _equal(pixels, y, x, y - 1, x - 1)
            ):
                sides[y, x] = (
                    min(sides[y, x - 1], sides[y - 1, x], sides[y - 1, x - 1], side - 1) + 1
                )
                found |= sides[y, x] == side
    steps = np.zeros((height + 1, width + 1), np.uint8)  # that an area may still grow, and one
    if not found:
        return steps[:height, :width]
    for y in range(height - 1, -1, -1):
        for x in range(width - 1, -1, -1):
            if sides[y, x] < side:
                sides[y, x] = max(sides[y, x + 1], sides[y + 1, x], sides[y + 1, x + 1], 1) - 1
            steps[y, x] = (GROWTH + 1) * (sides[y, x] > 0)
    for sweep in range(4):
        down, across = 1 - 2 * (sweep // 2), 1 - 2 * (sweep % 2)
        for row in range(1, height):
            y = row if down > 0 else height - 1 - row
            for column in range(1, width):
                x = column if across > 0 else width - 1 - column
                if steps[y - down, x] > steps[y, x] + 1 and _equal(pixels, y, x, y - down, x):
                    steps[y, x] = steps[y - down, x] - 1
                if steps[y, x - across] > steps[y, x] + 1 and _equal(pixels, y, x, y, x - across):
                    steps[y, x] = steps[y, x - across] - 1
    return steps[:height, :width]
