import os
import signal
import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import potdenoise
from potdenoise import cores
from potdenoise.filters.model import Model
from potdenoise.kernels.compiled import COMPILER_LOCK
from potdenoise.threads import no_fork, one_blas_thread, threaded_map


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_the_limit_on_blas_lasts_until_the_last_holder_leaves_in_any_order():
    import numpy  # noqa: F401

    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_items_run_at_once_and_come_back_in_order():
    meeting = threading.Barrier(3, timeout=20)
    results = threaded_map(lambda item: (meeting.wait(), item)[1], range(6), 3)
    assert list(results) == list(range(6))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("place", ["preparing", "limiting", "compiling"])
def test_a_child_forked_while_another_thread_works_can_denoise(photo, place):
    model, inside = potdenoise.load_model("wiener2"), threading.Event()
    wanted, blas = potdenoise.denoise(photo, 20, model), blas_threads()

    class Slow(Model):
        def prepare(self, *arguments):
            inside.set()
            time.sleep(0.2)
            return model.prepare(*arguments)

    def work():
        if place == "preparing":
            return potdenoise.denoise(photo, 20, Slow())
        with no_fork if place == "limiting" else COMPILER_LOCK:
            inside.set()
            time.sleep(0.2)

    (thread := threading.Thread(target=work)).start()
    assert inside.wait(20)
    if not (child := os.fork()):
        right = False
        try:
            signal.alarm(20)
            with COMPILER_LOCK:
                result = potdenoise.denoise(photo, 20, model, threads=1)
            right = (result == wanted).all() and blas_threads() == blas
        finally:
            os._exit(not right)
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    ("membership", "files", "count"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/pod/job", {"pod/cpu.max": "50000 100000", "pod/job/cpu.max": "max 100000"}, 1),
        (
            "3:cpu,cpuacct:/docker/1",
            {"cpu/cpu.cfs_quota_us": "400", "cpu/cpu.cfs_period_us": "100"},
            4,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 64),
    ],
)
def test_threads_follow_a_containers_quota(tmp_path, monkeypatch, membership, files, count):
    for name, text in (files | {"cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cores, "MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(cores, "GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    assert cores.available_cores() == count
