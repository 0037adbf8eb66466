"""Using several cores in ways that leave a fit's result the same on any number of them."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from threading import Event, RLock

import scipy.linalg  # noqa: F401 - loads SciPy's own BLAS, since only loaded libraries can be limited
from threadpoolctl import ThreadpoolController

from trustgraph._util.progress import Advance, listener, task

_turns: dict[int, RLock] = {}  # by process, since a forked one may inherit a lock that is held


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread: its rounding depends on how many it has.

    The limit is the whole process's, and only the thread that set it can lift it, so callers take turns.
    """
    with ExitStack() as stack:
        stack.enter_context(_turns.setdefault(os.getpid(), RLock()))
        blas = ThreadpoolController().select(user_api="blas")
        if any(library["num_threads"] > 1 for library in blas.info()):
            stack.enter_context(blas.limit(limits=1))
        else:  # as on Dask's workers, whose threads then needn't wait
            stack.close()
        yield


def side_by_side[Shared, Result](stages: Sequence[Callable[[Shared], Result]], shared: Shared) -> list[Result]:
    """`stage(shared)` for each: the first here, and the others on threads of their own.

    If the caller fails or is interrupted, those end at their next report of progress.
    """
    abandoned = Event()

    def check(steps: int) -> None:
        if abandoned.is_set():
            raise CancelledError

    def watch(description: str, total: int | None) -> nullcontext[Advance]:
        check(0)
        return nullcontext(check)

    with ThreadPoolExecutor(len(stages), initializer=listener.set, initargs=(watch,)) as pool:
        try:
            others = [pool.submit(stage, shared) for stage in stages[1:]]
            own = stages[0](shared)
            with task("Finishing"):
                return [own, *(other.result() for other in others)]
        finally:
            abandoned.set()
