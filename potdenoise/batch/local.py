"""A batch on this machine. Several files are under way at once, so that reading and writing
overlap the filtering: small ones on a thread each, large ones on all the threads, two at a time."""

import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager

from potdenoise.batch.options import Options, Outcome
from potdenoise.batch.plan import Task
from potdenoise.batch.task import run_task
from potdenoise.cores import available_cores
from potdenoise.threads import SMALL_PICTURE


def run_locally(
    tasks: list[Task],
    options: Options,
    threads: int | None,
    progress: Callable[[Task, float], None],
) -> Generator[Outcome, None, None]:
    """Outcomes in the order of the tasks. Closing this stops the work at the next tile."""
    threads = threads or available_cores()
    fewest = threads // max(1, sum(not task.skip for task in tasks))
    slots, turn, stopped = threading.Semaphore(2 * threads), threading.Lock(), threading.Event()

    @contextmanager
    def admit(area: int) -> Iterator[int]:
        share = min(threads, max(1, fewest, area // SMALL_PICTURE))
        with turn:
            for _ in range(share):
                slots.acquire()
        try:
            check_stopped()
            yield share
        finally:
            slots.release(share)

    def check_stopped() -> None:
        if stopped.is_set():
            raise CancelledError

    def run(task: Task) -> Outcome:
        def advance(share: float) -> None:
            check_stopped()
            progress(task, share)

        return run_task(task, options, admit, advance)

    if len(tasks) == 1:
        yield run(tasks[0])
        return
    pool = ThreadPoolExecutor(threads + 1)
    try:
        yield from pool.map(run, tasks)
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
