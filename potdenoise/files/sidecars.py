"""The files that belong with an image, and follow it under its output's name."""

import filecmp
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from potdenoise.atomic import replacing
from potdenoise.files import maps
from potdenoise.files.converting import moves_pixels
from potdenoise.files.formats import RAW, Format, split_name
from potdenoise.image.image import Image


@dataclass(frozen=True)
class Kind:
    stems: tuple[str, str]  # what comes before the ending, beside the source and the output
    endings: tuple[str, str]
    adapt: Callable[[bytes], bytes | None] | None = None  # gives None for one that would mislead


def copy_sidecars(
    image: Image, source: Path, output: Path, old: Format, new: Format, force: bool
) -> list[str]:
    """Returns what was not carried over."""
    lost = []
    for kind in _kinds(image, source, output, old, new):
        for case in (str.lower, str.upper):
            ours, theirs = (s + case(e) for s, e in zip(kind.stems, kind.endings, strict=True))
            if os.path.isfile(sidecar := source.parent / ours):  # noqa: PTH113 (never raises)
                try:
                    lost += _copy(sidecar, output.with_name(theirs), kind, force)
                except OSError as error:  # the image is written, and must not be reported as failed
                    lost.append(f"{sidecar.name} ({error.strerror})")
                break
    return lost


def _kinds(image: Image, source: Path, output: Path, old: Format, new: Format) -> Iterator[Kind]:
    stems, names = (source.stem, output.stem), (source.name, output.name)
    # Adobe's programs name one IMG.xmp, and darktable and digiKam IMG.jpg.xmp.
    edits = RAW.codec.sidecar_for(new == RAW) if old == RAW else None
    for each in dict([stems, names]).items():
        yield Kind(each, (".xmp", ".xmp"), edits)
    for ending in old.companions:
        yield Kind((split_name(source)[0], split_name(output)[0]), (ending, ending))

    def placed(content: bytes) -> bytes | None:
        return None if moves_pixels(image, old, new) else content

    for endings in maps.world_endings(source, output, new).items():
        yield Kind(stems, endings, placed)
    yield Kind(stems, (".prj", ".prj"))
    stretch = image.pages[0].stretch or 1
    yield Kind(names, (maps.AUXILIARY,) * 2, lambda content: placed(maps.renewed(content, stretch)))


def _copy(sidecar: Path, target: Path, kind: Kind, force: bool) -> list[str]:
    """Only what must be adapted is held in memory, which a video need not be."""
    content = None
    if kind.adapt and (content := kind.adapt(sidecar.read_bytes())) is None:
        return [sidecar.name]
    # Photos of one name, such as IMG.heic and IMG.jpg, share a sidecar.
    if target.is_file() and (
        filecmp.cmp(sidecar, target, False) if content is None else target.read_bytes() == content
    ):
        return []
    if target.exists() and target.samefile(sidecar):  # the input still needs it as it is
        return [f"{sidecar.name}, as the input's own is not changed"]
    if os.path.lexists(target) and not force:
        return [f"{sidecar.name}, as {target} exists (--force replaces it)"]
    with replacing(target, sidecar) as temporary:
        if content is None:
            shutil.copyfile(sidecar, temporary)
        else:
            temporary.write_bytes(content)
    return []
