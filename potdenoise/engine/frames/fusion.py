"""How far each pixel follows the result of its groups, and how far that of its frame alone.

Where neighbours show something else, a frame does better alone. The share is a logistic function of
a few local measures, fitted on simulated sequences by `scripts/fit_fusion.py`.
"""

import cv2
import numpy as np

from potdenoise.arrays import Array

NEAR, WIDE, WIDEST = 7, 33, 161  # sides of the windows
UNREACHED = 4  # the unlikeness of a pixel that no group holds
# On `measures`, and then a constant for grey, for brightness and for a colour difference.
WEIGHTS = (-1.01, -0.26, -0.24, -0.14, 0.71, 0.1, -0.04)
CONSTANTS = (0.2, 0.55, 1.73)
UNRELATED = 1.2  # the first measure, from which neighbours have no say at all


def unlikeness(frames: Array, variance: Array) -> Array:
    """For each of a group's denoised frames, its squared distance from the nearer neighbour."""
    steps = [cv2.blur(np.square(step) / variance, (NEAR, NEAR)) for step in np.diff(frames, axis=0)]
    return np.minimum([steps[0], *steps], [*steps, steps[-1]])


def measures(noisy: Array, alone: Array, together: Array, unlike: Array, variance: Array) -> Array:
    """(7, height, width) for one plane."""
    difference = alone - together
    apart = cv2.blur(np.square(difference) / variance, (NEAR, NEAR))
    # How much of what the frame alone kept, and the group did not, the pixels bear out.
    borne = cv2.blur((noisy - alone) * difference / variance, (NEAR, NEAR))
    near = [apart, unlike, borne]
    found = [cv2.blur(np.log(unlike.clip(min=0) + 0.01), (WIDEST, WIDEST))]
    for apart, unlike, borne in near, [cv2.blur(each, (WIDE, WIDE)) for each in near]:
        apart = apart.clip(min=0) + 0.01
        found += [np.log(apart), np.log(unlike.clip(min=0) + 0.01), (borne / apart).clip(-2, 3)]
    return np.array(found)


def fused(noisy: Array, alone: Array, totals: Array, level: Array, deviations: Array) -> Array:
    """Planes. `totals` are weighted sums: of the groups' planes, of their unlikeness, and of 1."""
    # Alignment leaves out what the middle of a group does not show.
    reached = totals[-1] > 0
    *planes, unlike = totals[:-1] / np.where(reached, totals[-1], 1)
    unlike[~reached] = UNREACHED
    constants = CONSTANTS[:1] if len(planes) == 1 else [CONSTANTS[1], CONSTANTS[2], CONSTANTS[2]]
    for plane, estimate in enumerate(alone):
        together, variance = (
            np.where(reached, planes[plane], estimate),
            level * deviations[plane] ** 2,
        )
        found = measures(noisy[plane], estimate, together, unlike, variance.astype(np.float32))
        logit = sum(map(np.multiply, found, WEIGHTS), constants[plane])
        share = (1 + np.tanh(logit / 2)) / 2 * (UNRELATED - found[0]).clip(0, 1)
        estimate += share * (together - estimate)
    return alone
