import time

import numba
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import trustgraph as tg
from trustgraph.data.demo import demo_community
from trustgraph.progress import task
from trustgraph.threads import serial_blas, side_by_side


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_a_fit_is_the_same_on_any_number_of_cores(monkeypatch):
    states = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        with threadpool_limits(threads):
            states.append(tg.fit(demo_community()).scorer.algorithm.state)
    np.testing.assert_equal(*states)


def test_blas_gets_its_threads_back_when_the_last_fit_ends():
    with threadpool_limits(2):
        before = blas_threads()
        with serial_blas:
            with serial_blas:
                assert blas_threads() <= {1}
            assert blas_threads() <= {1}
        assert blas_threads() == before


def test_an_interruption_ends_the_other_half_and_its_failure_is_raised():
    def interrupted():
        raise KeyboardInterrupt

    def long_work():
        with task("Working") as advance:
            for _ in range(1000):
                time.sleep(0.01)
                advance(1)
        finished.append(True)

    finished = []
    with pytest.raises(KeyboardInterrupt):
        side_by_side(interrupted, long_work, "Working")
    assert not finished
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda: 1, lambda: 1 / 0, "Dividing")
