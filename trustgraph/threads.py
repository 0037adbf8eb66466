"""Using several cores in ways that leave a fit's result the same on any number of them."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from threading import Event, Lock
from typing import TypeVar

import scipy.linalg  # noqa: F401 - loads SciPy's own BLAS, since only loaded libraries can be limited
from threadpoolctl import threadpool_limits

from trustgraph.progress import Advance, listener, task

First = TypeVar("First")
Second = TypeVar("Second")


class _SerialBlas:
    """Holds the process's BLAS to one thread while anyone is inside: its rounding depends on how many it has."""

    def __init__(self) -> None:
        self._lock, self._inside, self._limits = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limits.enter_context(threadpool_limits(1, "blas"))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limits.close()


serial_blas = _SerialBlas()


def side_by_side(first: Callable[[], First], second: Callable[[], Second], description: str) -> tuple[First, Second]:
    """Run `first` here and `second`, which `description` names, on another thread.

    If the caller fails or is interrupted, `second` ends at its next report of progress.
    """
    abandoned = Event()

    def check(steps: int) -> None:
        if abandoned.is_set():
            raise CancelledError

    @contextmanager
    def watch(description: str, total: int | None) -> Iterator[Advance]:
        check(0)
        yield check

    with ThreadPoolExecutor(1, initializer=listener.set, initargs=(watch,)) as pool:
        try:
            other = pool.submit(second)
            own = first()
            with task(description):
                return own, other.result()
        finally:
            abandoned.set()
