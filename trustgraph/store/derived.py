"""What models write back: imputed edges, trust weights, cluster labels and stored lists."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustgraph.data.dataset import Dataset
from trustgraph.data.rows import Array, Rows, starts_of
from trustgraph.progress import task
from trustgraph.store import state as states
from trustgraph.store.batches import element_ids, user_batches, write_edges, write_rows
from trustgraph.store.database import Database
from trustgraph.store.state import LISTS, GraphState


class Annotations(NamedTuple):
    imputed: Rows
    similarities: Array  # for each of the community's trust edges
    weights: Array
    imputed_trust: Rows
    imputed_weights: Array


def write_annotations(database: Database, data: Dataset, annotations: Annotations) -> None:
    with task("Writing imputed ratings and trust weights"):
        users = element_ids(database, "find_users", data.user_ids.ids, "Finding users")
        imputed = annotations.imputed
        used, columns = np.unique(imputed.columns, return_inverse=True)
        ends = users, element_ids(database, "find_items", data.item_ids.names(used), "Finding items")
        write_edges(database, "replace_imputed", imputed._replace(columns=columns), ends, "IMPUTED", every_user=True)
        edges, weights = annotations.imputed_trust, annotations.imputed_weights
        if len(weights) or states.counts(database)["imputed_trusts"]:
            write_edges(database, "replace_imputed_trust", edges, (users, users), "IMPUTED_TRUST", weights, True)
        _write_weights(database, data, annotations)
        database.write("clear_idle_users")


def _write_weights(database: Database, data: Dataset, annotations: Annotations) -> None:
    trust, ids = data.community.trust, data.user_ids
    weights = np.column_stack([annotations.similarities, annotations.weights])
    with task("tw", len(weights)) as advance:
        for first, last in user_batches(trust, len(ids)):
            rows = []
            for user in range(first, last):
                cells = slice(trust.starts[user], trust.starts[user + 1])
                if trustees := ids.names(trust.columns[cells]):
                    rows.append([ids.ids[user], dict(zip(trustees, weights[cells].tolist(), strict=True))])
            database.write("set_weights", rows=rows)
            advance(int(trust.starts[last] - trust.starts[first]))


def write_clusters(database: Database, labels: pd.DataFrame) -> None:
    rows = list(zip(labels["user"].tolist(), labels["cluster"].tolist(), strict=True))
    write_rows(database, "set_clusters", rows, "Writing cluster labels")


def write_lists(database: Database, state: GraphState, users: list[str], blocks: Iterator[pd.DataFrame]) -> None:
    """Replace all the users' RECOMMENDED edges. Each block holds whole lists, best first."""
    first = next(blocks)  # a bad option fails here, before anything is marked or written
    without_list = set(users)
    with states.marked_unfinished(database, state, LISTS), task("Writing lists", len(users)) as advance:
        for lists in chain([first], blocks):
            (owners, names), (columns, items) = pd.factorize(lists["user"]), pd.factorize(lists["item"])
            edges = Rows(starts_of(np.bincount(owners)), columns, lists["score"].to_numpy())
            _replace_lists(database, names.tolist(), items.tolist(), edges)
            without_list.difference_update(names.tolist())
            advance(len(names))
        _replace_lists(database, list(without_list), [], Rows.empty(len(without_list)))


def _replace_lists(database: Database, users: list[str], items: list[str], edges: Rows) -> None:
    ends = element_ids(database, "find_users", users, "Users"), element_ids(database, "find_items", items, "Items")
    write_edges(database, "replace_recommended", edges, ends, "RECOMMENDED", every_user=True)
