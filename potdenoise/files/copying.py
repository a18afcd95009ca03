"""An image that has nothing to remove is copied as it is."""

import os
import shutil
from pathlib import Path

from potdenoise.files.formats import RAW, Format
from potdenoise.files.gzipped import has_gzip_name, is_gzipped
from potdenoise.image.image import Image


def stored_alike(
    path: Path, format: Format, image: Image, output: Path, quality: int | None
) -> bool:
    """Whether the input's own bytes would do as an output in its format, if no pixel changed."""
    recoded = quality and (image.lossy or format.turns_lossy)
    repacked = is_gzipped(path) != has_gzip_name(output)
    # Any raw file is to become a DNG of 16 bits.
    return not (recoded or repacked or image.retyped or format == RAW)


def copy_over(source: Path, written: Path) -> None:
    """The content only: a store's folders must stay ours to write and delete."""
    if not source.is_dir():
        shutil.copyfile(source, written)
        return
    for folder, _, names in os.walk(source, followlinks=True):
        (inside := written / Path(folder).relative_to(source)).mkdir()
        for name in names:
            shutil.copyfile(Path(folder, name), inside / name)
