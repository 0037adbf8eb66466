"""Which row is the header, and which column plays which role. What could be read two ways is refused."""

import re
from itertools import compress
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from trustgraph.data.options import ReadOptions
from trustgraph.data.table import ITEMS, PAIRS, RATINGS, TRUST, Faults, Kind, Table, as_text, counted, is_blank, quoted
from trustgraph.data.values import LARGEST_USUAL, look_like_dates, numeric, read_cells
from trustgraph.errors import InputError
from trustgraph.io.export import export_scale
from trustgraph.io.headings import FALLBACK, TOP_ROWS, is_known, is_row_number, names_columns, names_extra, plain, rank
from trustgraph.io.list_cells import possible_lists

_SAMPLE_ROWS, _SAMPLE_COLUMNS = 1_000, 20
_FLAG = r"(?i)true|false"
_HEADING_LIKE = re.compile(r"(?i:.*[ _]id|(user|node|person)[ _]?[12ab])|.*[a-z]I[dD]")


class Layout(NamedTuple):
    rows: pd.DataFrame  # a column for each role, indexed by line
    name: str
    unit: str
    roles: list[str]  # of every column, as an option would state them
    notes: list[str]
    by_position: bool = False  # whether nothing but their order gave the columns their roles
    export: bool = False
    scale: tuple[float, ...] = ()  # that an export carries


def lay_out(table: Table, kind: Kind, options: ReadOptions, faults: Faults) -> Layout:
    filled: Any = ~np.array([is_blank(column) for _, column in table.cells.items()], bool, ndmin=2).T
    table, filled = table._replace(cells=table.cells.iloc[filled.any(axis=1).nonzero()]), filled[filled.any(axis=1)]
    if table.cells.empty and table.names is None:
        if table.unit == "line":
            raise InputError(f"{table.name} is empty.")
        return Layout(pd.DataFrame(columns=kind.needed, dtype="str"), table.name, table.unit, [], [])
    stated, notes = options.columns(kind.name), list[str]()
    if table.names is None and (place := _header_place(table, kind, options)) is not None:
        table, filled = _below_header(table, filled, place, notes)
    by_position, width = stated is None and table.names is None, _width(table, filled, stated)
    surplus = table.cells.index[filled[:, width:].any(axis=1)].to_series()
    fix = "Quote any cell that holds the separator" + (f", or say {kind.flag}." if by_position else ".")
    fix = fix if kind is ITEMS else f"One pair belongs on each row. {fix}"
    if by_position and len(surplus) > len(filled) / 5 and filled.shape[1] > len(kind.roles):
        raise InputError(f"{table.name} has no header, and rows of different lengths. {fix}")
    faults.add(surplus, lambda _: f"there are more than {counted(width, 'cell')}", fix)

    table = table._replace(cells=table.cells.iloc[:, :width])
    used = np.flatnonzero(filled[:, :width].any(axis=0)).tolist()
    if stated is not None:
        places = _stated_places(table, kind, stated)
    elif table.names is not None:
        places = _named_places(table, kind, used, options)
    else:
        places = _usual_places(table, kind, used)
        notes.append(f"{table.name} has no header: its columns were read as {', '.join(places.values())}.")
    names = table.names or [""] * width
    if ignored := [quoted(names[place]) if names[place] else str(place + 1) for place in used if place not in places]:
        notes.append(f"Ignored {counted(len(ignored), 'column')} of {table.name}: {', '.join(ignored[:50])}.")
    scale, (roles, lists) = export_scale(names, table.name), _roles(table, kind, places)
    if stated is None and scale is None:
        fix = f"For lists, say {kind.option(roles)}. Otherwise, say {kind.option(map(kind.singular, roles))}."
        faults.add(lists.head(1), lambda cell: f"{quoted(cell)} may be a list of {kind.plural}", fix)
    rows = table.cells[list(places)].rename(columns=places)
    return Layout(rows, table.name, table.unit, stated or roles, notes, by_position, scale is not None, scale or ())


def _top_rows(table: Table, count: int) -> list[list[str]]:
    return [list(map(str, row)) for row in table.cells.head(count).to_numpy(object, na_value="")]


def _header_place(table: Table, kind: Kind, options: ReadOptions) -> int | None:
    if options.header is False:
        return None
    rows = _top_rows(table, TOP_ROWS)
    sizes = [sum(map(bool, row)) for row in rows]
    first = next((place for place, size in enumerate(sizes) if size > 1), 0)
    named = [place for place, row in enumerate(rows) if names_columns(row)]
    for place in named:
        if sum(any(rank(cell, role) is not None for cell in rows[place]) for role in kind.roles) >= len(kind.needed):
            if place and not options.header:
                _check_only_titles_above(table, place)
            return place
    if options.header or first in named or (max(sizes) == 1 and is_known("".join(rows[0]))):
        return first
    return first if _has_unknown_header(table, kind, first, rows[first][:_SAMPLE_COLUMNS]) else None


def _check_only_titles_above(table: Table, place: int) -> None:
    """A row right above the header with the shape of the row below it is data, not a title."""
    rows, lines = _top_rows(table, place + 2)[place - 1 :], table.cells.index
    shapes = [(numeric(pd.Series(row)).isna().tolist(), list(map(bool, row))) for row in rows]
    if len(rows) == 3 and shapes[0] == shapes[2] and lines[place - 1] + 1 == lines[place]:
        raise InputError(
            f"{table.name}, {table.unit} {lines[place]}: this looks like a header, with data above it. "
            "Say --header to skip the rows above it, or --no-header to read them all."
        )


def _has_unknown_header(table: Table, kind: Kind, place: int, row: list[str]) -> bool:
    """A first row of words above a column of numbers is a header. One that merely might be is refused."""
    body = table._replace(cells=table.cells.iloc[place + 1 : _SAMPLE_ROWS])
    below = [as_text(body.cells[column]) for column in range(len(row))]
    if row[:2] == ["0", "1"] and len(below[0]) and numeric(below[0]).isna().all():
        return True  # as pandas writes for a frame with no column names
    has_value = numeric(pd.Series(row)).notna().any() or look_like_dates(pd.Series(row[-1:]))
    if has_value or any(column.isin([cell for cell in row if cell]).any() for column in below):
        return False
    over_values = any(
        len(column) and (numeric(column).notna().all() or look_like_dates(column) or column.str.fullmatch(_FLAG).all())
        for column in compress(below, row)
    )
    if over_values != any(is_known(cell) or _HEADING_LIKE.fullmatch(cell) for cell in row):
        cause = f"{table.unit} {table.cells.index[place]}, {_listed(row)}, may be a header or data: it names no "
        cause += " or ".join(kind.needed)
        _refuse(body, kind, f"{cause} column. If it is data, say --no-header", {}, "--header ")
    return over_values


def _below_header(table: Table, filled: Any, place: int, notes: list[str]) -> tuple[Table, Any]:
    if place:
        notes.append(f"Skipped {counted(place, 'row')} above the header of {table.name}.")
    names, cells, filled = _top_rows(table, place + 1)[place], table.cells.iloc[place + 1 :], filled[place + 1 :]
    again = cells.iloc[:, :_SAMPLE_COLUMNS]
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


def _stated_places(table: Table, kind: Kind, stated: list[str]) -> dict[int, str]:
    places = {place: kind.singular(role) for place, role in enumerate(stated) if role != "_"}
    if not set(kind.needed) <= set(places.values()) <= set(kind.all_roles) or len(set(places.values())) < len(places):
        cause = f"{kind.option(stated)} must name {' and '.join(kind.needed)}, and no role twice"
        _refuse(table, kind, f"{cause}. The roles are {', '.join(kind.all_roles)}", {})
    if max(places) >= table.cells.shape[1]:
        _refuse(table, kind, f"{kind.flag} names {len(stated)} columns, and there are {table.cells.shape[1]}", {})
    return places


def _named_places(table: Table, kind: Kind, used: list[int], options: ReadOptions) -> dict[int, str]:
    names = table.names or []
    claims = [(rank(name, role), role, place) for place, name in enumerate(names) for role in kind.roles]
    claims += [(1, "item", place) for place, name in enumerate(names) if kind is ITEMS and plain(name) == "id"]
    ranked = sorted((surety, role, place) for surety, role, place in claims if surety is not None)
    places: dict[int, str] = {}
    for surety, role, place in ranked:
        if role not in places.values() and place not in places:
            tied = [names[other] for *claim, other in ranked if claim == [surety, role] and other not in places]
            places[place] = role
            if len(tied) > 1:
                _refuse(table, kind, f"the {role} could be any of {_listed(tied)}", places)
    places |= _extra_places(table, kind, places, options)
    if missing := [role for role in kind.needed if role not in places.values()]:
        cause = f"no column of {_listed(names)} is known as the {' or the '.join(missing)}"
        other = RATINGS if kind is TRUST else TRUST
        swapped = kind is not ITEMS and any(rank(name, other.ids[1]) not in (None, FALLBACK) for name in names)
        _refuse(table, kind, f"{cause}, as if the files were swapped" if swapped else cause, places)
    unknown = [place for place in used if place not in places and not is_row_number(names[place])][:_SAMPLE_COLUMNS]
    undated = [names[place] for place in unknown if not look_like_dates(table.cells[place].head(_SAMPLE_ROWS))]
    if kind.number and kind.number not in places.values() and undated:
        counts = ". Counts, such as plays, aren't ratings: give those as --seen" if kind is RATINGS else ""
        _refuse(table, kind, f"the {kind.number} may or may not be among {_listed(undated)}{counts}", places)
    # A title or an address stands in for an id only where no other column could be the id.
    rivals = [name for name in undated if kind is not TRUST and rank(name, "rating") is rank(name, "category") is None]
    for place, role in places.items():
        if rivals and role in kind.ids and rank(names[place], role) == FALLBACK and plain(names[place])[-2:] != "id":
            del places[place]
            _refuse(table, kind, f"the {role} could be {quoted(names[place])} or {quoted(rivals[0])}", places)
    if kind is ITEMS and len(places) == 1 and unknown:
        _refuse(table, kind, f"no column of {_listed(names)} is known as the title or the category", places)
    return places


def _extra_places(table: Table, kind: Kind, taken: dict[int, str], options: ReadOptions) -> dict[int, str]:
    """A column with the role's own name has the role. One with a name like it does only if every cell can be read."""

    def readable(place: int, role: str) -> bool:
        faults = Faults(table.name, table.unit)
        read_cells(table.cells[place].to_frame(role), kind._replace(ids=()), options, faults)
        return not faults

    places, names = dict[int, str](), table.names or []
    for role in kind.extras:
        named = [place for place, name in enumerate(names) if place not in taken and names_extra(name, role)]
        own = [place for place in named if plain(names[place]) == role]
        places |= dict.fromkeys((own or [place for place in named if readable(place, role)])[:1], role)
    return places


def _usual_places(table: Table, kind: Kind, used: list[int]) -> dict[int, str]:
    roles = [role for role in kind.roles if role != "at"]
    if len(used) < len(kind.needed):
        _refuse(table, kind, "there is only one column, so state the --separator if it has more", {})
    if kind.number and len(used) == len(kind.ids) and used[-1] >= len(used):
        _refuse(table, kind, "there is no header, and a column is empty", {})
    if "at" in kind.roles and len(used) > len(kind.ids) and look_like_dates(table.cells[used[-1]].head(_SAMPLE_ROWS)):
        roles.insert(len(used) - 1, "at")
    if len(used) > len(roles) and kind is not PAIRS:
        _refuse(table, kind, f"there is no header to say what its {len(used):,} columns are", {})
    if roles[: len(used)][-1] == kind.number and numeric(table.cells[used[-1]].head(_SAMPLE_ROWS)).isna().all():
        cause = f"no header names the {' or the '.join(kind.ids)}, and column {used[-1] + 1} holds no numbers"
        _refuse(table, kind, f"{cause}. Say --header if the first row is one", {})
    return dict(zip(used, roles, strict=False))


def _refuse(table: Table, kind: Kind, cause: str, places: dict[int, str], also: str = "") -> NoReturn:
    """The message's example gives each role that has no place yet to a column whose cells would be valid there."""
    sample, names = table.cells.iloc[:_SAMPLE_ROWS, :_SAMPLE_COLUMNS], table.names
    filled = [place for place in range(sample.shape[1]) if sample.empty or not is_blank(sample[place]).all()]
    for role in sorted((role for role in kind.roles if role not in places.values()), key=lambda role: role != "at"):
        free = [place for place in filled if place not in places]
        named = [place for place in free if not (names and is_row_number(names[place]))]
        free = named or (free if role in kind.ids else [])
        if role == kind.number:
            free = [place for place in free[::-1] if (numeric(sample[place]).abs() <= LARGEST_USUAL).all()]
        places |= dict.fromkeys([place for place in free if role != "at" or look_like_dates(sample[place])][:1], role)
    first = "".join(f" Its first row of data is {_listed(row)}." for row in _top_rows(table, 1))
    fix = f"Each row needs its {' and its '.join(kind.needed)}."
    if set(kind.needed) <= set(places.values()):
        example = also + kind.option(_roles(table, kind, places)[0])
        fix += f" If the file has them, give each column's role in order, with _ to skip one, such as {example}."
    raise InputError(f"{table.name}: {cause}.{first} {fix}")


def _roles(table: Table, kind: Kind, places: dict[int, str]) -> tuple[list[str], pd.Series[Any]]:
    """Each column's role, in the plural where it seems to hold lists. Then the cells that leave this in doubt."""
    count = max(max(places) + 1, min(table.cells.shape[1], _SAMPLE_COLUMNS))
    roles = [places.get(place, "_") for place in range(count)]
    lists: pd.Series[Any] = pd.Series()
    if kind.plural and (role := kind.singular(kind.plural)) in roles and "rating" not in roles:
        place, sample = roles.index(role), table.cells.head(_SAMPLE_ROWS)
        heading = table.names[place] if table.names else ""
        lists = possible_lists(sample[place], heading, sample[roles.index(kind.ids[0])], kind)
        roles[place] = kind.plural if len(lists) or heading.endswith(":token_seq") else role  # as RecBole marks lists
    return roles, lists


def _listed(cells: list[str]) -> str:
    return ", ".join(quoted(cell) for cell in cells[:12] if cell)
