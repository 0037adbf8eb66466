"""What to make of nodes and edges that other clients wrote: a doubled edge resolves by date, and an invalid one is
left out and named."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from math import isfinite
from typing import Any

from trustgraph._util.limits import ID_CHARACTERS
from trustgraph.data.ids import id_fault, is_id
from trustgraph.data.scales import Range
from trustgraph.data.schema import Link, Nodes
from trustgraph.data.table import counted
from trustgraph.errors import InvalidDataWarning
from trustgraph.store.database import Database
from trustgraph.store.exclusion import excluded_among
from trustgraph.store.raw_rows import UNDATED

NAMED = 10
TRUST = 1  # its place in `Schema.links`


def tidy_rows(
    database: Database, users: Sequence[str], scale: Range, trust_only: bool = False
) -> tuple[dict[str, list[Any]], list[str]]:
    """A valid, dated raw row for each user, and what is wrong with the edges that it lacks.

    An edge that is being deleted reads as one with no properties, so a fault counts only if a second look finds it too.
    """
    rows, faults = _read_edges(database, users, scale, trust_only)
    faulty = list(dict.fromkeys(user for user, _ in faults))
    again = _read_edges(database, faulty, scale, trust_only)[1] if faults else {}
    return rows, [fault for edge, fault in faults.items() if edge in again]


def invalid_nodes(database: Database) -> list[str]:
    """What is wrong with each node that has no usable id, or none of its own."""
    kinds = {True: database.schema.users, False: database.schema.items}

    def look() -> dict[str, str]:
        return {
            node: f"{_one(kinds[user].label)} node {_id_fault(name, kinds[user])}, and {counted(edges, 'edge')}"
            for node, user, name, edges in database.read("doubtful_nodes", longest=ID_CHARACTERS)
            if not is_id(name)
        }

    first = look()
    faults = [fault for node, fault in look().items() if node in first] if first else []
    shared = database.read("shared_ids") if database.schema.attached else []
    return faults + [
        f"{nodes:,} {kinds[is_user].label} nodes have the {kinds[is_user].id} {name!r:.60}: they count as one"
        for is_user, name, nodes in shared
    ]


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
    database: Database, users: Sequence[str], scale: Range, trust_only: bool
) -> tuple[dict[str, list[Any]], dict[tuple[str, str], str]]:
    kept: dict[tuple[str, int], dict[str, tuple[float, int]]] = defaultdict(dict)
    faults, schema = {}, database.schema
    links = [*schema.links.values()]
    records = database.read("edge_by_edge", users=schema.users.stored_ids(users), trust_only=trust_only)
    gone = excluded_among(database, chain(users, (end for _, kind, end, *_ in records if kind == TRUST)))
    # The latest comes last, and so wins. Between equals the server's id decides, so that every reader agrees.
    for user, kind, end, value, time, edge in sorted(records, key=_by_age):
        link, nodes = links[kind], schema.users if kind == TRUST else schema.items
        if gone and (user in gone or (kind == TRUST and is_id(end) and end in gone)):
            continue
        if not is_id(end):
            faults[user, edge] = f"The node at the end of a {_name(link)} from {user!r} {_id_fault(end, nodes)}"
        elif (
            fault := "is self-trust"
            if (kind, end) == (TRUST, user)
            else _value_fault(link, value, (-1, 1) if kind else scale)
        ):
            faults[user, edge] = f"The {_name(link)} from {user!r} to {end!r} {fault}"
        else:
            kept[user, kind][end] = value, UNDATED if time is False else time
            if time is False:
                undated = f"has an `{link.at}` that isn't a date: it is undated"
                faults[user, edge] = f"The {_name(link)} from {user!r} to {end!r} {undated}"
    rows = {}
    for user in users:
        tables = [kept[user, kind] for kind in range(len(links))]
        ends = [list(table) for table in tables]
        values, times = ([[edge[part] for edge in table.values()] for table in tables] for part in (0, 1))
        rows[user] = [user, ends[0], values[0], ends[1], values[1], ends[2], *times[:3], ends[3], times[3]]
    return rows, faults


def _by_age(record: Any) -> tuple[int, int, str]:
    *_, time, edge = record
    return UNDATED if time is False else time, len(edge), edge


def _name(link: Link) -> str:
    return f"{link.via} node" if link.via else f"{' or '.join(link.types)} edge"


def _one(label: str) -> str:
    return f"An {label}" if label[0] in "AEIO" else f"A {label}"


def _value_fault(link: Link, value: Any, scale: Range) -> str | None:
    if value is None:
        return f"has no {link.value}"
    if type(value) not in (int, float) or not isfinite(value):
        return f"has the {link.value} {value!r:.60}, which isn't a number"
    if not scale[0] <= value <= scale[1]:
        full = link.scale if isinstance(link.scale, float) else 1  # trust was divided by it
        return f"has the {link.value} {value * full!r}, outside the scale of {scale[0] * full:g} to {scale[1] * full:g}"
    return None


def _id_fault(value: object, nodes: Nodes) -> str:
    if isinstance(value, dict):  # see `data/translation.py`
        value = value["odd"]
    elif isinstance(value, str):
        return f"has an id that {id_fault(value)}"
    wanted = "a whole number" if nodes.integer_ids else "a string"
    return f"has no {nodes.id}" if value is None else f"has the {nodes.id} {value!r:.60}, which isn't {wanted}"
