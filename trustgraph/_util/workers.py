"""Running independent tasks here, or on a Dask cluster's workers."""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

lazy from distributed import Client

from trustgraph.errors import TrustgraphError

type Scheduler = Client | str | None

CONNECT_SECONDS = 10
TASKS_PER_WORKER = 4


def map_tasks[Result](
    work: Callable[..., Result], shared: object, tasks: Iterable[tuple[Any, ...]], scheduler: Scheduler
) -> Iterator[Result]:
    """`work(shared, *task)` for each task, in order. A worker receives `shared` once, and few tasks are in flight."""
    if scheduler is None:
        yield from (work(shared, *task) for task in tasks)
        return
    with _client(scheduler) as client:
        # A task, not a scatter: the scheduler can then give it to a new worker after every holder has died.
        held = client.submit(_held, _Parcel(shared), key=f"trustgraph-shared-{uuid4()}")
        in_flight, most = deque[Any](), TASKS_PER_WORKER * max(1, len(client.nthreads()))
        for task in tasks:
            in_flight.append(client.submit(_run, work, held, _Parcel(task), pure=False))
            if len(in_flight) > most:
                yield in_flight.popleft().result()
        while in_flight:
            yield in_flight.popleft().result()


@contextmanager
def _client(scheduler: Client | str) -> Iterator[Any]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        if not isinstance(scheduler, str):
            yield scheduler
            return
        try:
            client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except ImportError:
            raise TrustgraphError("A scheduler needs Dask: `pip install 'dask[distributed]'`.") from None
        except (OSError, ValueError) as error:
            raise TrustgraphError(f"Can't reach a Dask scheduler at {scheduler}. Check its address.") from error
        with client:
            yield client


class _Parcel:
    """Keeps Dask from searching through a model's tuples and lists for tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _run[Result](work: Callable[..., Result], shared: _Parcel, task: _Parcel) -> Result:
    return work(shared.content, *task.content)


def _held(parcel: _Parcel) -> _Parcel:
    return parcel
