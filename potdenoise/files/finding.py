"""The images in files and folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from potdenoise.files.formats import BY_SUFFIX, is_zarr, suffix_of


def find_images(paths: Iterable[str | os.PathLike[str]], recursive: bool = False) -> list[Path]:
    """Files as they are named, and each folder's images in order of name."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise ValueError(f"{path}: no such file or folder.")
        found += filter(is_image, entries(path, recursive)) if is_folder(path) else [path]
    return found


def is_folder(path: Path) -> bool:
    """A Zarr store is one image, although it is a directory."""
    return path.is_dir() and not is_zarr(path)


def is_image(path: Path) -> bool:
    return suffix_of(path) in BY_SUFFIX


def entries(folder: Path, recursive: bool) -> Iterator[Path]:
    """A folder's files and Zarr stores. Hidden ones, such as macOS's `._` twins, are left out."""
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        if not is_folder(entry):
            yield entry
        elif recursive and not entry.is_symlink():
            # A folder that cannot be listed stands for its images, to be reported as a failure.
            yield from entries(entry, recursive) if os.access(entry, os.R_OK | os.X_OK) else [entry]
