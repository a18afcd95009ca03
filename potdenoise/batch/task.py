"""One file, from its input to its output."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from potdenoise.batch.options import Options, Outcome
from potdenoise.batch.plan import Task
from potdenoise.batch.streams import STREAM, as_file, output_file
from potdenoise.engine.result import Result
from potdenoise.engine.settings import Findings, Run
from potdenoise.files.converting import check_conversion, converted, without_opaque_alpha
from potdenoise.files.copying import copy_over, stored_alike
from potdenoise.files.formats import BY_SUFFIX, ZARR, Format
from potdenoise.files.reading import open_image
from potdenoise.files.sidecars import copy_sidecars
from potdenoise.files.viewing import shown
from potdenoise.image.depth import in_floats, in_type
from potdenoise.image.image import Image, Refusal
from potdenoise.image.samples import viewable
from potdenoise.image.tiles import split, whole

CHECKED_AT_ONCE = 2**25  # pixels
# Given an image's largest page, in pixels, this waits for its turn and yields a number of threads.
Admission = Callable[[int], AbstractContextManager[int]]


def run_task(
    task: Task,
    options: Options,
    admit: Admission = lambda area: nullcontext(1),
    progress: Callable[[float], None] = lambda share: None,
    write: Callable[[Result, Findings, Path], None] | None = None,
) -> Outcome:
    """`write` may stand in for the format's writer."""

    def work() -> Findings:
        with as_file(task.source) as path:
            source, image = open_image(path, options.axes)
            target = target_format(task, source)
            image = fitted_to(in_floats(image, options.dtype), source, target, options.dtype)
            total = sum(page.area * len(page.bands) for page in image.main_pages)
            with (
                admit(max(page.area for page in image.pages)) as threads,
                output_file(task.output, task.source) as temporary,
            ):
                run = Run.begin(options.settings, threads, lambda done: progress(done / total))
                result, lost = Result(image, run), []
                alike = target == source and stored_alike(
                    path, source, image, task.output, options.quality
                )
                if alike and not result.changes_anything():
                    _copy(image, path, temporary, run)
                elif write:
                    write(result, run.findings, temporary)
                else:
                    lost = write_image(result.image, source, target, task, options, temporary)
                if run.findings.sample:
                    run.findings.sample = shown(source, image, run.findings.sample)
        if STREAM not in (task.source, task.output):
            left = copy_sidecars(image, task.source, task.output, source, target, options.force)
            lost = lost + left
        run.findings.note_lost(lost)
        return run.findings

    return attempt(task, work)


def write_image(
    image: Image,
    source: Format,
    target: Format,
    task: Task,
    options: Options,
    path: Path,
    anew: bool = False,
) -> list[str]:
    """Returns what was left behind. `anew` is for pages that are no longer those of the file."""
    output = in_type(converted(image, source, target, anew), options.dtype)
    output = replace(output, destination=task.output)
    target.codec.write(output, path, options.quality)
    return output.lost


def _copy(image: Image, source: Path, output: Path, run: Run) -> None:
    for page in image.pages:
        pixels = page.open()
        for region in split(whole(page.shape), CHECKED_AT_ONCE):
            part = pixels[region]  # decoded all the same, so that damage is found
            if run.settings.keep_sample and run.findings.sample is None:
                run.findings.sample = (viewable(part, page)[0],) * 2
    copy_over(source, output)
    run.findings.treated_as.add("copied")


def attempt(task: Task, work: Callable[[], Findings]) -> Outcome:
    if task.skip:
        return Outcome(task)
    start = time.perf_counter()
    try:
        findings = work()
    except Exception as error:  # whatever one file does, the others go on
        # Its traceback would keep the file's pixels alive.
        error.__cause__ = error.__context__ = error.__traceback__ = None
        return Outcome(task, seconds=time.perf_counter() - start, error=error)
    return Outcome(task, findings, time.perf_counter() - start)


def target_format(task: Task, source: Format) -> Format:
    suffix = task.suffix or Path(source.becomes).suffix
    target = BY_SUFFIX[suffix] if suffix else source
    if target == ZARR and task.output == STREAM:
        raise Refusal("a Zarr store is a folder, and cannot go to standard output.")
    return target


def fitted_to(image: Image, source: Format, target: Format, dtype: np.dtype | None) -> Image:
    """`image`, if `target` can hold it as `dtype`."""
    if target != source and not target.alpha:
        image = without_opaque_alpha(image)
    check_conversion(in_type(image, dtype), source, target)
    return image
