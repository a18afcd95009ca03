"""The files of a burst, from the shots to their one output."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from potdenoise.arrays import Array
from potdenoise.batch.options import Options, Outcome
from potdenoise.batch.plan import MARK, Request, Task, check_clashes, make_plan
from potdenoise.batch.task import attempt, output_file, target_format, write_image
from potdenoise.engine.frames.burst import check_reference, merged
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
        with naming(path):
            source, image = open_image(path)
            return source, in_floats(image, options.dtype)

    def when_needed(path: Path) -> list[Page]:
        """A reader may hold its file's pixels, and a burst may be long."""

        def load(number: int) -> Array:
            with naming(path):
                return opened(path)[1].main_pages[number].load()

        pages = enumerate(opened(path)[1].main_pages)
        return [replace(page, open=partial(load, at)) for at, page in pages]

    def work() -> Findings:
        task = burst.task
        source, image = opened(task.source)
        more = [page for path in burst.others for page in when_needed(path)]
        first = image.main_pages[0]
        total = (len(image.main_pages) + len(more)) * first.area * len(first.bands)
        run = Run.begin(options.settings, threads, lambda done: progress(done / total))
        one = merged(image, burst.page, more, run)
        target = target_format(task, source, in_type(one, options.dtype))
        with output_file(task.output, task.source) as temporary:
            lost = write_image(one, source, target, task, options, temporary, len(image.pages) > 1)
        run.findings.note_lost(lost)
        return run.findings

    return attempt(burst.task, work)
