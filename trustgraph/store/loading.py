"""A Dataset into the graph. A load is known by its content, and one that was cut short goes on where it stopped."""

import json
from collections import Counter
from collections.abc import Sized
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import neo4j
import numpy as np

from trustgraph.data.dataset import Dataset, EdgeTable
from trustgraph.data.rescaling import on_scales
from trustgraph.data.scales import Range, rating_scale_of, spanning
from trustgraph.data.table import ITEMS, counted
from trustgraph.errors import StoreError
from trustgraph.io.sanity_checks import check_ids_match
from trustgraph.store import state as states
from trustgraph.store.batches import rows_by_user, write_batches, write_rows
from trustgraph.store.database import Database
from trustgraph.store.item_details import stored_category
from trustgraph.store.lock import Lock
from trustgraph.store.moderation import unmatched_notes, write_verdicts
from trustgraph.store.reading import user_ids
from trustgraph.store.state import LOAD, REPLACE, edge_keys, keys_of

KINDS = {
    "users": "users",
    "items": "items",
    "ratings": "ratings",
    "trusts": "trust edges",
    "seen": "seen pairs",
    "dismissed": "dismissals",
    "verdicts": "verdicts",
}
TABLES: dict[str, EdgeTable] = {"ratings": "ratings", "trusts": "trust", "seen": "seen", "dismissed": "dismissed"}
ANY_LOAD = "load "  # how the key of each unfinished load's node begins


@dataclass(frozen=True)
class LoadReport:
    """For users, items, ratings, trusts, seen, dismissed and verdicts: how many were read, were new, and changed."""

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


def add(lock: Lock, data: Dataset) -> LoadReport:
    """Merge the data into the graph's."""
    database, state = lock.database, lock.state
    states.require_finished(state, REPLACE)
    data = on_scales(data, state.scales.rating or _scale_so_far(database, data), state.scales.trust)
    check_ids_match(data, user_ids(database))
    load, others = ANY_LOAD + _digest(data), [each for each in state.unfinished if each != LOAD]
    strength = None if len(data.trust) else state.strength
    begun = {"unfinished": [*others, LOAD], "scales": data.scales, "strength": strength}
    lock.change_state(begun, along_with="begin_load", load=load)
    if state.scales.rating is None and data.scales.rating:  # until now, `rate` took any number
        states.await_edits(database)
        lock.change_state({"scales": data.scales._replace(rating=_scale_so_far(database, data) or data.scales.rating)})
    report = write_dataset(lock, data, load)
    rows = map(len, (data.ratings, data.trust, data.seen, data.items))
    # Format 1 knew only a load's size.
    owed = state.loading if any(map(int.__lt__, rows, state.loading, strict=False)) else None
    if owed or database.read("other_loads", load=load):
        report.notes.append(
            "Another load is still cut short: run that one again too. Its rows then count as the later."
        )
        others.append(LOAD)
    lock.change_state({"unfinished": others, "loading": owed}, along_with="end_loads", loads=load)
    return report


def abandon(lock: Lock) -> bool:
    """Accept what cut-short loads wrote as all that there is. Say whether there was one."""
    states.require_finished(lock.state, REPLACE)
    others = [each for each in lock.state.unfinished if each != LOAD]
    lock.change_state({"unfinished": others, "loading": None}, along_with="end_loads", loads=ANY_LOAD)
    return LOAD in lock.state.unfinished


def write_dataset(lock: Lock, data: Dataset, load: str) -> LoadReport:
    """Write what the load with this key has yet to write, less what was removed or forgotten since it began."""
    before, done = states.counts(lock.database), _progress(lock, load)["done"]
    users = list(zip(data.user_ids.ids, keys_of(data.user_ids.ids).tolist(), strict=True))
    write_rows(lock, "merge_users", users, "Writing users", load=load, done=None)
    write_rows(lock, "merge_items", data.item_ids.ids, "Writing items", load=load, done=None)
    details = _details(data)

    def described(first: int, last: int) -> dict[str, Any]:
        return {"rows": details[first:last], "load": load, "done": last}

    if done < len(details):
        sizes = np.ones(len(details), np.int64)
        write_batches(lock, "describe_items", sizes, described, "Writing item details", done)
    tallies, offset = {}, len(details)
    for kind, table in TABLES.items():
        tallies[kind] = _write_edges(lock, data, kind, load, offset, done)
        offset += len(getattr(data.interactions, table).indices)
    tallies["verdicts"] = verdicts = write_verdicts(lock, data, load)
    if any(before[kind] for kind in ("seen", "imputed", "imputed_trusts", "recommended")):
        write_rows(lock, "drop_superseded", data.user_ids.ids, "Dropping what is superseded")

    after, notes = states.counts(lock.database), data.notes + unmatched_notes(verdicts["unmatched"])
    if outdated := sum(tally["outdated"] for tally in tallies.values()):
        notes.append(f"Skipped {counted(outdated, 'row')} for which the graph has a newer value.")
    new = {kind: verdicts["new"] if kind == "verdicts" else max(0, after[kind] - before[kind]) for kind in KINDS}
    if before["items"] and 0 < new["items"] == len(data.item_ids) and data.ratings.empty and data.seen.empty:
        notes.append("None of these items was in the graph. If they should be, see whether ids lost leading zeros.")
    changed = {kind: tallies[kind]["changed"] if kind in tallies else 0 for kind in KINDS}
    return LoadReport(sizes_of(data), new, changed, notes)


def sizes_of(data: Dataset) -> dict[str, int]:
    tables: list[Sized] = [
        data.user_ids,
        data.item_ids,
        data.ratings,
        data.trust,
        data.interactions.seen.indices,
        data.dismissed,
        data.verdicts,
    ]
    return dict(zip(KINDS, map(len, tables), strict=True))


def _write_edges(lock: Lock, data: Dataset, kind: str, load: str, offset: int, done: int) -> Counter[str]:
    """A load's progress counts the rows of all its stages. This stage's are edges, and start at `offset`."""
    table, users = TABLES[kind], data.user_ids.ids
    edges, start = getattr(data.interactions, table), max(0, done - offset)
    if start >= len(edges.indices):
        return Counter()
    ends, user_keys = users if table == "trust" else data.item_ids.ids, keys_of(users)
    names, sources = np.array(ends, object), edges.row_indices()
    source_keys, end_keys = user_keys[sources], keys_of(ends)[edges.indices]
    keys = edge_keys(table, source_keys, end_keys)
    if (times := data.times(table)) is not None:  # as microseconds since 1970, with None for a missing time
        times = np.where(np.isnat(times), np.array(None), times.astype(np.int64))
    extras = times, keys, end_keys if table == "trust" else None

    def parameters(first: int, last: int) -> dict[str, Any]:
        part, low, high = edges._replace(indptr=edges.indptr.clip(first, last)), sources[first], sources[last - 1] + 1
        rows = zip(rows_by_user(part, users, names, low, high, *extras), user_keys[low:high].tolist(), strict=True)
        return {"rows": [[*row, key] for row, key in rows if row[1]], "load": load, "done": offset + last}

    sizes = np.ones(len(sources), np.int8)
    tally = write_batches(lock, f"load_{table}", sizes, parameters, f"Writing {KINDS[kind]}", start)
    removed, forgotten, deleted = _progress(lock, load).values("removed", "forgotten", "deleted")
    due = ~np.isin(keys, removed) & ~np.isin(source_keys, forgotten)
    due &= ~np.isin(end_keys, forgotten if table == "trust" else keys_of(deleted or []))
    if tally["written"] < due[start:].sum():  # a failed MATCH drops its row without a word
        lock.write("rewind_load", load=load, done=offset + start)
        raise StoreError("Another client deleted users or items during the load. Run it again.")
    return tally


def _progress(lock: Lock, load: str) -> neo4j.Record:
    """How many rows the load has `done`, and the edges `removed`, users `forgotten` and items `deleted` meanwhile."""
    return lock.write("load_progress", load=load)[0]


def _details(data: Dataset) -> list[list[Any]]:
    """Each described item's id and details, in an order that doesn't depend on the file's."""
    items = data.items.reindex(columns=ITEMS.all_roles)
    items = items.dropna(subset=ITEMS.all_roles[1:], how="all").sort_values("item")
    rows = items.astype(object).where(items.notna(), None).to_numpy().tolist()
    return [
        [item, title, stored_category(category), released and released.date().isoformat(), hidden]
        for item, title, category, released, hidden in rows
    ]


def _digest(data: Dataset) -> str:
    """The same for the same rows, whatever their order or their file's format."""
    digest = sha256(json.dumps([data.user_ids.ids, data.item_ids.ids, _details(data)]).encode())
    for table in TABLES.values():
        times = data.times(table)
        for array in (*getattr(data.interactions, table), *([] if times is None else [times.view(np.int64)])):
            digest.update(np.ascontiguousarray(array))
    for row in sorted(zip(data.verdicts["user"], data.verdicts["verdict"], strict=True)):
        digest.update(json.dumps(row).encode())
    return digest.hexdigest()


def _scale_so_far(database: Database, data: Dataset) -> Range | None:
    """Ratings given one at a time set no scale, but the first load's must hold them."""
    low, high = database.read("rating_range")[0]
    if low is None or data.ratings.empty:
        return None
    return spanning((low, high), data.scales.rating or rating_scale_of(data.ratings["rating"]))
