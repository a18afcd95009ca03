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

from potdenoise.cores import available_cores
from potdenoise.kernels.compiled import COMPILER_LOCK

Item = TypeVar("Item")
Result = TypeVar("Result")

# Pictures up to this area are better given a thread each. The tiles of larger ones keep all the
# threads busy, and one at a time saves memory.
SMALL_PICTURE = 2**20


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


def for_each(work: Callable[[Item], object], items: Sequence[Item], threads: int | None) -> None:
    for _ in threaded_map(work, items, threads):
        pass


# A fork waits for this. Hold it for what a child could never resume, such as an import.
no_fork = threading.RLock()
_limit = ExitStack()
_holders: list[int] = []  # the threads that want the limit


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads would multiply with ours, spin on after a product, and change its rounding.

    The limit is the whole process's, so it is lifted when the last thread that wants it leaves.
    """
    holder = threading.get_ident()
    with no_fork:
        if not _holders:
            _limit.enter_context(_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))
        _holders.append(holder)
    try:
        yield
    finally:
        with no_fork:
            _holders.remove(holder)
            if not _holders:
                _limit.close()


@lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """The search takes longer than a thumbnail does, and only an import can bring another BLAS."""
    return ThreadpoolController()


def _before_fork() -> None:
    no_fork.acquire()
    COMPILER_LOCK.acquire()


def _after_fork() -> None:
    COMPILER_LOCK.release()
    no_fork.release()


def _in_child() -> None:
    """Only the thread that forked goes on."""
    _holders[:] = [holder for holder in _holders if holder == threading.get_ident()]
    if not _holders:
        _limit.close()
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
