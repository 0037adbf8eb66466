"""Files and frames as a validated Dataset, as pairs to predict, or as a list of ids."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trustgraph.data import mixups
from trustgraph.data.categories import SEPARATOR, item_categories
from trustgraph.data.columns import Layout, lay_out
from trustgraph.data.dataset import Dataset, Source
from trustgraph.data.export import unescaped
from trustgraph.data.headings import ITEMS, KINDS, PAIRS, RATINGS, SEEN, TRUST, Kind
from trustgraph.data.list_cells import with_lists_read
from trustgraph.data.options import ReadOptions
from trustgraph.data.scales import Origin, Range, Scales, check_range, rating_scale_of, scale_notes, spanning
from trustgraph.data.sources import decoded, open_table, source_name
from trustgraph.data.table import Faults, Table, as_text, counted, is_blank, quoted
from trustgraph.data.unpacking import file_bytes
from trustgraph.data.values import read_dates, read_id_cells, read_numbers
from trustgraph.errors import InputError
from trustgraph.progress import task


class Parsed(NamedTuple):
    """A table's valid rows, with a column for each role, still indexed by line."""

    rows: pd.DataFrame
    name: str
    unit: str
    layout: Layout


def read_dataset(sources: Mapping[str, Source | None], options: ReadOptions) -> Dataset:
    given = {name: source for name, source in sources.items() if source is not None}
    if sum(isinstance(source, str) and source == "-" for source in given.values()) > 1:
        raise InputError("Only one file can come from standard input.")
    return dataset_of({name: partial(open_table, source, name, options) for name, source in given.items()}, options)


def read_pairs(source: Source, **options: Any) -> pd.DataFrame:
    """The user and item of each row, in order and with repeats. Other columns are ignored."""
    stated = ReadOptions.of(options)
    return parse(open_table(source, PAIRS.name, stated), PAIRS, stated).rows.reset_index(drop=True)


def read_ids(source: str | os.PathLike[str], encoding: str = "utf-8") -> list[str]:
    """The ids in a file that has one on each line, and no header or quoting."""
    name = source_name(source)
    text = decoded(file_bytes(os.fspath(source), name), name, encoding)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    cells, faults = pd.Series(lines, range(1, len(lines) + 1), dtype="str").str.strip(), Faults(name, "line")
    ids = read_id_cells(cells[cells != ""], "id", faults)
    faults.refuse()
    return ids.tolist()


def dataset_of(tables: Mapping[str, Callable[[], Table]], options: ReadOptions) -> Dataset:
    """Open and check every table, so that one error has the faults of them all."""
    data, errors, by_position = Dataset(), [], False
    for name, opened in tables.items():
        try:
            with task(f"Reading {name}"):
                parsed = parse(opened(), KINDS[name], options)
                data = _ADDERS[name](_noting(data, *parsed.layout.notes), parsed, options)
            by_position |= name == RATINGS.name and parsed.layout.by_position
        except InputError as error:
            errors.append(str(error))
        except UnicodeEncodeError as error:
            errors.append(f"The {name} hold half of a character, in {quoted(error.object)}. Mend that text.")
    if errors:
        raise InputError("\n".join(errors))
    if by_position:
        mixups.check_not_swapped(data)
    if mismatch := mixups.unmatched_trust(data):
        if len(data.trust) >= mixups.ENOUGH_EDGES:
            mixups.check_ids_match(data)
        data = _noting(data, mismatch)
    return _noting(data, *scale_notes(data))


def parse(table: Table, kind: Kind, options: ReadOptions) -> Parsed:
    faults = Faults(table.name, table.unit)
    layout = lay_out(table, kind, options, faults)
    cells = layout.columns
    if layout.mark:
        options = replace(options, decimal=None)
        cells = {role: column if role == kind.number else unescaped(column) for role, column in cells.items()}
    else:
        cells = with_lists_read(layout, kind, options.columns(kind.name) is not None, faults)
    rows = pd.DataFrame({role: read_id_cells(cells[role], role, faults) for role in kind.ids})
    for role in (role for role in kind.details if role in cells):
        if role == kind.number:
            rows[role] = read_numbers(cells[role], role, options, faults)
        elif role != "at":
            rows[role] = as_text(cells[role]).where(~is_blank(cells[role]))
        else:
            fix = f"Write dates as 2024-03-31, or do without them: {layout.option(kind, at='_')}."
            rows[role] = read_dates(cells[role], options.dayfirst, faults, fix)
    faults.refuse()
    for role in kind.ids:
        if len(rows) and not layout.mark and rows[role].head(100).str.fullmatch(r"[0-9]+\.0").all():
            example = rows[role].iloc[0]
            layout.notes.append(f"{table.name} has {role} ids like {example}, which is not the id {example[:-2]}.")
    return Parsed(rows, table.name, table.unit, layout._replace(columns={}))


def _add_ratings(data: Dataset, parsed: Parsed, options: ReadOptions) -> Dataset:
    rows, mark = parsed.rows, parsed.layout.mark
    if "rating" in rows and (unrated := rows["rating"].isna()).any():
        data = _noting(data, f"Took {counted(int(unrated.sum()), 'row')} with no rating as seen.")
        data, rows = _add_seen(data, parsed._replace(rows=rows[unrated]), options), rows[~unrated]
    data, rows = _merged(data, rows, RATINGS, "rating")
    numbers = rows.get("rating")
    frame = _in_order(rows.assign(rating=1.0) if numbers is None else rows, RATINGS)
    origin = Origin(frame, parsed.name, parsed.unit, numbers, options.rating_scale is not None, mark is not None)
    scale: Range | None = spanning(options.rating_scale)
    if scale is None and mark and len(mark.scale) == 2:
        scale = mark.scale
    if scale:
        check_range(origin, "rating", scale, "the stated scale", "Mend the rows, or state a wider --rating-scale.")
    elif numbers is None:
        scale = (1.0, 1.0) if len(frame) else None
    else:
        mixups.check_not_ids(origin, RATINGS, "--rating-scale LOW HIGH", parsed.layout.option(SEEN, rating="_"))
        scale = rating_scale_of(numbers)
    if parsed.layout.by_position:
        mixups.check_column_order(origin, RATINGS)
    if numbers is None and len(frame):
        data = _noting(data, f"{parsed.name} has no rating column, so each row counts as a rating of 1.")
    return _with(data, RATINGS, origin, data.scales._replace(rating=scale))


def _add_trust(data: Dataset, parsed: Parsed, options: ReadOptions) -> Dataset:
    own = parsed.rows["truster"] == parsed.rows["trustee"]
    if own.any():
        data = _noting(data, f"Skipped {counted(int(own.sum()), 'row')} of self-trust.")
    data, rows = _merged(data, parsed.rows[~own], TRUST, "trust edge")
    mark, numbers = parsed.layout.mark, rows.get("value")
    frame = _in_order(rows.assign(value=1.0), TRUST)
    stated = options.trust_scale is not None and mark is None and numbers is not None
    origin = Origin(frame, parsed.name, parsed.unit, numbers, stated, mark is not None, options.allow_unmatched)
    if parsed.layout.by_position:
        mixups.check_column_order(origin, TRUST)
    divisor = _trust_divisor(origin, options.trust_scale)
    frame["value"] = 1.0 if numbers is None else numbers.to_numpy() / (divisor or 1.0)
    if mark and len(mark.scale) == 1 and mark.scale[0] > 0:
        divisor = mark.scale[0]
    if distrust := int((frame["value"] <= 0).sum()):
        data = _noting(data, f"Kept {counted(distrust, 'edge')} of distrust (0 or less), which no path runs along.")
    return _with(data, TRUST, origin, data.scales._replace(trust=divisor))


def _trust_divisor(origin: Origin, stated: float | None) -> float | None:
    if origin.exported:
        check_range(origin, "trust value", (-1, 1), "the scale of an export", "An export is never rescaled.")
        return None
    if origin.numbers is None:
        return None
    if stated is not None:
        check_range(origin, "trust value", (-stated, stated), "the stated scale", "State a larger --trust-scale.")
        return float(stated)
    mixups.check_not_ids(origin, TRUST, "--trust-scale")
    return max(1.0, float(origin.numbers.abs().max())) if len(origin.numbers) else None


def _add_seen(data: Dataset, parsed: Parsed, options: ReadOptions) -> Dataset:
    rows = pd.concat([data.seen, parsed.rows]) if len(data.seen) else parsed.rows  # after any unrated rows
    data, rows = _merged(data, rows, SEEN, "seen pair")
    if rated := len(rows.merge(data.ratings[["user", "item"]])):
        data = _noting(data, f"Found {counted(rated, 'seen pair')} with a rating too: the rating is what counts.")
    return replace(data, seen=_in_order(rows, SEEN))


def _add_items(data: Dataset, parsed: Parsed, options: ReadOptions) -> Dataset:
    items = parsed.rows.reindex(columns=ITEMS.roles).astype("str")
    if repeats := int(items["item"].duplicated().sum()):
        data = _noting(data, f"Merged {counted(repeats, 'repeated item')}: all categories count, and the last title.")
        groups = items.reset_index(names="line").groupby("item", sort=False, as_index=False)
        merged = groups.agg({"line": "last", "title": "last"}).set_index("line")
        categories = item_categories(items).groupby("item")["category"].agg(SEPARATOR.join)
        items = merged.assign(category=merged["item"].map(categories)).astype("str")
    bare = items.index[items["title"].isna() & items["category"].isna()]
    if 0 < len(bare) < len(items) and not parsed.layout.mark:
        first = f"the first at {parsed.unit} {bare[0]} of {parsed.name}"
        data = _noting(data, f"Found {counted(len(bare), 'item')} with no title or category, {first}.")
    data = replace(data, items=items.reset_index(drop=True))
    return data if parsed.layout.mark else _noting(data, *mixups.unmatched_items(data, parsed.name))


_ADDERS = {"ratings": _add_ratings, "trust": _add_trust, "seen": _add_seen, "items": _add_items}


def _merged(data: Dataset, rows: pd.DataFrame, kind: Kind, noun: str) -> tuple[Dataset, pd.DataFrame]:
    """One row for each pair: that with the latest date, and of those the last."""
    first, second = (pd.factorize(rows[role])[0] for role in kind.ids)
    keys = pd.Series(first * len(rows) + second)
    repeats = int((np.diff(np.sort(keys)) == 0).sum())
    if not repeats:
        return data, rows
    if dated := "at" in rows and rows["at"].notna().any():
        keys = keys.loc[rows["at"].reset_index(drop=True).sort_values(kind="stable", na_position="first").index]
    note = f"Merged {counted(repeats, f'repeated {noun}')}: the {'latest date' if dated else 'last row'} wins."
    return _noting(data, note), rows[~keys.duplicated(keep="last").sort_index().to_numpy()]


def _in_order(rows: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    """The kind's columns, less an `at` with no date in it."""
    roles = [role for role in kind.roles if role in rows and (role != "at" or rows[role].notna().any())]
    return rows[roles].reset_index(drop=True)


def _with(data: Dataset, kind: Kind, origin: Origin, scales: Scales) -> Dataset:
    """Reading has checked all that a Dataset would, so these large tables aren't checked twice."""
    table: dict[str, Any] = {kind.name: origin.frame}
    origins = {**data.origins, kind.name: origin}
    return replace(data, **table, scales=scales, origins=origins, _valid={**data._valid, **table})


def _noting(data: Dataset, *notes: str) -> Dataset:
    return replace(data, notes=[*data.notes, *notes])
