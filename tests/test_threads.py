import threading

from threadpoolctl import threadpool_info, threadpool_limits

from potdenoise.threads import one_blas_thread, threaded_map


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
