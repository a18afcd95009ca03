"""Clean image files, matched by name with their noisy and denoised versions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from potdenoise.evaluation.case import Case
from potdenoise.files.finding import find_images
from potdenoise.files.reading import open_image
from potdenoise.image.image import Image, naming


@dataclass(frozen=True)
class Pairing:
    name: str
    paths: dict[str, Path]  # "clean", and perhaps "noisy" and "result"

    def case(self, axes: str | None = None) -> Case:
        images = {role: _in_memory(path, axes) for role, path in self.paths.items()}
        return Case.checked(self.name, **images)


def pair_files(clean: Sequence[Path], noisy: Path | None, result: Path | None) -> list[Pairing]:
    """Every clean file with its partners. A gap is an error, since it would shift the means."""
    references = list({path.absolute(): path for path in _images(clean)}.values())
    columns = {"clean": references}
    if noisy is not None:
        columns["noisy"] = _partners(references, noisy, endings=[""])
    if result is not None:
        columns["result"] = _partners(references, result, endings=["_denoised", ""])
    names = Counter(path.name for path in references)
    return [
        Pairing(
            path.name if names[path.name] == 1 else str(path),
            {role: column[row] for role, column in columns.items()},
        )
        for row, path in enumerate(references)
    ]


def _in_memory(path: Path, axes: str | None) -> Image:
    with naming(path):
        _, image = open_image(path, axes)
        return replace(image, pages=[page.holding(page.load()) for page in image.main_pages])


def _images(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        found = find_images([path], recursive=False)
        if not found:
            raise ValueError(f"{path}: no images in this folder. Subfolders are not searched.")
        yield from found


def _partners(references: list[Path], source: Path, endings: list[str]) -> list[Path]:
    candidates = list(_images([source]))
    if not source.is_dir():
        if len(references) > 1:
            raise ValueError(f"{source}: one file for {len(references)} images. Give a folder.")
        return candidates
    by_stem = defaultdict(list)
    for candidate in candidates:
        by_stem[candidate.stem].append(candidate)
    owners: dict[Path, Path] = {}
    for reference in references:
        stems = (reference.stem + ending for ending in endings)
        alike = next((by_stem[stem] for stem in stems if stem in by_stem), [])
        # The format may differ, as when a tool writes PNG for a JPEG.
        matches = [path for path in alike if path.suffix == reference.suffix] or alike
        if len(matches) != 1:
            raise ValueError(
                f"{reference}: {source} needs one image of this name, but has {len(matches)}. "
                "Rename the files to match."
            )
        if owners.setdefault(matches[0], reference) != reference:
            raise ValueError(
                f"{matches[0]}: matches both {owners[matches[0]]} and {reference}. Rename one."
            )
    return list(owners)
