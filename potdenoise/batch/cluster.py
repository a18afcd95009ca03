"""A batch, or the blocks of one Zarr image, on a dask.distributed cluster with shared storage.

Every job starts from the files alone and writes its result whole, so Dask can run it again on
another worker when one dies.
"""

import logging
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from potdenoise.batch.cubes import find_cubes
from potdenoise.batch.groups import denoised
from potdenoise.batch.pages import Denoiser
from potdenoise.batch.plan import Task
from potdenoise.batch.settings import Findings, Outcome, Settings
from potdenoise.batch.task import attempt, output_file, run_task, target_format
from potdenoise.extras import needs_extra
from potdenoise.files.formats import ZARR, is_zarr
from potdenoise.files.reading import open_image
from potdenoise.pipeline.models import NAMES, load_model

with needs_extra("dask", "--scheduler"):
    from distributed import Client, as_completed

CONNECT_SECONDS = 4
WORKER_SECONDS = 60


def run_on_cluster(
    address: str,
    tasks: list[Task],
    settings: Settings,
    threads: int | None,
    progress: Callable[[Task, float], None],
) -> Generator[Outcome, None, None]:
    """Outcomes in the order of the tasks. `threads` is for each job, and 1 by default."""
    threads = threads or 1
    if settings.model not in NAMES:
        settings = replace(settings, model=str(Path(settings.model).absolute()))
    with _connected(address) as client:
        first = tasks[0]
        if len(tasks) == 1 and is_zarr(first.source) and first.suffix in (None, *ZARR.suffixes):
            advance = partial(progress, first)
            yield attempt(first, partial(_spread, client, first, settings, threads, advance))
            return
        work = partial(_run_file, settings=settings, threads=threads)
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


def _run_file(task: Task, settings: Settings, threads: int) -> Outcome:
    model = load_model(settings.model, settings.device)
    return run_task(task, settings, model, lambda area: nullcontext(threads))


def _spread(
    client: Any, task: Task, settings: Settings, threads: int, advance: Callable[[float], None]
) -> Findings:
    task, denoiser = _absolute(task), Denoiser(settings, None, threads, lambda done: None)
    source, image = open_image(task.source)
    target_format(task, source, image)
    if find_cubes(image, denoiser):  # a cube is fitted whole, so it is one job
        outcome = client.submit(_run_file, task, settings, threads, pure=False).result()
        if outcome.error:
            raise outcome.error
        return outcome.findings
    image = denoised(image, denoiser)
    with output_file(task.output, task.source) as temporary:
        ZARR.codec.create(image, temporary)
        rounds = list(ZARR.codec.rounds(image, temporary))
        fill = partial(
            _fill, source=task.source, path=temporary, settings=settings, threads=threads
        )
        for blocks in rounds:
            futures = client.map(fill, blocks, pure=False)
            try:
                for _, found in as_completed(futures, with_results=True, loop=client.loop):
                    denoiser.findings.merge(found)
                    advance(1 / sum(map(len, rounds)))
            finally:
                client.cancel(futures)
    return denoiser.findings


def _fill(block: Any, source: Path, path: Path, settings: Settings, threads: int) -> Findings:
    model = load_model(settings.model, settings.device)
    denoiser = Denoiser(settings, model, threads, lambda done: None)
    ZARR.codec.Filler(denoised(open_image(source)[1], denoiser), path).fill(block)
    return denoiser.findings
