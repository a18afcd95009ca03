"""How far each pixel follows the result of its groups, and how far that of its frame alone.

Where a group's frames show different things, a frame does better alone. A small network gives the
share from local measures. `scripts/fit_fusion.py` fits it on simulated sequences.
"""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np

from potdenoise.archive import SHIPPED, read_archive
from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel

WEIGHTS_FILE = SHIPPED / "fusion.npz"
NEAR, WIDE, WIDEST = 3, 15, 81  # sides of the windows, at half the size
UNREACHED = 4  # the unlikeness of a pixel that no group holds


def unlikeness(frames: Array, variance: Array) -> tuple[Array, Array]:
    """Squared steps in a denoised group: each frame's to its nearer neighbour, and their mean."""
    nearest, total = np.empty_like(frames), np.zeros_like(variance)
    nearest[0] = np.inf
    for at, (one, following) in enumerate(pairwise(frames)):
        step = np.subtract(following, one, out=nearest[at + 1])
        cv2.blur(np.divide(np.square(step, out=step), variance, out=step), (7, 7), step)
        np.minimum(nearest[at], step, out=nearest[at])
        total += step
    return nearest, total / np.float32(len(frames) - 1)


def measures(noisy: Array, alone: Array, together: Array, unlike: Array, variance: Array) -> Array:
    """(13, height / 2, width / 2) for one plane."""
    halves = _half_powers(*map(np.ascontiguousarray, (noisy, alone, together, unlike, variance)))
    found = np.empty((2 * len(halves) + 1, *halves.shape[1:]), np.float32)
    for side, group in zip((NEAR, WIDE), np.split(found[:-1], 2), strict=True):
        for half, target in zip(halves, group, strict=True):
            cv2.blur(half, (side, side), target)
        borne, others = group[0], group[1:]
        np.add(others.clip(0, 100, others), 0.003, out=others)
        np.divide(borne, others[0], out=borne).clip(-4, 4, borne)
        np.log(others, out=others)
    cv2.blur(found[4], (WIDEST, WIDEST), found[-1])
    return found


def fused(noisy: Array, alone: Array, totals: Array, level: Array, deviations: Array) -> Array:
    """Planes. `totals`, which are used up, are weighted sums: of the groups' planes, both
    unlikenesses, and 1."""
    # Alignment leaves out what the middle of a group does not show.
    unreached, weights, means = totals[-1] == 0, _weights(), totals[:-1]
    means /= totals[-1] + unreached
    np.copyto(means[:-2], alone, where=unreached)
    np.copyto(means[-2:], UNREACHED, where=unreached)
    for plane, (estimate, together) in enumerate(zip(alone, means, strict=False)):
        variance = level * np.float32(deviations[plane] ** 2)
        found = measures(noisy[plane], estimate, together, means[-2:], variance)
        kind = weights["kinds"][(len(alone) > 1) + (plane > 0)]  # grey, brightness or colour
        share = (1 + np.tanh(_run_network(found, weights["first"], kind, weights["second"][0]))) / 2
        together -= estimate
        together *= cv2.resize(share, estimate.shape[::-1])
        estimate += together
    return alone


@kernel
def _half_powers(
    noisy: Array, alone: Array, together: Array, unlike: Array, variance: Array
) -> Array:
    """Means over 2 x 2 pixels of four powers, in variances of the noise, and of `unlike`."""
    height, width = noisy.shape
    halves = np.zeros((6, (height + 1) // 2, (width + 1) // 2), np.float32)
    lines = np.empty((6, width + 1), np.float32)
    for row in range(2 * halves.shape[1]):
        y = min(row, height - 1)
        for x in range(width):
            difference = alone[y, x] - together[y, x]
            # How far the pixels bear out what the frame alone kept and the group did not.
            lines[0, x] = (noisy[y, x] - alone[y, x]) * difference / variance[y, x]
            lines[1, x] = difference * difference / variance[y, x]
        _detail_power(alone, y, variance[y], lines[2])
        _detail_power(together, y, variance[y], lines[3])
        for number in range(6):
            line, target = lines[number], halves[number, row // 2]
            for x in range(width if number >= 4 else 0):
                line[x] = unlike[number - 4, y, x]
            line[width] = line[width - 1]
            for x in range(len(target)):
                target[x] += np.float32(0.25) * (line[2 * x] + line[2 * x + 1])
    return halves


@kernel
def _detail_power(plane: Array, y: int, variance: Array, line: Array) -> None:
    """The square of a row's Laplacian, over what it would be for the noise."""
    own, above, below = plane[y], plane[max(y - 1, 0)], plane[min(y + 1, len(plane) - 1)]
    left, right, inner = own[:-2], own[2:], line[1:]
    for x in range(len(left)):
        inner[x] = left[x] + right[x]
    line[0], line[len(own) - 1] = (
        own[0] + own[min(1, len(own) - 1)],
        own[-1] + own[max(len(own) - 2, 0)],
    )
    for x in range(len(own)):
        detail = line[x] + above[x] + below[x] - np.float32(4) * own[x]
        line[x] = detail * detail / (np.float32(20) * variance[x])


@kernel
def _run_network(found: Array, first: Array, bias: Array, second: Array) -> Array:
    """One rectified layer, a row of pixels at a time."""
    answer, hidden = np.zeros(found.shape[1:], np.float32), np.empty(found.shape[2], np.float32)
    for y in range(len(answer)):
        target = answer[y]
        for unit in range(len(first)):
            hidden[:] = bias[unit]
            for measure in range(len(found)):
                weight, source = first[unit, measure], found[measure, y]
                for x in range(len(hidden)):
                    hidden[x] += weight * source[x]
            for x in range(len(hidden)):
                target[x] += second[unit] * max(hidden[x], np.float32(0))
    return answer


@cache
def _weights() -> dict[str, Array]:
    return read_archive(WEIGHTS_FILE).arrays
