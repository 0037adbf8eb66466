"""Files and frames as a validated Dataset, as pairs to predict, or as a list of ids."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from io import StringIO
from typing import Any

import pandas as pd

from trustgraph._util.progress import task
from trustgraph.data.categories import SEPARATOR, item_categories
from trustgraph.data.dataset import Dataset, Source, repeated
from trustgraph.data.options import ReadOptions
from trustgraph.data.rescaling import scale_notes
from trustgraph.data.scales import Origin, Scales, check_range, rating_scale_of, spanning
from trustgraph.data.table import (
    DISMISSED,
    ITEMS,
    KINDS,
    PAIRS,
    RATINGS,
    SEEN,
    TRUST,
    VERDICTS,
    Faults,
    Kind,
    Table,
    counted,
    quoted,
)
from trustgraph.data.values import read_cells, read_id_cells
from trustgraph.errors import InputError
from trustgraph.io import sanity_checks
from trustgraph.io.columns import Layout, lay_out
from trustgraph.io.export import unescaped
from trustgraph.io.list_cells import with_lists_read
from trustgraph.io.sources import decoded, open_table, source_name
from trustgraph.io.unpacking import file_bytes

_FORMS = {
    "at": "Write dates as 2024-03-31",
    "released": "Write release dates as 2024-03-31 or 2024",
    "hidden": "Write flags as true or false",
}


def read_dataset(sources: Mapping[str, Source | None], options: ReadOptions) -> Dataset:
    given = {name: source for name in KINDS if (source := sources[name]) is not None}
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
    lines = StringIO(decoded(file_bytes(os.fspath(source), name), name, encoding), newline=None).readlines()
    cells, faults = pd.Series(lines, range(1, len(lines) + 1), dtype="str").str.strip(), Faults(name, "line")
    ids = read_id_cells(cells[cells != ""], "id", faults)
    faults.refuse()
    return ids.tolist()


def dataset_of(tables: Mapping[str, Callable[[], Table]], options: ReadOptions) -> Dataset:
    """Open and check every table, so that one error has the faults of them all."""
    data, errors, notes, by_position = Dataset(), [], [], False
    for name, opened in tables.items():
        try:
            with task(f"Reading {name}"):
                layout = parse(opened(), KINDS[name], options)
                data = _ADDERS[name](data, layout, options)
            notes += layout.notes
            by_position |= name == RATINGS.name and layout.by_position
        except InputError as error:
            errors.append(str(error))
        except UnicodeEncodeError as error:
            errors.append(f"The {name} hold half of a character, in {quoted(error.object)}. Mend that text.")
    if errors:
        raise InputError("\n".join(errors))
    if by_position:
        sanity_checks.check_not_swapped(data)
    if (mismatch := sanity_checks.unmatched_trust(data)) and len(data.trust) >= sanity_checks.ENOUGH_EDGES:
        sanity_checks.check_ids_match(data)
    return replace(data, notes=[*notes, *filter(None, [mismatch]), *scale_notes(data)])


def parse(table: Table, kind: Kind, options: ReadOptions) -> Layout:
    """The table's layout, with rows that are valid and typed."""
    faults = Faults(table.name, table.unit)
    layout = lay_out(table, kind, options, faults)
    if layout.export:
        cells, options = layout.rows.apply(unescaped), replace(options, decimal=None)
    else:
        cells = with_lists_read(layout.rows, kind, layout.roles, faults)
    fixes = {role: f"{form}, or do without them: {kind.option(layout.roles, role)}." for role, form in _FORMS.items()}
    rows = read_cells(cells, kind, options, faults, **fixes, rating="Say --unrated-as-seen to load such rows as seen.")
    faults.refuse()
    for role in kind.ids:
        if len(rows) and not layout.export and rows[role].head(100).str.fullmatch(r"[0-9]+\.0").all():
            example = rows[role].iloc[0]
            layout.notes.append(f"{table.name} has {role} ids like {example}, which is not the id {example[:-2]}.")
    return layout._replace(rows=rows)


def _add_ratings(data: Dataset, layout: Layout, options: ReadOptions) -> Dataset:
    rows = layout.rows
    if "rating" in rows and (unrated := rows["rating"].isna()).any():
        layout.notes.append(f"Took {counted(int(unrated.sum()), 'row')} with no rating as seen.")
        data, rows = _add_seen(data, layout._replace(rows=rows[unrated]), options), rows[~unrated]
    origin = _origin(layout, rows, RATINGS, "rating")._replace(stated=options.rating_scale is not None)
    scale = spanning(options.rating_scale or (layout.scale if len(layout.scale) == 2 else None))
    if scale:
        check_range(origin, "rating", scale, "the stated scale", "Mend the rows, or state a wider --rating-scale.")
    elif origin.numbers is not None:
        as_seen = SEEN.option(layout.roles, without="rating")
        sanity_checks.check_not_ids(origin, RATINGS, "--rating-scale LOW HIGH", as_seen)
        scale = rating_scale_of(origin.numbers)
    if origin.numbers is None and len(rows):
        layout.notes.append(f"{layout.name} has no rating column, so each row counts as a rating of 1.")
        scale = scale or (1.0, 1.0)
    return _with(data, RATINGS, origin.frame, scales=Scales(scale), origins={"ratings": origin})


def _add_trust(data: Dataset, layout: Layout, options: ReadOptions) -> Dataset:
    own, export, divisor = layout.rows["truster"] == layout.rows["trustee"], layout.export, options.trust_scale
    if own.any():
        layout.notes.append(f"Skipped {counted(int(own.sum()), 'row')} of self-trust.")
    origin = _origin(layout, layout.rows[~own], TRUST, "trust edge")._replace(may_be_unmatched=options.allow_unmatched)
    if (numbers := origin.numbers) is None or export:
        check_range(origin, "trust value", (-1, 1), "the scale of an export", "An export is never rescaled.")
        divisor = layout.scale[0] if len(layout.scale) == 1 and layout.scale[0] > 0 else None
    elif divisor is not None:
        check_range(origin, "trust value", (-divisor, divisor), "the stated scale", "State a larger --trust-scale.")
        origin, divisor = origin._replace(stated=True), float(divisor)
    else:
        sanity_checks.check_not_ids(origin, TRUST, "--trust-scale")
        divisor = max(1.0, float(numbers.abs().max())) if len(numbers) else None
    origin.frame["value"] /= 1.0 if export else divisor or 1.0
    if distrust := int((origin.frame["value"] <= 0).sum()):
        layout.notes.append(f"Kept {counted(distrust, 'edge')} of distrust (0 or less), which no path runs along.")
    scales = Scales(data.scales.rating, divisor)
    return _with(data, TRUST, origin.frame, scales=scales, origins={**data.origins, "trust": origin})


def _add_seen(data: Dataset, layout: Layout, options: ReadOptions) -> Dataset:
    rows = pd.concat([data.seen, layout.rows])  # after any rows of the ratings that had no rating
    seen = _origin(layout, rows, SEEN, "seen pair").frame
    if rated := len(seen.merge(data.ratings[["user", "item"]])):
        layout.notes.append(f"Found {counted(rated, 'seen pair')} with a rating too: the rating is what counts.")
    return _with(data, SEEN, seen)


def _add_dismissed(data: Dataset, layout: Layout, options: ReadOptions) -> Dataset:
    return _with(data, DISMISSED, _origin(layout, layout.rows, DISMISSED, "dismissal").frame)


def _add_items(data: Dataset, layout: Layout, options: ReadOptions) -> Dataset:
    extras = layout.rows.filter(ITEMS.extras).dropna(axis="columns", how="all")
    items = layout.rows.reindex(columns=ITEMS.roles).astype("str").assign(**extras)
    if (repeats := repeated(items, ITEMS)).any():
        layout.notes.append(f"Merged {counted(int(repeats.sum()), 'repeated item')}: all their categories count.")
        categories = item_categories(items).groupby("item")["category"].agg(SEPARATOR.join)
        latest = items.groupby("item")[["title", *extras]].ffill()
        items = items.assign(**latest, category=items["item"].map(categories).astype("str"))[~repeats]
    bare = items.index[items["title"].isna() & items["category"].isna()]
    if 0 < len(bare) < len(items) and not layout.export:
        first = f"the first at {layout.unit} {bare[0]} of {layout.name}"
        layout.notes.append(f"Found {counted(len(bare), 'item')} with no title or category, {first}.")
    layout.notes.extend([] if layout.export else sanity_checks.unmatched_items(data, items["item"], layout.name))
    return _with(data, ITEMS, items.reset_index(drop=True))


def _add_verdicts(data: Dataset, layout: Layout, options: ReadOptions) -> Dataset:
    return _with(data, VERDICTS, _without_repeats(layout, layout.rows, VERDICTS, "verdict").reset_index(drop=True))


_ADDERS = {
    "ratings": _add_ratings,
    "trust": _add_trust,
    "seen": _add_seen,
    "dismissed": _add_dismissed,
    "items": _add_items,
    "verdicts": _add_verdicts,
}


def _origin(layout: Layout, rows: pd.DataFrame, kind: Kind, noun: str) -> Origin:
    """The Dataset's table for these rows: each pair once, 1 where there is no number, and `at` if any row has one."""
    rows = _without_repeats(layout, rows, kind, noun)
    frame = rows.reindex(columns=kind.roles if _dated(rows) else kind.roles[:-1], fill_value=1.0).reset_index(drop=True)
    origin = Origin(frame, layout.name, layout.unit, rows.get(kind.number), exported=layout.export)
    if layout.by_position:
        sanity_checks.check_column_order(origin, kind)
    return origin


def _without_repeats(layout: Layout, rows: pd.DataFrame, kind: Kind, noun: str) -> pd.DataFrame:
    if not (repeats := repeated(rows, kind)).any():
        return rows
    winner = "latest date" if _dated(rows) else "last row"
    layout.notes.append(f"Merged {counted(int(repeats.sum()), f'repeated {noun}')}: the {winner} wins.")
    return rows[~repeats]


def _dated(rows: pd.DataFrame) -> bool:
    return "at" in rows and bool(rows["at"].notna().any())


def _with(data: Dataset, kind: Kind, frame: pd.DataFrame, **changes: Any) -> Dataset:
    """Reading has checked all that a Dataset would, so a large table isn't checked twice."""
    return replace(data, **{kind.name: frame, **changes}, _valid={**data._valid, kind.name: frame})
