"""One catch-up: from a snapshot to the graph as it is now, fetching only what differs."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.models.model import Model
from trustgraph.models.snapshot import Snapshot
from trustgraph.store import changes, reading
from trustgraph.store.database import Database
from trustgraph.store.item_details import items_frame
from trustgraph.store.state import GraphState, read_state, require_same_data


class Progress(NamedTuple):
    """How far a model has caught up."""

    snapshot: Snapshot
    bookmark: str | None = None  # the snapshot has every commit up to this one
    items: changes.Nodes | None = None  # the scan behind it


def catch_up(database: Database, state: GraphState, old: Progress, check: Callable[[], None]) -> Progress:
    """The new snapshot is ready to answer at full speed. `check` is called between steps, and may raise."""
    bookmark, snapshot = database.bookmark(), old.snapshot
    if bookmark and bookmark == old.bookmark:
        return old
    data, item_ids = snapshot.interactions, snapshot.item_ids
    items, users = changes.scan_items(database, check), []
    details, deleted = changes.changed_items(items, old.items, data, item_ids)
    if snapshot.follows_users:
        users = changes.changed_users(database, items, data, snapshot.user_ids, item_ids, state.scales.rating, check)
    else:
        details = {item: each for item, each in details.items() if item in item_ids}
    verdicts = reading.read_verdicts(database)
    judged = not np.array_equal(Dataset(verdicts=verdicts).verdicts_on(snapshot.user_ids), data.verdicts)
    if users or details or judged or snapshot.deleted != set(deleted):
        # What is invalid is for its own user's answers, and for `status`, to report.
        rows, _ = reading.read_edges(database, users, state.scales)
        check()
        snapshot = snapshot.updated(replace(rows, items=items_frame(details), verdicts=verdicts), users, deleted)
    require_same_data(read_state(database), state)
    if snapshot is not old.snapshot:
        warm_up(snapshot.model)
    return Progress(snapshot, bookmark, items)


def warm_up(model: Model) -> None:
    """A model builds its tables, and loads its kernels, for its first list."""
    user, item = (ids.names(range(min(1, len(ids)))) for ids in (model.user_ids, model.item_ids))
    model.recommend(user, 1, deny=item)
