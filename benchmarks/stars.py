"""Aperture photometry of a star field before and after denoising."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.feature import peak_local_max

from potdenoise.arrays import Array
from potdenoise.files.reading import read_pictures

# In pixels, for stars about 8 wide at half their height.
STAR_WIDTH, APERTURE, SKY = 3, 12, (16, 24)
DETECTED, SURVIVED = 5, 3  # in deviations of the noisy frame's smoothed sky


def report_stars(run: Callable[[Array], Array], path: Path) -> None:
    (frame,) = read_pictures(path)
    before, after = frame.astype(float), run(frame).astype(float)
    smoothed = [
        ndimage.gaussian_filter(image, STAR_WIDTH) - ndimage.gaussian_filter(image, SKY[0])
        for image in (before, after)
    ]
    deviation = np.median(np.abs(smoothed[0])) / 0.6745
    stars = peak_local_max(
        smoothed[0], 2 * STAR_WIDTH, threshold_abs=DETECTED * deviation, exclude_border=SKY[1]
    )
    strength, left = (image[*stars.T] / deviation for image in smoothed)
    old, new = (np.array([_flux(image, star) for star in stars]) for image in (before, after))
    for low, high in ((DETECTED, np.inf), (10, np.inf), (DETECTED, 10)):
        chosen = (low <= strength) & (strength < high)
        print(
            f"{path.stem}, {chosen.sum()} stars of {low} to {high} deviations: "
            f"{(left[chosen] > SURVIVED).sum()} survive, "
            f"and their flux changes by {new[chosen].sum() / old[chosen].sum() - 1:+.1%}"
        )


def _flux(image: Array, star: Array) -> float:
    offsets = np.mgrid[-SKY[1] : SKY[1] + 1, -SKY[1] : SKY[1] + 1]
    radius, window = np.hypot(*offsets), image[*(star[:, None, None] + offsets)]
    sky = window[(SKY[0] < radius) & (radius <= SKY[1])].mean()
    return float((window[radius <= APERTURE] - sky).sum())
