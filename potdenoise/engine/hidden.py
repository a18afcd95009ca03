"""Stand-ins for transparent, NaN and infinite pixels, so that they do not bleed into the rest."""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.threads import no_fork

FILL_DEPTH = 8
# A stand-in is the mirror image in the nearest visible pixel, so it comes from twice as far.
FILL_REACH = 2 * FILL_DEPTH


def fill_hidden(planes: Array, hidden: Array) -> None:
    """Mirror the visible part of centred `planes` a little way into the hidden part, in place."""
    with no_fork:
        from scipy import ndimage  # slow to import, and few images need it

    planes[:, hidden] = 0
    if hidden.all():
        return
    nearest = ndimage.distance_transform_edt(hidden, return_distances=False, return_indices=True)
    places = np.array(np.nonzero(hidden))
    nearest = nearest[:, hidden]
    close = np.hypot(*(nearest - places)) <= FILL_DEPTH
    places, nearest = places[:, close], nearest[:, close]
    mirrored = np.clip(2 * nearest - places, 0, np.array(hidden.shape)[:, None] - 1)
    sources = np.where(hidden[tuple(mirrored)], nearest, mirrored)
    planes[:, *places] = planes[:, *sources]
