"""Which row is the header, and which column plays which role. What could be read two ways is refused."""

import re
from itertools import compress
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
    plain,
    rank,
)
from trustgraph.data.marks import Mark, mark_in
from trustgraph.data.mixups import LARGEST_USUAL
from trustgraph.data.options import ReadOptions
from trustgraph.data.table import Faults, Table, as_text, counted, is_blank, quoted
from trustgraph.data.values import look_like_dates, numeric
from trustgraph.errors import InputError

_SAMPLE_ROWS, _SAMPLE_COLUMNS = 1_000, 20
_FLAG = r"(?i)true|false"
_HEADING_LIKE = re.compile(r"(?i:.*[ _]id|(user|node|person)[ _]?[12ab])|.*[a-z]I[dD]")


class Layout(NamedTuple):
    columns: dict[str, pd.Series[Any]]  # by role, indexed by line, and named by their headings
    roles: list[str]  # of each column, as the option for the columns would give them
    notes: list[str]
    by_position: bool  # whether nothing but their order gave the columns their roles
    mark: Mark | None

    def option(self, kind: Kind, **changes: str) -> str:
        """The option that reads the same columns, but with these roles changed."""
        return f"{kind.flag} {','.join(changes.get(role, role) for role in self.roles)}"


def lay_out(table: Table, kind: Kind, options: ReadOptions, faults: Faults) -> Layout:
    filled: Any = ~table.cells.apply(is_blank).to_numpy(bool)
    table, filled = table._replace(cells=table.cells[filled.any(axis=1)]), filled[filled.any(axis=1)]
    if table.cells.empty and table.names is None:
        if table.unit == "line":
            raise InputError(f"{table.name} is empty.")
        return Layout({role: pd.Series(dtype="str") for role in kind.ids}, [], [], False, None)
    stated, notes = options.columns(kind.name), list[str]()
    if table.names is None and (place := _header_place(table, kind, options)) is not None:
        table, filled = _below_header(table, filled, place, notes)
    width = _width(table, filled, stated)
    surplus = table.cells.index[filled[:, width:].any(axis=1)].to_series()
    fix = "One pair belongs on each row. " * (kind is not ITEMS) + "Quote any cell that holds the separator"
    fix += "." if table.names else f", or give every column's role with {kind.flag}."
    if table.names is None and stated is None and len(surplus) > len(filled) / 5 and filled.shape[1] > len(kind.roles):
        raise InputError(f"{table.name} has no header, and rows of different lengths. {fix}")
    faults.add(surplus, lambda _: f"there are more than {counted(width, 'cell')}", fix)

    used = np.flatnonzero(filled[:, :width].any(axis=0)).tolist()
    if stated is not None:
        places = _stated_places(table, kind, stated, width)
    elif table.names is not None:
        places = _named_places(table, kind, used)
    else:
        places = _usual_places(table, kind, used)
        notes.append(f"{table.name} has no header: its columns were read as {', '.join(places.values())}.")
    names = table.names or [""] * width
    if ignored := [quoted(names[place]) if names[place] else str(place + 1) for place in used if place not in places]:
        notes.append(f"Ignored {counted(len(ignored), 'column')} of {table.name}: {', '.join(ignored[:50])}.")
    columns = {role: table.cells[place].rename(names[place]) for place, role in places.items()}
    roles = stated or _in_order(places, used)
    return Layout(columns, roles, notes, stated is None and table.names is None, mark_in(names, table.name))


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
    row = _top_rows(table, place + 1)[place][:_SAMPLE_COLUMNS]
    body = table._replace(cells=table.cells.iloc[place + 1 : _SAMPLE_ROWS])
    below = [as_text(body.cells[column]) for column in range(len(row))]
    if row[:2] == ["0", "1"] and len(below[0]) and numeric(below[0]).isna().all():
        return True  # as pandas writes for a frame with no column names
    if numeric(pd.Series(row)).notna().any() or look_like_dates(pd.Series(row[-1:])):
        return False
    if any(column.isin([cell for cell in row if cell]).any() for column in below):
        return False
    over_values = any(
        len(column) and (numeric(column).notna().all() or look_like_dates(column) or column.str.fullmatch(_FLAG).all())
        for column in compress(below, row)
    )
    suggestive = any(is_known(cell) or _HEADING_LIKE.fullmatch(cell) for cell in row)
    if over_values != suggestive:
        cause = f"{table.unit} {table.cells.index[place]}, {_listed(row)}, may be a header or data"
        cause += f": it names no {' or '.join(kind.ids)} column. If it is data, say --no-header"
        _refuse(body, kind, cause, [column for column, cell in enumerate(row) if cell], also="--header ")
    return over_values


def _below_header(table: Table, filled: Any, place: int, notes: list[str]) -> tuple[Table, Any]:
    if place:
        notes.append(f"Skipped {counted(place, 'row')} above the header of {table.name}.")
    names, cells, filled = _top_rows(table, place + 1)[place], table.cells.iloc[place + 1 :], filled[place + 1 :]
    again = cells
    for column, name in enumerate(names[:_SAMPLE_COLUMNS]):  # files that were joined end to end repeat their header
        again = again[as_text(again[column]).str.lstrip("\ufeff") == name]
    if len(again) and sum(map(bool, names)) > 1:
        notes.append(f"Skipped {counted(len(again), 'repeat')} of the header of {table.name}.")
        cells, filled = cells.drop(again.index), filled[~cells.index.isin(again.index)]
    return table._replace(cells=cells, names=names), filled


def _width(table: Table, filled: Any, stated: list[str] | None) -> int:
    """The columns that belong to the table: up to the last that has a name, or that most rows reach."""
    if table.names is not None:
        return max((place + 1 for place, name in enumerate(table.names) if name), default=0)
    usual = int(np.flatnonzero(filled[:, : table.width].any(axis=0)).max(initial=0)) + 1
    return max(usual, min(len(stated or ()), filled.shape[1]))


def _stated_places(table: Table, kind: Kind, stated: list[str], width: int) -> dict[int, str]:
    singular = {kind.plural[1]: kind.plural[0]} if kind.plural else {}
    places = {place: singular.get(role, role) for place, role in enumerate(stated) if role != "_"}
    roles = list(places.values())
    if not set(kind.ids) <= set(roles) <= set(kind.roles) or len(set(roles)) < len(roles):
        raise InputError(
            f"{kind.flag} {','.join(stated)} must name {' and '.join(kind.ids)}, and no role twice. "
            f"The roles are {', '.join([*kind.roles, *singular])}, and _ skips a column."
        )
    if max(places) >= width:
        raise InputError(f"{kind.flag} names {len(stated)} columns, and {table.name} has {width}.")
    return places


def _named_places(table: Table, kind: Kind, used: list[int]) -> dict[int, str]:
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
            cause = f"the {role} could be any of {_listed([names[other] for other in rivals])}"
            _refuse(table, kind, cause, used, places | {place: role})
        places[place] = role

    if missing := [role for role in kind.ids if role not in places.values()]:
        _check_kind(table, kind)
        cause = f"no column of {_listed(names)} is known as the {' or the '.join(missing)}"
        _refuse(table, kind, cause, used, places)
    unknown = [place for place in used if place not in places and not is_row_number(names[place])][:_SAMPLE_COLUMNS]
    undated = [place for place in unknown if not look_like_dates(table.cells[place].head(_SAMPLE_ROWS))]
    # A title or an address stands in for an id only where no other column could be the id.
    rivals = [place for place in undated if all(rank(names[place], role) is None for role in ("rating", "category"))]
    for place, role in places.items() if rivals and kind is not TRUST else ():
        if role in kind.ids and rank(names[place], role) == FALLBACK and not plain(names[place]).endswith("id"):
            cause = f"the {role} could be {quoted(names[place])} or {quoted(names[rivals[0]])}"
            _refuse(table, kind, cause, used, {other: kept for other, kept in places.items() if other != place})
    if kind.number and kind.number not in places.values() and undated:
        cause = f"the {kind.number} may or may not be among {_listed([names[place] for place in undated])}"
        _refuse(table, kind, cause + ". Counts, such as plays, go in --seen" * (kind is RATINGS), used, places)
    if kind is ITEMS and len(places) == 1 and unknown:
        _refuse(table, kind, f"no column of {_listed(names)} is known as the title or the category", used, places)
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
    roles = [role for role in kind.roles if role != "at"]
    if len(used) < len(kind.ids):
        _refuse(table, kind, "there is only one column, so state the --separator if it has more", used)
    if kind.number and len(used) == len(kind.ids) and used[-1] >= len(used):
        _refuse(table, kind, "there is no header, and a column is empty", used)
    if "at" in kind.roles and len(used) > len(kind.ids) and look_like_dates(table.cells[used[-1]].head(_SAMPLE_ROWS)):
        roles.insert(len(used) - 1, "at")
    if len(used) > min(len(roles), len(kind.roles)) and kind is not PAIRS:
        _refuse(table, kind, f"there is no header to say what its {len(used):,} columns are", used)
    return dict(zip(used, roles, strict=False))


def _refuse(
    table: Table, kind: Kind, cause: str, used: list[int], known: dict[int, str] | None = None, also: str = ""
) -> NoReturn:
    """The message's example gives each role that isn't known to a column whose cells would be valid there."""
    places, sample = dict(known or {}), table.cells.head(_SAMPLE_ROWS)
    free = [place for place in used if place not in places][:_SAMPLE_COLUMNS]
    free.sort(key=lambda place: bool(table.names and is_row_number(table.names[place])))
    for role in (role for role in kind.roles if role not in places.values()):
        fitting = [place for place in free if place not in places]
        if role == kind.number:
            fitting = [place for place in fitting[::-1] if (numeric(sample[place]).abs() <= LARGEST_USUAL).all()]
        elif role == "at":
            fitting = [place for place in fitting if look_like_dates(sample[place])]
        places |= dict.fromkeys(fitting[:1], role)
    first = "".join(f" Its first row of data is {_listed(row)}." for row in _top_rows(table, 1))
    fix = f"Each row needs its {' and its '.join(kind.ids)}."
    if set(kind.ids) <= set(places.values()):
        fix += " If the file has them, give each column's role in order, with _ to skip one, such as "
        fix += f"{also}{kind.flag} {','.join(_in_order(places, used))}."
    raise InputError(f"{table.name}: {cause}.{first} {fix}")


def _in_order(places: dict[int, str], used: list[int]) -> list[str]:
    return [places.get(place, "_") for place in range(max([*places, *used[:_SAMPLE_COLUMNS]]) + 1)]


def _listed(cells: list[str]) -> str:
    return ", ".join(quoted(cell) for cell in cells[:12] if cell)
