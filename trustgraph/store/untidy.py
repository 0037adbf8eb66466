"""What to make of nodes and edges that other clients wrote: a doubled edge resolves by date, and an invalid one is
left out and named."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from math import isfinite
from typing import Any

from trustgraph._util.limits import ID_CHARACTERS
from trustgraph.data.ids import id_fault, is_id
from trustgraph.data.scales import Range
from trustgraph.data.schema import Schema
from trustgraph.errors import InvalidDataWarning
from trustgraph.store.database import Database
from trustgraph.store.raw_rows import UNDATED

NAMED = 10


def tidy_rows(
    database: Database, users: Sequence[str], scale: Range, trust_only: bool = False
) -> tuple[dict[str, list[Any]], list[str]]:
    """A valid, dated raw row for each user, and what is wrong with the edges that it lacks.

    An edge that is being deleted reads as one with no properties, so a fault counts only if a second look finds it too.
    """
    types = [database.schema.trusts] if trust_only else database.schema.data_types
    rows, faults = _read_edges(database, users, scale, types)
    again = _read_edges(database, list(dict.fromkeys(user for user, _ in faults)), scale, types)[1] if faults else {}
    return rows, [fault for edge, fault in faults.items() if edge in again]


def invalid_nodes(database: Database) -> list[str]:
    """What is wrong with each node that has no usable id."""
    user, item = f"A {database.schema.user}", f"An {database.schema.item}"

    def look() -> dict[str, str]:
        return {
            node: f"{user if is_user else item} node {_id_fault(name)}, and {edges:,} edges"
            for node, is_user, name, edges in database.read("doubtful_nodes", longest=ID_CHARACTERS)
            if not is_id(name)
        }

    first = look()
    return [fault for node, fault in look().items() if node in first] if first else []


def report(faults: list[str]) -> list[str]:
    """Warn of the faults, and give the same text as a note."""
    if not faults:
        return []
    rest = [f"and {len(faults) - NAMED:,} more"] if len(faults) > NAMED else []
    heading = f"Left out as invalid: {len(faults):,}. Mend or delete each with Cypher."
    note = "\n  ".join([heading, *(f"{fault}." for fault in faults[:NAMED] + rest)])
    warnings.warn(note, InvalidDataWarning, stacklevel=1)
    return [note]


def _read_edges(
    database: Database, users: Sequence[str], scale: Range, types: Sequence[str]
) -> tuple[dict[str, list[Any]], dict[tuple[str, str], str]]:
    kept: dict[tuple[str, str], dict[str, tuple[float, int]]] = defaultdict(dict)
    faults, schema = {}, database.schema
    records = database.read("edge_by_edge", users=users, types=list(types))
    # The latest comes last, and so wins. Between equals the server's id decides, so that every reader agrees.
    for user, kind, end, value, time, edge in sorted(records, key=_by_age):
        if fault := _edge_fault(schema, user, kind, end, value, scale if kind == schema.rated else (-1, 1)):
            faults[user, edge] = fault
            continue
        if time is False:
            faults[user, edge] = (
                f"The {kind} edge from {user!r} to {end!r} has an `{schema.at}` that isn't a date: it is undated"
            )
        kept[user, kind][end] = value, UNDATED if time is False else time
    rows = {}
    for user in users:
        tables = [kept[user, kind] for kind in schema.data_types]
        ends = [list(table) for table in tables]
        values, times = ([[edge[part] for edge in table.values()] for table in tables] for part in (0, 1))
        rows[user] = [user, ends[0], values[0], ends[1], values[1], ends[2], *times[:3], ends[3], times[3]]
    return rows, faults


def _by_age(record: Any) -> tuple[int, int, str]:
    *_, time, edge = record
    return UNDATED if time is False else time, len(edge), edge


def _edge_fault(schema: Schema, user: str, kind: str, end: object, value: Any, scale: Range) -> str | None:
    if not is_id(end):
        return f"The node at the end of a {kind} edge from {user!r} {_id_fault(end)}"
    edge, what = f"The {kind} edge from {user!r} to {end!r}", schema.rating if kind == schema.rated else schema.value
    if kind == schema.trusts and end == user:
        return f"{edge} is self-trust"
    if value is None:
        return f"{edge} has no {what}"
    if type(value) not in (int, float) or not isfinite(value):
        return f"{edge} has the {what} {value!r:.60}, which isn't a number"
    if not scale[0] <= value <= scale[1]:
        return f"{edge} has the {what} {value!r}, outside the scale of {scale[0]:g} to {scale[1]:g}"
    return None


def _id_fault(value: object) -> str:
    if isinstance(value, str):
        return f"has an id that {id_fault(value)}"
    return "has no id" if value is None else f"has the id {value!r:.60}, which isn't a string"
