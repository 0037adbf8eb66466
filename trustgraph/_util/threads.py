"""Using several cores in ways that leave a fit's result the same on any number of them."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from threading import Event, Lock

import scipy.linalg  # noqa: F401 - loads SciPy's own BLAS, since only loaded libraries can be limited
from threadpoolctl import ThreadpoolController

from trustgraph._util.progress import Advance, listener, task

_turns: dict[int, Lock] = {}  # by process, since a forked one may inherit a lock that is held


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread: its rounding depends on how many it has.

    The limit is the whole process's, and only the thread that set it can lift it, so callers take turns.
    """
    with ExitStack() as stack:
        stack.enter_context(_turns.setdefault(os.getpid(), Lock()))
        blas = ThreadpoolController().select(user_api="blas")
        if any(library["num_threads"] > 1 for library in blas.info()):
            stack.enter_context(blas.limit(limits=1))
        else:  # as on Dask's workers, whose threads then needn't wait
            stack.close()
        yield


def side_by_side[First, Second](
    first: Callable[[], First], second: Callable[[], Second], description: str
) -> tuple[First, Second]:
    """Run `first` here and `second`, which `description` names, on another thread.

    If the caller fails or is interrupted, `second` ends at its next report of progress.
    """
    abandoned = Event()

    def check(steps: int) -> None:
        if abandoned.is_set():
            raise CancelledError

    def watch(description: str, total: int | None) -> nullcontext[Advance]:
        check(0)
        return nullcontext(check)

    with ThreadPoolExecutor(1, initializer=listener.set, initargs=(watch,)) as pool:
        try:
            other = pool.submit(second)
            own = first()
            with task(description):
                return own, other.result()
        finally:
            abandoned.set()
