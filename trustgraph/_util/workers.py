"""Running independent tasks here, or on a Dask cluster's workers."""

import logging
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import cycle
from typing import Any
from uuid import uuid4

lazy from distributed import Client, KilledWorker

from trustgraph._util.progress import task as progress
from trustgraph.errors import InputError, TrustgraphError
lazy from trustgraph._util.threads import serial_blas, side_by_side

type Scheduler = Client | str | None

CONNECT_SECONDS = 10
TASKS_PER_WORKER = 4

logger = logging.getLogger("trustgraph")


def map_tasks[Result](
    work: Callable[..., Result], shared: object, tasks: Iterable[tuple[Any, ...]], scheduler: Scheduler
) -> Iterator[Result]:
    """`work(shared, *task)` for each task, in order. A worker receives `shared` once, and few tasks are in flight."""
    if scheduler is None:
        yield from (work(shared, *task) for task in tasks)
        return
    with _client(scheduler) as client:
        held = _share(client, shared)
        in_flight, most = deque[Any](), TASKS_PER_WORKER * max(1, len(client.nthreads()))
        for task in tasks:
            in_flight.append(client.submit(_run, work, held, _Parcel(task), pure=False))
            if len(in_flight) > most:
                yield in_flight.popleft().result()
        while in_flight:
            yield in_flight.popleft().result()


def run_stages[Shared, Result](
    stages: Sequence[Callable[[Shared], Result]], shared: Shared, scheduler: Scheduler, overlap: bool = True
) -> list[Result]:
    """`stage(shared)` for each of a few long stages, with one BLAS thread, so that where they run changes nothing.

    Each gets a worker of its own if there are enough. Here they run side by side, or without `overlap` in turn.
    """
    if not stages:
        return []
    if scheduler is None:
        with serial_blas():
            return side_by_side(stages, shared) if overlap else [stage(shared) for stage in stages]
    with _client(scheduler) as client, progress("Waiting for the workers"):
        # Left to itself, Dask would run them all on the worker that holds `shared`, if it had the threads.
        held, places = _share(client, shared), cycle(list(client.nthreads()) or [None])
        futures = [
            client.submit(_run_stage, _Parcel(stage), held, pure=False, workers=place, allow_other_workers=bool(place))
            for stage, place in zip(stages, places, strict=False)
        ]
        try:
            return list(client.gather(futures))
        finally:
            client.cancel([held, *futures])


@contextmanager
def _client(scheduler: Client | str) -> Iterator[Any]:
    with warnings.catch_warnings(), _connected(scheduler) as client:
        warnings.filterwarnings("ignore", "Sending large graph")
        if not client.nthreads():
            logger.warning("The Dask cluster has no workers yet. Waiting for one to join.")
        try:
            yield client
        except KilledWorker as error:
            raise TrustgraphError(
                "Each Dask worker that took up the work died. Check that they have the memory."
            ) from error


def _connected(scheduler: Client | str) -> AbstractContextManager[Any]:
    """A caller's own client stays open."""
    if not isinstance(scheduler, str):
        if not hasattr(scheduler, "nthreads"):
            raise InputError(f"A scheduler is a Dask client or an address, not {scheduler!r}.")
        return nullcontext(scheduler)
    try:
        return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except ImportError:
        raise TrustgraphError("A scheduler needs Dask: `pip install 'dask[distributed]'`.") from None
    except (OSError, ValueError) as error:
        raise TrustgraphError(f"Can't reach a Dask scheduler at {scheduler}. Check its address.") from error


def _share(client: Any, shared: object) -> Any:
    """A task, not a scatter: the scheduler can then give it to a new worker after every holder has died."""
    return client.submit(_held, _Parcel(shared), key=f"trustgraph-shared-{uuid4()}")


class _Parcel:
    """Keeps Dask from searching through a model's tuples and lists for tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _run[Result](work: Callable[..., Result], shared: _Parcel, task: _Parcel) -> Result:
    return work(shared.content, *task.content)


def _run_stage(stage: _Parcel, shared: _Parcel) -> Any:
    with serial_blas():
        return stage.content(shared.content)


def _held(parcel: _Parcel) -> _Parcel:
    return parcel
