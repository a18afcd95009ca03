"""The public test images, by name."""

from pathlib import Path

from potdenoise.arrays import Array
from potdenoise.files.finding import find_images
from potdenoise.files.reading import read_pictures


def read_folder(folder: Path, every: int = 1) -> dict[str, Array]:
    """Every `every`th image of `folder`, starting with the first."""
    paths = find_images([folder], recursive=False)[::every]
    return {path.name: read_pictures(path)[0] for path in paths}
