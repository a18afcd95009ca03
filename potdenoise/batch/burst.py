"""The files of a burst, from the shots to their one output."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from potdenoise.arrays import Array
from potdenoise.batch.options import Options, Outcome
from potdenoise.batch.plan import MARK, Request, Task, check_clashes, make_plan
from potdenoise.batch.streams import as_file, output_file
from potdenoise.batch.task import attempt, target_format, write_image
from potdenoise.engine.frames.burst import check_reference, merged, shots_like
from potdenoise.engine.settings import Findings, Run
from potdenoise.files.finding import find_images
from potdenoise.files.formats import Format
from potdenoise.files.reading import open_image
from potdenoise.image.depth import in_floats, in_type
from potdenoise.image.image import Image, Page, naming

MERGED = "_merged"


@dataclass(frozen=True)
class Burst:
    task: Task  # from the file that holds the reference
    page: int  # the reference's, in that file
    others: list[Path]


def plan_burst(request: Request, reference: int) -> Burst:
    named = set(map(Path, request.inputs))
    shots = [
        shot
        for shot in find_images(request.inputs)
        if shot in named or not shot.stem.endswith((MARK, MERGED))  # an earlier result is no shot
    ]
    page = reference
    if len(shots) != 1:
        check_reference(reference, len(shots))
        shots, page = [shots.pop(reference), *shots], 0
    (task,) = make_plan(replace(request, inputs=[str(shots[0])], mark=MERGED)).tasks
    for shot in shots:
        check_clashes([replace(task, source=shot)])
    return Burst(task, page, shots[1:])


def run_burst(
    burst: Burst, options: Options, threads: int | None, progress: Callable[[float], None]
) -> Outcome:
    def opened(path: Path) -> tuple[Format, Image]:
        source, image = open_image(path)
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
            pages = image.main_pages
            check_reference(burst.page, count := len(pages) + len(burst.others))
            total = count * pages[0].area * len(pages[0].bands)
            run = Run.begin(options.settings, threads, lambda done: progress(done / total))
            page = pages.pop(burst.page)
            one = merged(image, page, chain(shots_like(page, pages), other_shots(page)), run)
            target = target_format(task, source, in_type(one, options.dtype))
            lost = write_image(one, source, target, task, options, temporary, len(image.pages) > 1)
        run.findings.note_lost(lost)
        return run.findings

    return attempt(burst.task, work)
