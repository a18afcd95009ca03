"""The files of a burst, from the shots to their one output."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from potdenoise.arrays import Array
from potdenoise.batch.options import Options, Outcome
from potdenoise.batch.plan import MARK, Request, Task, check_clashes, make_plan
from potdenoise.batch.streams import as_file, output_file
from potdenoise.batch.task import attempt, fitted_to, target_format, write_image
from potdenoise.engine.frames.burst import check_reference, merged, shots_like
from potdenoise.engine.settings import Findings, Run
from potdenoise.files.finding import find_images, is_folder
from potdenoise.files.formats import RAW, Format, split_name, suffix_of
from potdenoise.files.reading import open_image
from potdenoise.image.depth import in_floats
from potdenoise.image.image import Image, Page, naming

MERGED = "_merged"


@dataclass(frozen=True)
class Burst:
    task: Task  # from the file that holds the reference
    page: int  # the reference's, in that file
    others: list[Path]


def plan_burst(request: Request, reference: int) -> Burst:
    shots = [shot for name in request.inputs for shot in _shots_at(Path(name))]
    page = reference
    if len(shots) != 1:
        check_reference(reference, len(shots))
        shots, page = [shots.pop(reference), *shots], 0
    (task,) = make_plan(
        replace(request, inputs=[str(shots[0])], mark=MERGED, resumable=False)
    ).tasks
    for shot in shots:
        check_clashes([replace(task, source=shot)])
    return Burst(task, page, shots[1:])


def _shots_at(path: Path) -> list[Path]:
    """A folder's come in the order of their numbers, without earlier results or a raw's twin."""
    found = find_images([path])
    if not is_folder(path):
        return found
    stems = {shot: split_name(shot)[0] for shot in found}
    raws = {shot for shot in found if suffix_of(shot) in RAW.suffixes}
    twinned = {stems[shot] for shot in raws}
    shots = (shot for shot in found if shot in raws or stems[shot] not in twinned)
    return sorted((s for s in shots if not stems[s].endswith((MARK, MERGED))), key=_by_number)


def _by_number(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)


def run_burst(
    burst: Burst, options: Options, threads: int | None, progress: Callable[[float], None]
) -> Outcome:
    def opened(path: Path) -> tuple[Format, Image]:
        source, image = open_image(path, options.axes)
        return source, in_floats(image, options.dtype)

    def other_shots(reference: Page) -> Iterator[Array]:
        """A reader may hold its file's pixels, and a burst may be long."""
        for path in burst.others:
            with naming(path):
                yield from shots_like(reference, opened(path)[1].main_pages)

    def work() -> Findings:
        task = burst.task
        with as_file(task.source) as path, output_file(task.output, task.source) as temporary:
            source, image = opened(path)
            target = target_format(task, source)
            pages = image.main_pages
            check_reference(burst.page, count := len(pages) + len(burst.others))
            total = count * pages[0].area * len(pages[0].bands)
            run = Run.begin(options.settings, threads, lambda done: progress(done / total))
            page = pages.pop(burst.page)
            one = merged(image, page, chain(shots_like(page, pages), other_shots(page)), run)
            one = fitted_to(one, source, target, options.dtype)
            lost = write_image(one, source, target, task, options, temporary, len(image.pages) > 1)
        run.findings.note_lost(lost)
        return run.findings

    return attempt(burst.task, work)
