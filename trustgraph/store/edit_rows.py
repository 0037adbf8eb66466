"""The rows of a batch of edits: checked, merged where they repeat, and sorted, so that writers lock in one order."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from math import inf
from numbers import Real
from sys import float_info
from typing import Literal, NamedTuple, cast

from trustgraph.data.ids import as_id
from trustgraph.errors import InputError
from trustgraph.store.item_details import stored_details

type Table = Literal["ratings", "trust", "seen", "dismissed", "items"]
type Row = Mapping[str, object]

COLUMNS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {  # the ids, and the rest
    "ratings": (("user", "item"), ("rating", "at")),
    "trust": (("user", "other"), ("value", "at")),
    "seen": (("user", "item"), ("at",)),
    "dismissed": (("user", "item"), ("at",)),
    "items": (("item",), ("title", "category", "released", "hidden")),
}


class EdgeRow(NamedTuple):
    user: str
    end: str
    value: float
    time: int | None  # microseconds since 1970; None is now


def edge_rows(table: Table, rows: Iterable[Row]) -> list[EdgeRow]:
    """Of the rows for one pair, the latest wins, and then the last."""

    def edge(ids: tuple[str, ...], row: Row) -> EdgeRow:
        user, end = ids
        value = _number(row.get("rating"), "rating") if table == "ratings" else _trust(row.get("value", 1.0))
        if table == "trust" and user == end:
            raise InputError(f"{user!r} can't trust themself: name another user.")
        return EdgeRow(user, end, value, _microseconds(row.get("at")))

    edges = sorted(_checked(table, rows, edge), key=lambda edge: (*edge[:2], inf if edge.time is None else edge.time))
    return list({edge[:2]: edge for edge in edges}.values())


def item_rows(rows: Iterable[Row]) -> list[tuple[str, dict[str, object]]]:
    """Each item with the details to change, as the graph holds them."""
    merged: dict[str, dict[str, object]] = {}
    names = COLUMNS["items"][1]
    for item, details in _checked("items", rows, lambda ids, row: (ids[0], stored_details(*map(row.get, names)))):
        merged.setdefault(item, {}).update(details)
    return sorted(merged.items())


def id_rows(table: Table, rows: Iterable[Row]) -> list[tuple[str, ...]]:
    return sorted(set(_checked(table, rows, lambda ids, row: ids)))


def _checked[T](table: Table, rows: Iterable[Row], convert: Callable[[tuple[str, ...], Row], T]) -> list[T]:
    if table not in COLUMNS:
        raise InputError(f"There is no table {table!r}. The tables are {', '.join(COLUMNS)}.")
    (ids, others), rows, converted = COLUMNS[table], list(rows), []
    for number, row in enumerate(rows, 1):
        try:
            if not isinstance(row, Mapping) or row.keys() - {*ids, *others}:
                raise InputError(f"A row of {table} is a dict of {', '.join(ids + others)}, not {row!r:.80}.")
            converted.append(convert(tuple(as_id(row.get(name), name.replace("other", "user")) for name in ids), row))
        except InputError as error:
            if len(rows) == 1:
                raise
            raise InputError(f"Row {number}: {error} No row was written.") from None
    return converted


def _number(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not abs(cast(float, value)) <= float_info.max:
        raise InputError(f"The {what} must be a number, not {value!r:.60}.")
    return float(value)


def _trust(value: object) -> float:
    if not -1 <= (number := _number(value, "trust value")) <= 1:
        raise InputError(f"The trust value {number:g} is outside -1 (distrust) to 1 (full trust).")
    return number


def _microseconds(at: object) -> int | None:
    """A time with no zone is in UTC, as in a file."""
    if at is None:
        return None
    try:
        time = datetime.fromisoformat(str(at))
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError, ValueError:
        raise InputError(f"The time {at!r:.60} can't be read. Write it as 2024-03-31T18:30:00Z.") from None
    return (time - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)
