"""The README's picture: real noise and added noise, before and after `denoise` with no options.

python scripts/draw_before_and_after.py docs/images/before-after.jpg
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from skimage.data import coffee, hubble_deep_field

from potdenoise import denoise
from potdenoise.files.figures import save_picture
from potdenoise.files.reading import read_pictures

SAMPLE = Path(__file__).parent.parent / "sample_images" / "colour_noisy.png"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    output = parser.parse_args().picture
    # Each image's crop, and the power that lifts its shadows.
    subjects = {
        "A camera's own noise, brightened": (coffee(), np.s_[245:365, 130:250], 0.5),
        "Hubble's own noise, brightened": (hubble_deep_field(), np.s_[85:225, 215:355], 0.55),
        "A photo with added noise": (read_pictures(SAMPLE)[0], np.s_[20:160, 100:240], 1),
    }
    figure = Figure(figsize=(15, 2.8), dpi=110, layout="constrained")
    panels = iter(figure.subplots(1, 2 * len(subjects)))
    for name, (noisy, crop, power) in subjects.items():
        for title, image in ((name, noisy), ("Denoised", denoise(noisy))):
            axes = next(panels)
            axes.imshow((image[crop] / 255) ** power, interpolation="nearest")
            axes.set_title(title)
            axes.set_axis_off()
    save_picture(figure, output)


if __name__ == "__main__":
    main()
