"""Writing many nodes and edges, a bounded transaction at a time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from trustgraph.data.rows import Array, Rows
from trustgraph.progress import task
from trustgraph.store.database import Database

BATCH = 50_000


def write_rows(database: Database, names: str, rows: Sequence[Any], description: str, name: str = "rows") -> list[Any]:
    """Run a statement over a list, and give the records that it returns."""
    records = []
    with task(description, len(rows)) as advance:
        for start in range(0, len(rows), BATCH):
            batch = rows[start : start + BATCH]
            records += database.write(names, **{name: batch})
            advance(len(batch))
    return records


def element_ids(database: Database, names: str, ids: Sequence[str], description: str) -> Array:
    """The server's own handles on nodes. An edge finds its ends far sooner by these than through the index."""
    return np.array(
        [each for (found,) in write_rows(database, names, ids, description, "ids") for each in found], object
    )


def write_edges(
    database: Database,
    names: str,
    edges: Rows,
    ends: tuple[Array, Array],
    description: str,
    extras: Array | None = None,
    every_user: bool = False,
) -> list[Any]:
    """Run a statement that follows `each_user`. `ends` holds the element ids of the rows and of the columns.

    `extras` is a second value for each edge. Users with no edges are left out unless `every_user` is set.
    """
    records = []
    with task(description, len(edges.columns)) as advance:
        for first, last in user_batches(edges, len(ends[0])):
            cells = slice(edges.starts[first], edges.starts[last])
            lists = [ends[1][edges.columns[cells]].tolist(), edges.values[cells].tolist()]
            lists.append([] if extras is None else extras[cells].tolist())
            bounds = pairwise((edges.starts[first : last + 1] - cells.start).tolist())
            rows = [
                [user, *(values[start:stop] for values in lists)]
                for user, (start, stop) in zip(ends[0][first:last], bounds, strict=True)
                if user and (every_user or start < stop)
            ]
            if rows:
                records += database.write(f"each_user {names}", rows=rows)
            advance(len(lists[0]))
    return records


def user_batches(edges: Rows, users: int) -> Iterator[tuple[int, int]]:
    """Ranges of whole rows, with about BATCH edges and users in each."""
    batches = (edges.starts[:users] + np.arange(users)) // BATCH
    return pairwise([*np.flatnonzero(np.diff(batches, prepend=-1)).tolist(), users])
