"""Saving the pictures that the commands draw."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from potdenoise.atomic import replacing
from potdenoise.files.recognising import recognise
from potdenoise.image.image import Refusal

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")
SOFTWARE = "potdenoise figure"  # by which a later run knows that it may replace one


def check_picture_path(
    path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = (), force: bool = False
) -> None:
    """Refuse, before any work, a path that `save_picture` could not or should not write."""
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"{path}: a picture's name must end in one of {', '.join(SUFFIXES)}.")
    if path.is_dir():
        raise ValueError(f"{path}: is a folder. Name a file for the picture.")
    if path.exists() and any(Path(other).exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"{path}: is one of the inputs. Give the picture another name.")
    # In `--compare *.jpg`, the shell hands the option a photo.
    if not force and path.is_file() and _is_foreign_image(path):
        raise ValueError(f"{path}: exists, and potdenoise did not draw it. Give a new name.")


def _is_foreign_image(path: Path) -> bool:
    from PIL import ExifTags, Image

    with suppress(Exception), Image.open(path) as picture:  # which knows only some images
        return picture.getexif().get(ExifTags.Base.Software) != SOFTWARE
    try:
        return bool(recognise(path))
    except Refusal:
        return False


def save_picture(picture: Any, path: str | os.PathLike[str], source: Path | None = None) -> None:
    """Write a uint8 grey or RGB array, or a matplotlib Figure, whole or not at all."""
    from PIL import ExifTags, Image

    path, exif = Path(path), Image.Exif()
    exif[ExifTags.Base.Software] = SOFTWARE
    kind = Image.registered_extensions()[path.suffix.lower()]
    options = {"exif": exif, **({"quality": 95} if kind in ("JPEG", "WEBP") else {})}
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, source) as temporary:
        if hasattr(picture, "savefig"):
            picture.savefig(temporary, format=kind.lower(), pil_kwargs=options)
        else:
            Image.fromarray(picture).save(temporary, kind, **options)
