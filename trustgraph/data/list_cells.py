"""Cells that hold several values: an item's categories, or a user's trustees or items."""

import ast
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from trustgraph.data.categories import SEPARATOR, join_categories
from trustgraph.data.columns import Layout
from trustgraph.data.headings import ITEMS, TRUST, Kind, plain
from trustgraph.data.table import Faults, as_text, quoted
from trustgraph.data.values import NO_VALUE

_SAMPLE_ROWS = 5_000


def with_lists_read(layout: Layout, kind: Kind, stated: bool, faults: Faults) -> dict[str, pd.Series[Any]]:
    """The layout's columns, with categories joined by `|`, or with a row for each id in a list."""
    if kind.plural is None or kind.plural[0] not in layout.columns:
        return layout.columns
    (role, plural), separator = kind.plural, SEPARATOR
    cells = layout.columns[role]
    if plural in layout.roles or str(cells.name).endswith(":token_seq"):  # RecBole's name for a list
        texts = as_text(cells)
        marks = [mark for mark in "|,;" if texts.str.contains(mark, regex=False).any()]
        separator, cells = (marks or [" "])[0], cells.mask(texts.str.lower().isin(NO_VALUE))
    else:
        fix = f"For lists, say {layout.option(kind, **{role: plural})}. If each is one, say {layout.option(kind)}."
        doubtful = cells[:0] if stated else _maybe_lists(layout, kind, role)
        faults.add(doubtful.head(1), lambda cell: f"the {role} {quoted(cell)} may be a list", fix)
        if kind is not ITEMS:
            return layout.columns
    lists = pd.Series([_entries(cell, separator) for cell in cells.tolist()], cells.index, object)
    if kind is not ITEMS:
        ids = lists.explode().dropna()
        return {other: column.loc[ids.index] for other, column in layout.columns.items()} | {role: ids}
    nested = cells[[not all(map(is_scalar, names)) for names in lists]]
    faults.add(nested, lambda cell: f"the category {quoted(cell)} is neither a name nor a list of names")
    return layout.columns | {role: lists.map(lambda names: join_categories(dict.fromkeys(map(str, names))))}


def _maybe_lists(layout: Layout, kind: Kind, role: str) -> pd.Series[Any]:
    """Cells with a separator in them, under a plural heading or with parts that are whole names elsewhere."""
    texts = as_text(layout.columns[role].head(_SAMPLE_ROWS))
    bracketed = texts.str.fullmatch(r"""\[(?:['"0-9\[].*)?\]|\('.*\)""")
    if kind is ITEMS and (bracketed | texts.str.contains(SEPARATOR, regex=False)).any():
        return texts[:0]
    names = set(as_text(layout.columns["truster"].head(_SAMPLE_ROWS))) if kind is TRUST else set(texts)
    plural = plain(str(texts.name)).endswith(("s", "ing", "list"))

    def may_be_list(text: str) -> bool:
        parts = [part.strip() for part in re.split("[|,;]", text)]
        if kind is TRUST and (text in names or len(parts) == 1):
            return text not in names and sum(word in names for word in text.split()) > 1
        return len(parts) > 1 and (plural or (kind in (TRUST, ITEMS) and not names.isdisjoint(parts)))

    return texts[bracketed | texts.map(may_be_list).astype(bool)]


def _entries(cell: object, separator: str | None) -> list[object]:
    if isinstance(cell, list | tuple | np.ndarray):
        return [entry for inner in cell for entry in _entries(inner, None)]
    if not isinstance(cell, str):
        return [] if is_scalar(cell) and pd.isna([cell])[0] else [cell]
    if separator and cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError):  # a list as pandas writes it to CSV
            return _entries(ast.literal_eval(cell), None)
    parts = [part.strip() for part in cell.split(separator)] if separator and separator in cell else [cell]
    return [part for part in parts if part.strip()]
