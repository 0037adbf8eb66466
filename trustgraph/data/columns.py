"""Which row is the header, and which column plays which role. What could be read two ways is refused."""

from __future__ import annotations

import re
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from trustgraph.data.headings import (
    FALLBACK,
    ITEMS,
    PAIRS,
    RATINGS,
    TOP_ROWS,
    TRUST,
    Kind,
    is_known,
    is_row_number,
    names_columns,
    rank,
)
from trustgraph.data.marks import Mark, mark_in
from trustgraph.data.options import ReadOptions
from trustgraph.data.table import Faults, Table, as_text, counted, is_blank, quoted
from trustgraph.data.values import look_like_dates, numeric
from trustgraph.errors import InputError

_SAMPLE_ROWS = 1_000
_HEADING_LIKE = re.compile(r"(?i:.*[ _]id|(user|node|person)[ _]?[12ab])|.*[a-z]I[dD]")


class Layout(NamedTuple):
    columns: dict[str, pd.Series[Any]]  # by role, indexed by line
    notes: list[str]
    by_position: bool  # whether nothing but their order gave the columns their roles
    mark: Mark | None


def lay_out(table: Table, kind: Kind, options: ReadOptions, faults: Faults) -> Layout:
    filled: Any = ~table.cells.apply(is_blank).to_numpy(bool)
    table, filled = table._replace(cells=table.cells[filled.any(axis=1)]), filled[filled.any(axis=1)]
    if table.cells.empty and table.names is None:
        if table.unit == "line":
            raise InputError(f"{table.name} is empty.")
        return Layout({role: pd.Series(dtype="str") for role in kind.ids}, [], False, None)
    stated, notes = options.columns(kind.name), list[str]()
    if table.names is None and (place := _header_place(table, kind, options)) is not None:
        table, filled = _below_header(table, filled, place, notes)
    width = _width(table, filled, stated)
    surplus = table.cells.index[filled[:, width:].any(axis=1)].to_series()
    faults.add(surplus, lambda _: f"there are more than {counted(width, 'cell')}: quote any that holds the separator")

    used = [place for place in range(width) if filled[:, place].any()]
    if stated is not None:
        places = _stated_places(table, kind, stated, width)
    elif table.names is not None:
        places = _named_places(table, kind, used, notes)
    else:
        places = _usual_places(table, kind, used)
        notes.append(f"{table.name} has no header: its columns were read as {', '.join(places.values())}.")
    mark = mark_in(table.names or [], table.name)
    names = table.names or [""] * width
    if ignored := [quoted(names[place]) if names[place] else str(place + 1) for place in used if place not in places]:
        notes.append(f"Ignored {counted(len(ignored), 'column')} of {table.name}: {', '.join(ignored)}.")
    columns = {role: table.cells[place] for place, role in places.items()}
    return Layout(columns, notes, stated is None and table.names is None, mark)


def _top_rows(table: Table, count: int) -> list[list[str]]:
    return [list(map(str, row)) for row in table.cells.head(count).astype(object).fillna("").to_numpy()]


def _header_place(table: Table, kind: Kind, options: ReadOptions) -> int | None:
    if options.header is False:
        return None
    rows = _top_rows(table, TOP_ROWS)
    sizes = [sum(map(bool, row)) for row in rows]
    first = next((place for place, size in enumerate(sizes) if size > 1), 0)
    named = [place for place, row in enumerate(rows) if names_columns(row)]
    for place in named:
        if sum(any(rank(cell, role) is not None for cell in rows[place]) for role in kind.roles) >= len(kind.ids):
            if place and not options.header:
                _check_only_titles_above(table, place)
            return place
    if options.header or first in named:
        return first
    if max(sizes) == 1 and is_known("".join(rows[0])):
        return 0
    return first if _has_unknown_header(table, kind, first) else None


def _check_only_titles_above(table: Table, place: int) -> None:
    """A row right above the header with the shape of the row below it is data, not a title."""
    rows, lines = _top_rows(table, place + 2)[place - 1 :], table.cells.index
    shapes = [(numeric(pd.Series(row)).isna().tolist(), list(map(bool, row))) for row in rows]
    if len(rows) == 3 and shapes[0] == shapes[2] and lines[place - 1] + 1 == lines[place]:
        raise InputError(
            f"{table.name}, {table.unit} {lines[place]}: this looks like a header, with data above it. "
            "Say --header to skip the rows above it, or --no-header to read them all."
        )


def _has_unknown_header(table: Table, kind: Kind, place: int) -> bool:
    """A first row of words above a column of numbers is a header. One that merely might be is refused."""
    row = _top_rows(table, place + 1)[place]
    below = [as_text(column) for _, column in table.cells.iloc[place + 1 : _SAMPLE_ROWS].items()]
    if row[:2] == ["0", "1"] and len(below[0]) and numeric(below[0]).isna().all():
        return True  # as pandas writes for a frame with no column names
    if numeric(pd.Series(row)).notna().any() or look_like_dates(pd.Series(row[-1:])):
        return False
    if any(column.isin([cell for cell in row if cell]).any() for column in below):
        return False
    over_numbers = any(
        cell and len(column) and (numeric(column).notna().all() or look_like_dates(column))
        for cell, column in zip(row, below, strict=True)
    )
    suggestive = any(is_known(cell) or _HEADING_LIKE.fullmatch(cell) for cell in row)
    if over_numbers and suggestive:
        return True
    if over_numbers or suggestive:
        raise InputError(
            f"{table.name}, {table.unit} {table.cells.index[place]}: {_listed(row)} may be a header or data. "
            f"Say --header with the roles in order, such as {kind.flag} {','.join(kind.roles[:3])}, or --no-header."
        )
    return False


def _below_header(table: Table, filled: Any, place: int, notes: list[str]) -> tuple[Table, Any]:
    if place:
        notes.append(f"Skipped {counted(place, 'row')} above the header of {table.name}.")
    names, cells, filled = _top_rows(table, place + 1)[place], table.cells.iloc[place + 1 :], filled[place + 1 :]
    again = cells
    for column, name in enumerate(names):  # files that were joined end to end repeat their header
        again = again[as_text(again[column]).str.lstrip("\ufeff") == name]
    if len(again) and sum(map(bool, names)) > 1:
        notes.append(f"Skipped {counted(len(again), 'repeat')} of the header of {table.name}.")
        cells, filled = cells.drop(again.index), filled[~cells.index.isin(again.index)]
    return table._replace(cells=cells, names=names), filled


def _width(table: Table, filled: Any, stated: list[str] | None) -> int:
    """The columns that belong to the table: up to the last that has a name, or that most rows fill."""
    if table.names is not None:
        return max((place + 1 for place, name in enumerate(table.names) if name), default=0)
    usual = int(np.flatnonzero(filled.mean(axis=0) > 0.5).max(initial=0)) + 1
    return max(usual, min(len(stated or ()), filled.shape[1]))


def _stated_places(table: Table, kind: Kind, stated: list[str], width: int) -> dict[int, str]:
    places = {place: role for place, role in enumerate(stated) if role != "_"}
    roles = list(places.values())
    if not set(kind.ids) <= set(roles) <= set(kind.roles) or len(set(roles)) < len(roles):
        raise InputError(
            f"{kind.flag} {','.join(stated)} must name {' and '.join(kind.ids)}, and no role twice. "
            f"The roles are {', '.join(kind.roles)}, and _ skips a column."
        )
    if max(places) >= width:
        raise InputError(f"{kind.flag} names {len(stated)} columns, and {table.name} has {width}.")
    return places


def _named_places(table: Table, kind: Kind, used: list[int], notes: list[str]) -> dict[int, str]:
    names = table.names or []
    claims = [(rank(name, role), role, place) for place, name in enumerate(names) for role in kind.roles]
    if kind is ITEMS:
        claims += [(1, "item", place) for place, name in enumerate(names) if name.strip().lower() == "id"]
    ranked = sorted((surety, role, place) for surety, role, place in claims if surety is not None)
    places: dict[int, str] = {}
    for surety, role, place in ranked:
        if role in places.values() or place in places:
            continue
        rivals = [other for *claim, other in ranked if claim == [surety, role] and other not in places]
        if len(rivals) > 1:
            _refuse(table, kind, f"the {role} could be any of {_listed([names[other] for other in rivals])}")
        places[place] = role

    missing = [role for role in kind.ids if role not in places.values()]
    unknown = [place for place in used if place not in places and not is_row_number(names[place])]
    if missing:
        _check_kind(table, kind)
        undirected = kind is TRUST and all(
            rank(names[place], role) == FALLBACK for place, role in places.items() if role in kind.ids
        )
        if len(missing) > 1 or len(unknown) != 1 or not places or undirected or is_known(names[unknown[0]]):
            _refuse(table, kind, f"no column of {_listed(names)} is known as the {' or the '.join(missing)}")
        places[unknown[0]] = missing[0]
        notes.append(f"Took the column {quoted(names[unknown.pop()])} of {table.name} as the {missing[0]}.")
    if kind.number and kind.number not in places.values():
        for place in unknown:
            if not look_like_dates(table.cells[place].head(_SAMPLE_ROWS)):
                _refuse(table, kind, f"the column {quoted(names[place])} may or may not be the {kind.number}")
    if kind is ITEMS and len(places) == 1 and unknown:
        _refuse(table, kind, f"no column of {_listed(names)} is known as the title or the category")
    return places


def _check_kind(table: Table, kind: Kind) -> None:
    for other in (RATINGS, TRUST):
        named = all(
            any(rank(name, role) not in (None, FALLBACK) for name in table.names or []) for role in other.ids[1:]
        )
        if named and other.ids != kind.ids and kind is not ITEMS:
            raise InputError(
                f"{table.name} was given as {kind.name}, but its columns {_listed(table.names or [])} are those of "
                f"{other.name}. Are the files swapped? If not, name the columns with {kind.flag}."
            )


def _usual_places(table: Table, kind: Kind, used: list[int]) -> dict[int, str]:
    roles, sample = list(kind.roles), table.cells.head(_SAMPLE_ROWS)
    if len(used) < len(kind.ids):
        _refuse(table, kind, "there is only one column, so state the --separator if it has more")
    if kind.number and len(used) == len(kind.ids) and used[-1] >= len(used):
        _refuse(table, kind, "there is no header, and a column is empty")
    if "at" in roles:
        roles.remove("at")
        if len(used) > len(kind.ids) and look_like_dates(sample[used[-1]]):
            roles.insert(len(used) - 1, "at")
    if len(used) > len(roles) and kind is not PAIRS:
        _refuse(table, kind, f"there is no header to say what its {len(used)} columns are")
    return dict(zip(used, roles, strict=False))


def _refuse(table: Table, kind: Kind, cause: str) -> NoReturn:
    rows = _top_rows(table, 1)
    first = f" Its first row is {_listed(rows[0])}." if rows else ""
    example = ",".join([*kind.ids, "_", "_", *kind.details])
    raise InputError(
        f"{table.name}: {cause}.{first} Give each column's role in order, with _ to skip one, "
        f"such as {kind.flag} {example}."
    )


def _listed(cells: list[str]) -> str:
    return ", ".join(quoted(cell) for cell in cells[:12] if cell)
