"""Peak memory on a large 8-bit RGB JPEG, and its time per pixel beside a photo a tenth the size."""

import argparse
import tempfile
from pathlib import Path

from commands import denoise_command, photo_file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="standard")
    parser.add_argument("--megapixels", type=float, default=100)
    options = parser.parse_args()
    size = options.megapixels
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _, start_up, small, large = (
            denoise_command(photo_file(folder, megapixels), folder / "clean.jpg", options.model)
            for megapixels in (0.01, 0.01, size / 10, size)  # the first run may compile
        )
    print(f"Peak: {large.peak_bytes / 1e6:.0f} MB")
    before = (small.seconds - start_up.seconds) / (size / 10)
    after = (large.seconds - start_up.seconds) / size
    print(
        f"Seconds a megapixel, start-up aside: {before:.3f} at {size / 10:g} megapixels, "
        f"{after:.3f} at {size:g} ({after / before - 1:+.0%})"
    )


if __name__ == "__main__":
    main()
