"""What is copied as it is: an image that has nothing to remove, and a photo's sidecars."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from potdenoise.atomic import replacing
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


def copy_sidecars(source: Path, output: Path, old: Format, new: Format, force: bool) -> list[str]:
    """Returns what was not carried over."""
    adapt = RAW.codec.sidecar_for(new == RAW) if old == RAW else bytes
    lost = []
    for sidecar, target in _sidecars(source, output):
        try:
            if (content := adapt(sidecar.read_bytes())) is None:
                lost.append(sidecar.name)
                continue
            # Photos of one name, such as IMG.heic and IMG.jpg, share a sidecar.
            if target.is_file() and target.read_bytes() == content:
                continue
            if os.path.lexists(target) and not force:
                lost.append(f"{sidecar.name}, as {target} exists (--force replaces it)")
                continue
            with replacing(target, sidecar) as temporary:
                temporary.write_bytes(content)
        except OSError as error:  # the photo is written, and must not be reported as failed
            lost.append(f"{sidecar.name} ({error.strerror})")
    return lost


def _sidecars(source: Path, output: Path) -> Iterator[tuple[Path, Path]]:
    """Adobe's programs name one IMG.xmp, and darktable and digiKam IMG.jpg.xmp."""
    for old, new in {source.stem: output.stem, source.name: output.name}.items():
        for ending in (".xmp", ".XMP"):
            if os.path.isfile(sidecar := source.parent / (old + ending)):  # noqa: PTH113 (never raises)
                yield sidecar, output.with_name(new + ending)
                break
