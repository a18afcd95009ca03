"""A batch, or the blocks of one Zarr image, on a dask.distributed cluster with shared storage.

Every job starts from the files alone and writes its result whole, so Dask can run it again on
another worker when one dies.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from potdenoise.batch.options import Options, Outcome
from potdenoise.batch.plan import Task
from potdenoise.batch.task import run_task
from potdenoise.engine.result import Result
from potdenoise.engine.settings import Findings, Run
from potdenoise.extras import needs_extra
from potdenoise.files.formats import ZARR, is_zarr
from potdenoise.files.reading import open_image
from potdenoise.filters.registry import NAMES
from potdenoise.image.depth import in_floats, in_type

with needs_extra("dask", "--scheduler"):
    from distributed import Client, as_completed

CONNECT_SECONDS = 4
WORKER_SECONDS = 60


def run_on_cluster(
    address: str,
    tasks: list[Task],
    options: Options,
    threads: int | None,
    progress: Callable[[Task, float], None],
) -> Generator[Outcome, None, None]:
    """Outcomes in the order of the tasks. `threads` is for each job, and 1 by default."""
    threads = threads or 1
    if (model := str(options.settings.model)) not in NAMES:
        options = replace(options, settings=replace(options.settings, model=Path(model).absolute()))
    with _connected(address) as client:
        first = tasks[0]
        if len(tasks) == 1 and is_zarr(first.source) and first.suffix in (None, *ZARR.suffixes):
            write = partial(
                _spread, client, first.source, options, threads, partial(progress, first)
            )
            # It is the workers that need the device.
            here = replace(options, settings=replace(options.settings, device="cpu"))
            yield run_task(first, here, write=write)
            return
        work = partial(_run_file, options=options, threads=threads)
        futures = client.map(work, [_absolute(task) for task in tasks], pure=False)
        for task, future in zip(tasks, futures, strict=True):
            try:
                yield replace(future.result(), task=task)
            except Exception as error:  # such as a file that kills every worker that tries it
                yield Outcome(task, error=error)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    # Dask would print a traceback for each lost connection that we go on to report.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # refused, timed out, a malformed address, or TLS not set up
        cause = f" ({error})" if not isinstance(error, OSError) else ""
        raise ValueError(
            f"No Dask scheduler answers at {address}{cause}. Start one with `dask scheduler`."
        ) from error
    with client:
        if not client.nthreads():
            logging.getLogger("potdenoise").info("Waiting for a worker to join the cluster.")
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise ValueError(
                f"No worker has joined {address}. Start one with `dask worker`."
            ) from error
        yield client


def _absolute(task: Task) -> Task:
    return replace(task, source=task.source.absolute(), output=task.output.absolute())


def _run_file(task: Task, options: Options, threads: int) -> Outcome:
    return run_task(task, options, lambda area: nullcontext(threads))


def _spread(
    client: Any,
    source: Path,
    options: Options,
    threads: int,
    advance: Callable[[float], None],
    result: Result,
    findings: Findings,
    path: Path,
) -> None:
    """Write one Zarr image, with its blocks shared among the workers."""
    image = in_type(result.image, options.dtype)
    ZARR.codec.create(image, path)
    rounds = list(ZARR.codec.rounds(image, path))
    fill = partial(_fill, source.absolute(), path.absolute(), options, threads)
    for blocks in rounds:
        # Pages that are denoised at once are one job, or each of their blocks would repeat it.
        jobs = defaultdict(list)
        for at, block in enumerate(blocks):
            step = None if block.level else result.step_of(ZARR.codec.first_page(image, block))
            jobs[("block", at) if step is None else ("step", step)].append(block)
        futures = client.map(fill, list(jobs.values()), pure=False)
        try:
            for _, found in as_completed(futures, with_results=True, loop=client.loop):
                findings.merge(found)
                advance(len(blocks) / len(jobs) / sum(map(len, rounds)))
        finally:
            client.cancel(futures)


def _fill(source: Path, path: Path, options: Options, threads: int, blocks: list[Any]) -> Findings:
    run = Run.begin(options.settings, threads)
    image = in_floats(open_image(source, options.axes)[1], options.dtype)
    filler = ZARR.codec.Filler(in_type(Result(image, run).image, options.dtype), path)
    for block in blocks:
        filler.fill(block)
    return run.findings
