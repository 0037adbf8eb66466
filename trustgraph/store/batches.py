"""Writing many nodes and edges under the lock, a bounded transaction at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph._util.progress import task
from trustgraph.errors import StoreError
from trustgraph.sparse.csr import CSR
from trustgraph.store.database import OUT_OF_MEMORY, error_code
from trustgraph.store.lock import Lock

BATCH = 50_000


def write_batches(
    lock: Lock,
    name: str,
    sizes: Array,
    parameters: Callable[[int, int], dict[str, Any]],
    description: str,
    start: int = 0,
) -> Counter[str]:
    """Run a statement on `parameters(first, last)` for ranges of rows from `start`, and add up what it returns.

    `sizes` holds the work in each row. A range that is too much for the server's memory is halved.
    """
    totals = Counter[str]()

    def write(first: int, last: int) -> None:
        try:
            totals.update(dict(lock.write(name, **parameters(first, last))[0]))
        except StoreError as error:
            if last - first < 2 or not error_code(error).endswith(OUT_OF_MEMORY):
                raise
            write(first, (first + last) // 2)
            write((first + last) // 2, last)

    with task(description, int(sizes[start:].sum())) as advance:
        for first, last in _ranges(sizes, start):
            write(first, last)
            advance(int(sizes[first:last].sum()))
    return totals


def write_rows(lock: Lock, name: str, rows: Sequence[Any], description: str, **others: object) -> None:
    sizes = np.ones(len(rows), np.int64)
    write_batches(lock, name, sizes, lambda first, last: {"rows": rows[first:last], **others}, description)


def delete_all(lock: Lock, name: str) -> None:
    """Run a statement that deletes at most `$most` things, until it finds none."""
    most = BATCH
    while True:
        try:
            if not lock.write(name, most=most)[0]["deleted"]:
                return
        except StoreError as error:
            if most < 2 or not error_code(error).endswith(OUT_OF_MEMORY):
                raise
            most //= 2


def rows_by_user(
    edges: CSR, users: Sequence[str], ends: Array, first: int, last: int, *extras: Array | None
) -> list[list[Any]]:
    """For each user in the range: the id, the ids at the edges' ends, the values, and a list from each of `extras`."""
    cells = slice(edges.indptr[first], edges.indptr[last])
    lists = [ends[edges.indices[cells]].tolist(), edges.values[cells].tolist()]
    lists += [[] if extra is None else extra[cells].tolist() for extra in extras]
    bounds = pairwise((edges.indptr[first : last + 1] - cells.start).tolist())
    return [
        [user, *(values[start:stop] for values in lists)]
        for user, (start, stop) in zip(users[first:last], bounds, strict=True)
    ]


def _ranges(sizes: Array, start: int) -> Iterator[tuple[int, int]]:
    """Of whole rows, with about BATCH of work in each."""
    batches = (np.cumsum(sizes[start:]) - sizes[start:]) // BATCH
    return pairwise([*(start + np.flatnonzero(np.diff(batches, prepend=-1))).tolist(), len(sizes)])
