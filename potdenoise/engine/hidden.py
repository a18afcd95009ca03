"""Stand-ins for transparent, NaN and infinite pixels, so that they do not bleed into the rest."""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel

FILL_DEPTH = 8
# A stand-in is the mirror image in the nearest visible pixel, so it comes from twice as far.
FILL_REACH = 2 * FILL_DEPTH


@kernel
def fill_hidden(planes: Array, hidden: Array) -> None:
    """Mirror the visible part of centred `planes` a little way into the hidden part, in place."""
    height, width = hidden.shape
    # For each pixel, how far along its row the nearest visible one is.
    along = np.full((height, width), FILL_DEPTH + 1, np.int8)
    for y in range(height):
        for x in range(width):
            if not hidden[y, x]:
                along[y, x] = 0
            elif x:
                along[y, x] = -abs(along[y, x - 1]) - (abs(along[y, x - 1]) <= FILL_DEPTH)
        for x in range(width - 2, -1, -1):
            if 0 <= along[y, x + 1] < abs(along[y, x]) - 1:
                along[y, x] = along[y, x + 1] + 1
    for y in range(height):
        for x in range(width):
            if hidden[y, x]:
                row, column, least = y, x, FILL_DEPTH**2 + 1
                for other in range(max(0, y - FILL_DEPTH), min(height, y + FILL_DEPTH + 1)):
                    across = int(along[other, x])
                    distance = (other - y) * (other - y) + across * across
                    if distance < least:
                        row, column, least = other, x + across, distance
                mirror = (
                    min(max(2 * row - y, 0), height - 1),
                    min(max(2 * column - x, 0), width - 1),
                )
                if not hidden[mirror]:
                    row, column = mirror
                for plane in range(len(planes)):
                    planes[plane, y, x] = 0 if hidden[row, column] else planes[plane, row, column]
