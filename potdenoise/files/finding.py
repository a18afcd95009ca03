"""The images in files and folders."""

import os
from collections.abc import Iterable
from pathlib import Path

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".pgm", ".ppm", ".npy"}


def find_images(paths: Iterable[str | os.PathLike[str]], recursive: bool = False) -> list[Path]:
    """Files as they are named, and each folder's images in order of name."""
    found = []
    for path in map(Path, paths):
        if path.is_dir():
            entries = sorted(path.rglob("*") if recursive else path.iterdir())
            found += [entry for entry in entries if entry.suffix.lower() in SUFFIXES]
        elif path.exists():
            found.append(path)
        else:
            raise ValueError(f"{path}: no such file or folder.")
    return found
