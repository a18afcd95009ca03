"""Sharing work among threads."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Pictures up to this area are better given a thread each. The tiles of larger ones keep all the
# threads busy, and one at a time saves memory.
SMALL_PICTURE = 2**20


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side(area: int, count: int, threads: int) -> tuple[int, int]:
    """How many of `count` pictures to work on at once, and the threads for each."""
    at_once = min(threads, count) if area <= SMALL_PICTURE else 1
    return at_once, threads // at_once


def threaded_map(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int | None = None
) -> Iterator[Result]:
    """`map`, by default on all the cores. Closing it drops the items that have not begun."""
    threads = min(threads or available_cores(), len(items))
    if threads <= 1:
        yield from map(work, items)
    else:
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(work, items)


_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads would multiply with ours, spin on after a product, and change its rounding.

    The limit is the whole process's, so it is lifted when the last thread that wants it leaves.
    """
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """The search takes longer than a thumbnail does, and only an import can bring another BLAS."""
    return ThreadpoolController()
