"""What models write back: imputed edges, trust weights, cluster labels and stored lists."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Array
from trustgraph._util.progress import task
from trustgraph.data.annotations import Annotations
from trustgraph.data.dataset import Dataset
from trustgraph.errors import ReadOnlyError
from trustgraph.sparse.csr import CSR, indptr_of
from trustgraph.store import state as states
from trustgraph.store.batches import rows_by_user, write_batches, write_rows
from trustgraph.store.lock import Lock


def write_annotations(lock: Lock, data: Dataset, annotations: Annotations, tolerance: float = 0.0) -> None:
    """A stored value stays if it is within `tolerance` of the new one, which for ratings is a share of their scale."""
    trust, users = data.interactions.trust, data.user_ids.ids
    names, measures = np.array(users, object), np.column_stack([annotations.similarities, annotations.weights])
    items, (low, high) = np.array(data.item_ids.ids, object), data.interactions.scale

    def imputed(first: int, last: int) -> dict[str, Any]:
        rows = rows_by_user(annotations.imputed, users, items, first, last)
        wanted = [[user, dict(zip(ends, ratings, strict=True))] for user, ends, ratings in rows]
        return {"rows": wanted, "tolerance": tolerance * (high - low)}

    def weighted(first: int, last: int) -> dict[str, Any]:
        rows = rows_by_user(trust, users, names, first, last, measures)
        wanted = [[user, dict(zip(ends, pairs, strict=True))] for user, ends, _, pairs in rows if ends]
        return {"rows": wanted, "tolerance": tolerance}

    with task("Writing imputed ratings and trust weights"):
        write_batches(lock, "replace_imputed", annotations.imputed.sizes()[: len(users)] + 1, imputed, "IMPUTED")
        edges, weights = annotations.imputed_trust, annotations.imputed_weights
        if len(weights) or states.counts(lock.database)["imputed_trusts"]:
            _replace_edges(lock, "IMPUTED_TRUST", edges, users, users, weights)
        write_batches(lock, "set_weights", trust.sizes()[: len(users)], weighted, "tw")
        idle = [user for (user,) in lock.database.read("idle_users")]
        write_rows(lock, "clear_fitted", idle, "Clearing users with no data")


def write_clusters(lock: Lock, labels: pd.DataFrame) -> None:
    if lock.state.schema.derived:
        rows = list(zip(labels["user"].tolist(), labels["cluster"].tolist(), strict=True))
        write_rows(lock, "set_clusters", rows, "Writing cluster labels")


def write_lists(lock: Lock, users: list[str], blocks: Iterator[pd.DataFrame]) -> None:
    """Replace all the users' RECOMMENDED edges. Each block holds whole lists, best first."""
    if not lock.state.schema.derived:
        raise ReadOnlyError(
            "This graph is attached, and trustgraph writes nothing among its data. To allow RECOMMENDED edges, "
            "set `derived = true` under [write] in the mapping, and attach it again."
        )
    first = next(blocks)  # a bad option fails here, before anything is marked or written
    without_list = set(users)
    with lock.marked_unfinished(), task("Writing lists", len(users)) as advance:
        for lists in chain([first], blocks):
            (rows, names), (indices, items) = pd.factorize(lists["user"]), pd.factorize(lists["item"])
            edges = CSR(indptr_of(np.bincount(rows)), indices, lists["score"].to_numpy())
            _replace_edges(lock, "RECOMMENDED", edges, names.tolist(), items.tolist(), lists["rank"].to_numpy())
            without_list.difference_update(names.tolist())
            advance(len(names))
        _replace_edges(lock, "RECOMMENDED", CSR.empty(len(without_list)), list(without_list), [])
        clear_forgotten(lock, users)


def clear_forgotten(lock: Lock, users: Sequence[str]) -> None:
    """End a write-back with this: someone forgotten meanwhile may have left their id to a new node."""
    if lock.state.schema.derived and (forgotten := states.read_state(lock.database).forgotten_since(lock.state, users)):
        lock.write("clear_forgotten", rows=forgotten)


def _replace_edges(
    lock: Lock, kind: str, edges: CSR, users: list[str], ends: list[str], extras: Array | None = None
) -> None:
    names = np.array(ends, object)

    def parameters(first: int, last: int) -> dict[str, Any]:
        return {"rows": rows_by_user(edges, users, names, first, last, extras)}

    write_batches(lock, f"replace_{kind.lower()}", edges.sizes()[: len(users)] + 1, parameters, kind)
