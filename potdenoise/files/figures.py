"""Saving the pictures that the commands draw."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from potdenoise.atomic import replacing

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")


def check_picture_path(
    path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()
) -> None:
    """Refuse, before any work, a path that `save_picture` could not or should not write."""
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"{path}: a picture's name must end in one of {', '.join(SUFFIXES)}.")
    if path.is_dir():
        raise ValueError(f"{path}: is a folder. Name a file for the picture.")
    if path.exists() and any(Path(other).exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"{path}: is one of the inputs. Give the picture another name.")


def save_picture(picture: Any, path: str | os.PathLike[str], source: Path | None = None) -> None:
    """Write a uint8 grey or RGB array, or a matplotlib Figure, whole or not at all."""
    from PIL import Image

    path = Path(path)
    kind = Image.registered_extensions()[path.suffix.lower()]
    options = {"quality": 95} if kind in ("JPEG", "WEBP") else {}
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, source) as temporary:
        if hasattr(picture, "savefig"):
            picture.savefig(temporary, format=kind.lower(), pil_kwargs=options)
        else:
            Image.fromarray(picture).save(temporary, kind, **options)
