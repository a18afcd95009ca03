"""How far each pixel follows the result of its groups, and how far that of its frame alone.

Where a group's frames show different things, a frame does better alone. A small network gives the
share from local measures. `scripts/fit_fusion.py` fits it on simulated sequences.
"""

from functools import cache
from itertools import pairwise, starmap

import cv2
import numpy as np

from potdenoise.archive import SHIPPED, read_archive
from potdenoise.arrays import Array
from potdenoise.engine.conversion import mixed

WEIGHTS_FILE = SHIPPED / "fusion.npz"
NEAR, WIDE, WIDEST = 3, 15, 81  # sides of the windows, at half the size
UNREACHED = 4  # the unlikeness of a pixel that no group holds


def unlikeness(frames: Array, variance: Array) -> tuple[list[Array], Array]:
    """Squared steps in a denoised group: each frame's to its nearer neighbour, and their mean."""
    steps = [cv2.blur(np.square(b - a) / variance, (7, 7)) for a, b in pairwise(frames)]
    nearest = [steps[0], *starmap(np.minimum, pairwise(steps)), steps[-1]]
    return nearest, sum(steps[1:], steps[0]) / np.float32(len(steps))


def measures(noisy: Array, alone: Array, together: Array, unlike: Array, variance: Array) -> Array:
    """(13, height / 2, width / 2) for one plane."""
    size, difference = [-(-side // 2) for side in noisy.shape[::-1]], alone - together
    details = (np.square(cv2.Laplacian(each, -1)) / 20 for each in (alone, together))
    # The first says how far the pixels bear out what the frame alone kept and the group did not.
    powers = [(noisy - alone) * difference, np.square(difference), *details]
    halves = [
        cv2.resize(each, size, interpolation=cv2.INTER_AREA)
        for each in (*(power / variance for power in powers), *unlike)
    ]
    found = []
    for side in NEAR, WIDE:
        borne, *others = (cv2.blur(each, (side, side)) for each in halves)
        others = [each.clip(0, 100) + 0.003 for each in others]
        found += [(borne / others[0]).clip(-4, 4), *map(np.log, others)]
    return np.array([*found, cv2.blur(found[4], (WIDEST, WIDEST))])


def fused(noisy: Array, alone: Array, totals: Array, level: Array, deviations: Array) -> Array:
    """Planes. `totals` are weighted sums: of the groups' planes, both unlikenesses, and 1."""
    # Alignment leaves out what the middle of a group does not show.
    reached, weights = totals[-1] > 0, _weights()
    means = totals[:-1] / np.where(reached, totals[-1], 1)
    unlike = np.where(reached, means[-2:], UNREACHED)
    for plane, estimate in enumerate(alone):
        together = np.where(reached, means[plane], estimate)
        variance = level * np.float32(deviations[plane] ** 2)
        found = measures(noisy[plane], estimate, together, unlike, variance)
        kind = weights["kinds"][(len(alone) > 1) + (plane > 0)]  # grey, brightness or colour
        hidden = (mixed(weights["first"], found) + kind[:, None, None]).clip(min=0)
        share = (1 + np.tanh(mixed(weights["second"], hidden)[0])) / 2
        estimate += cv2.resize(share, estimate.shape[::-1]) * (together - estimate)
    return alone


@cache
def _weights() -> dict[str, Array]:
    return read_archive(WEIGHTS_FILE).arrays
