"""The whole command against the filter alone: many small PNGs, and one large JPEG."""

import argparse
import tempfile
from pathlib import Path

import imagecodecs
from commands import denoise_command, noisy_scene, photo_file
from timing import best_seconds

import potdenoise


def compare(name: str, source: Path, output: Path, files: list[Path], model: str) -> None:
    images = [imagecodecs.imread(path) for path in files]
    potdenoise.denoise(images[0][:256, :256], model=model)  # compiles, for both sides
    alone = best_seconds(lambda: [potdenoise.denoise(image, model=model) for image in images], 1)
    whole = denoise_command(source, output, model).seconds
    print(f"{name}: {whole:.2f} s, {whole / alone:.2f} times the {alone:.2f} s in memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="standard")
    parser.add_argument("--files", type=int, default=500)
    parser.add_argument("--side", type=int, default=256, help="of the small files")
    parser.add_argument("--megapixels", type=float, default=24)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, side = Path(name), options.side
        (folder / "small").mkdir()
        scene = noisy_scene(side + options.files, side)
        files = [folder / "small" / f"{number}.png" for number in range(options.files)]
        for top, path in enumerate(files):
            imagecodecs.imwrite(path, scene[top : top + side], level=1)
        title = f"{len(files)} PNGs of {side} x {side}"
        compare(title, folder / "small", folder / "clean", files, options.model)
        photo = photo_file(folder, options.megapixels)
        title = f"A JPEG of {options.megapixels:g} megapixels"
        compare(title, photo, folder / "clean.jpg", [photo], options.model)


if __name__ == "__main__":
    main()
