"""A Dataset into the graph. Each step is safe to repeat, so running a cut-short load again finishes it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.rows import Array
from trustgraph.data.scales import Range, rating_scale_of, spanning
from trustgraph.errors import StoreError
from trustgraph.home import private_folder
from trustgraph.progress import task
from trustgraph.store import state as states
from trustgraph.store.batches import element_ids, write_edges, write_rows
from trustgraph.store.database import Database
from trustgraph.store.reading import read_dataset, user_ids
from trustgraph.store.state import LOAD, REPLACE, GraphState

KINDS = {"users": "users", "items": "items", "ratings": "ratings", "trusts": "trust edges", "seen": "seen pairs"}


@dataclass(frozen=True)
class LoadReport:
    """For users, items, ratings, trusts and seen: how many the data held, how many were new, and how many changed."""

    read: dict[str, int]
    new: dict[str, int]
    changed: dict[str, int]
    notes: list[str]

    def __str__(self) -> str:
        lines = [
            f"{count:>12,} {KINDS[kind]} ({self.new[kind]:,} new"
            + (f", {self.changed[kind]:,} changed)" if self.changed[kind] else ")")
            for kind, count in self.read.items()
            if count
        ]
        return "\n".join(["Loaded:", *lines, *self.notes])


def add(database: Database, state: GraphState, data: Dataset) -> LoadReport:
    """Merge the data into the graph's. Call with the lock held."""
    states.require_finished(state, REPLACE)
    data = data.on_scales(state.scales.rating or _scale_so_far(database, data), state.scales.trust)
    data.check_ids_match(user_ids(database))
    rows = [len(table) for table in (data.ratings, data.trust, data.seen, data.items)]
    owed = list(map(max, rows, state.loading or rows))  # a smaller load can't be the one that was cut short
    changes = {"scales": data.scales, "loading": owed, "strength": None if len(data.trust) else state.strength}
    with states.marked_unfinished(database, state, LOAD, **changes) as outcome:
        report = _write(database, data)
        outcome.update({"loading": None} if rows == owed else {"unfinished": state.unfinished})
    return report


def _scale_so_far(database: Database, data: Dataset) -> Range | None:
    """Ratings given one at a time set no scale, but the first load's must hold them."""
    low, high = database.read("rating_range")[0]
    return (
        None
        if low is None or data.ratings.empty
        else spanning((low, high), data.scales.rating or rating_scale_of(data.ratings["rating"]))
    )


def replace_all(database: Database, state: GraphState, data: Dataset, backup: Path) -> LoadReport:
    """Put the data in place of the graph's, which is first exported to `backup`. Call with the lock held."""
    data = data.on_scales(None, None)
    data.check_ids_match()
    held = states.counts(database)
    if REPLACE not in state.unfinished and held["users"]:
        with task("Keeping a copy of the old data"):
            read_dataset(database, state.scales, salvage=True).write(private_folder(backup))
    with states.marked_unfinished(database, state, REPLACE) as outcome:
        if held["users"] or held["items"]:
            with task("Deleting the old data"):
                for step in ("delete_item_edges", "delete_user_edges", "delete_nodes"):
                    database.write_in_transactions(step)
        report = _write(database, data)
        outcome.update(
            unfinished=[], fits=[], strength=None, scales=data.scales, loading=None, erased=len(state.forgotten)
        )
    return report


def _write(database: Database, data: Dataset) -> LoadReport:
    before, community = states.counts(database), data.community
    users = element_ids(database, "merge_users", data.user_ids.ids, "Writing users")
    items = element_ids(database, "merge_items", data.item_ids.ids, "Writing items")
    described = data.items.dropna(subset=["title", "category"], how="all")
    if len(described):
        rows = described.astype(object).where(described.notna(), None).to_numpy().tolist()
        write_rows(database, "describe_items", rows, "Writing titles and categories")

    changed = dict.fromkeys(KINDS, 0)
    for kind, names, edges, ends, extras in (
        ("ratings", "load_ratings", community.ratings, items, _microseconds(data.times("ratings"))),
        ("trusts", "load_trust", community.trust, users, None),
        ("seen", "load_seen", community.seen, items, None),
    ):
        if len(edges.columns):
            records = write_edges(database, names, edges, (users, ends), f"Writing {KINDS[kind]}", extras)
            if sum(written for written, _ in records) < len(edges.columns):
                raise StoreError("Another client deleted users or items during the load. Run it again.")
            changed[kind] = sum(count for _, count in records)
    if any(before[kind] for kind in ("seen", "imputed", "imputed_trusts", "recommended")):
        write_rows(database, "given_users drop_superseded", data.user_ids.ids, "Dropping what is superseded", "users")

    after = states.counts(database)
    return LoadReport(sizes_of(data), {kind: max(0, after[kind] - before[kind]) for kind in KINDS}, changed, data.notes)


def sizes_of(data: Dataset) -> dict[str, int]:
    sizes = len(data.user_ids), len(data.item_ids), len(data.ratings), len(data.trust), len(data.community.seen.columns)
    return dict(zip(KINDS, sizes, strict=True))


def _microseconds(times: Array | None) -> Array | None:
    """Since 1970, with None for a missing time."""
    return None if times is None else np.where(np.isnat(times), np.array(None), times.astype(np.int64))
