"""The README's picture: real cameras' noise, before and after `denoise` with no options.

python scripts/draw_before_and_after.py DATA/photos/cc0/gb82_night.png docs/images/before-after.jpg
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from skimage.data import hubble_deep_field

from potdenoise import denoise
from potdenoise.files.figures import save_picture
from potdenoise.files.reading import read_pictures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    # Each image's crop, and the power that lifts its shadows.
    subjects = {
        "A street at night, brightened": (
            read_pictures(options.photo)[0],
            np.s_[140:330, 0:190],
            0.38,
        ),
        "Hubble's deep field, brightened": (hubble_deep_field(), np.s_[85:225, 215:355], 0.55),
    }
    figure = Figure(figsize=(12, 3.4), dpi=110, layout="constrained")
    panels = iter(figure.subplots(1, 2 * len(subjects)))
    for name, (noisy, crop, power) in subjects.items():
        for title, image in ((name, noisy), ("Denoised", denoise(noisy))):
            axes = next(panels)
            axes.imshow((image[crop] / 255) ** power, interpolation="nearest")
            axes.set_title(title)
            axes.set_axis_off()
    save_picture(figure, options.picture)


if __name__ == "__main__":
    main()
