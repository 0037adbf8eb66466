import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import trustgraph as tg
from trustgraph._util.progress import task
from trustgraph._util.threads import serial_blas, side_by_side
from trustgraph.data.demo import demo_community


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    """The suite runs with one. They are set from a thread that ends, since a living one would keep control of them."""
    with ThreadPoolExecutor(1) as pool:
        limits = pool.submit(threadpool_limits, 2, "blas").result()
    yield
    with ThreadPoolExecutor(1) as pool:
        pool.submit(limits.restore_original_limits).result()


def test_a_fit_is_the_same_on_any_number_of_cores(monkeypatch):
    states = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        with threadpool_limits(threads):
            states.append(tg.fit(demo_community()).scorer.algorithm.state)
    np.testing.assert_equal(*states)


def test_overlapping_fits_each_have_one_blas_thread_and_give_the_rest_back(two_blas_threads):
    def fit(seconds):
        with serial_blas():
            time.sleep(seconds)
            return blas_threads()

    before = blas_threads()
    with ThreadPoolExecutor(2) as pool:
        assert all(threads <= {1} for threads in pool.map(fit, [0.1, 0.2]))
        assert blas_threads() == before


def test_an_interruption_ends_the_other_half_and_its_failure_is_raised():
    def interrupted(_):
        raise KeyboardInterrupt

    def long_work(_):
        with task("Working") as advance:
            for _ in range(1000):
                time.sleep(0.01)
                advance(1)
        finished.append(True)

    finished = []
    with pytest.raises(KeyboardInterrupt):
        side_by_side([interrupted, long_work], None)
    assert not finished
    with pytest.raises(ZeroDivisionError):
        side_by_side([abs, lambda number: 1 / number], 0)
