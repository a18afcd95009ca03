"""Keeping the flux of faint sources in a field that is nearly all background.

A filter fitted to photos takes a star barely above the noise for noise. In such a field the faint
sources are the subject, so the filter's change is stripped of its coarse part.
"""

import numpy as np

from potdenoise.arrays import Array
from potdenoise.noise.blocks import cut_blocks
from potdenoise.noise.model import NoiseModel
from potdenoise.noise.values import read_values
from potdenoise.threads import no_fork

# In pixels, of the blur that picks out the coarse part. 1% of white noise's variance is in it.
FLUX_WIDTH = 3
FLUX_REACH = 3 * FLUX_WIDTH
# In a sky, four fifths of the blocks' means lie within this many deviations of the noise.
SKY_SPREAD = 0.5
FEWEST_BLOCKS = 64


def is_sky(patches: Array, noise: NoiseModel) -> bool:
    """Whether grey `patches` show a detector's noise on a background with hardly any contrast."""
    if len(noise.spectrum) > 1 or np.ptp(noise.spectrum) == 0:
        return False
    values = read_values(patches)
    (means,) = cut_blocks(patches, values).mean(axis=(2, 3))
    if len(means) < FEWEST_BLOCKS:
        return False
    spread = float(np.ptp(np.quantile(means, [0.1, 0.9]))) * values.span
    return spread < SKY_SPREAD * noise.sigma


def conserving_flux(change: Array) -> Array:
    """`change` (channels, height, width), less what it adds to or takes from each neighbourhood."""
    with no_fork:
        from scipy import ndimage  # slow to import, and few images need it

    return change - ndimage.gaussian_filter(change, FLUX_WIDTH, radius=FLUX_REACH, axes=(1, 2))
