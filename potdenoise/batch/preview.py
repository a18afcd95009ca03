"""One part of a picture at several strengths, with the noise of the whole picture."""

from dataclasses import dataclass, replace
from pathlib import Path

from potdenoise.arrays import Array, Region
from potdenoise.batch.options import Options
from potdenoise.batch.streams import as_file
from potdenoise.engine.result import Result
from potdenoise.engine.settings import Run
from potdenoise.files.reading import open_image
from potdenoise.files.viewing import viewed

SHARES = (0.7, 1, 1.5)  # of the strength that was asked for


@dataclass(frozen=True)
class Preview:
    before: Array  # (height, width, 1 or 3), upright
    after: dict[float, Array]  # by strength
    sigma: float


def preview_of(source: Path, region: Region, options: Options, threads: int | None) -> Preview:
    """Of the file's first picture. `region` counts its pixels as they are stored."""
    with as_file(source) as path:
        format, image = open_image(path, options.axes)
        number = image.pages.index(page := image.main_pages[0])
        region, pixels = page.checked(region), page.open()
        pages = list(image.pages)
        pages[number] = replace(page, open=lambda: pixels)  # decoded once for all the strengths
        image, after = replace(image, pages=pages), {}
        for share in SHARES:
            strength = share * options.settings.strength
            settings = replace(options.settings, strength=strength, keep_sample=False)
            run = Run.begin(settings, threads)
            after[strength] = viewed(format, Result(image, run).image, region)
        return Preview(viewed(format, image, region), after, next(iter(run.findings.noise), 0.0))
