"""Cells that hold several values: an item's categories, or a user's trustees or items."""

import ast
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.categories import SEPARATOR, join_categories
from trustgraph.data.table import ITEMS, NO_VALUE, TRUST, Faults, Kind, as_text, quoted
from trustgraph.io.headings import plain

_CODES = r"\w*\d(?:[|,; ] ?\w*\d)+"  # such as "u7 u12"


def possible_lists(cells: pd.Series[Any], heading: str, first_ids: pd.Series[Any], kind: Kind) -> pd.Series[Any]:
    """Cells in brackets, rows of codes, and cells in parts under a plural heading or with a part known elsewhere."""
    texts, plural = as_text(cells), plain(heading).endswith(("s", "ing", "list"))
    bracketed = texts.str.fullmatch(r"""\[['"0-9\[].*\]|\('.*\)""")
    if kind is ITEMS and (bracketed | texts.str.contains(SEPARATOR, regex=False)).any():
        return texts[:0]
    coded = texts.str.fullmatch(_CODES) & (not as_text(first_ids).str.fullmatch(_CODES).any())
    trusters, categories = set(as_text(first_ids) if kind is TRUST else ()), set(texts if kind is ITEMS else ())

    def may_be_list(text: str) -> bool:
        if len(parts := re.split(" ?[|,;] ?", text)) > 1:
            return plural or any(part in trusters or part in categories for part in parts)
        return sum(word in trusters for word in text.split()) > 1

    return texts[bracketed | coded | texts.map(lambda text: text not in trusters and may_be_list(text)).astype(bool)]


def with_lists_read(rows: pd.DataFrame, kind: Kind, roles: list[str], faults: Faults) -> pd.DataFrame:
    """The rows with their categories joined by `|`, or with a row for each id in a list."""
    role, separator = kind.singular(kind.plural), SEPARATOR
    if kind.plural in roles:
        texts = as_text(rows[role])
        separator = next((mark for mark in "|,;" if texts.str.contains(mark, regex=False).any()), " ")
        rows = rows.assign(**{role: rows[role].mask(texts.str.lower().isin(NO_VALUE))})
    elif "category" not in rows:
        return rows
    cells = rows[role]  # each distinct text is split once
    codes, distinct = cells.factorize(use_na_sentinel=False) if cells.dtype == "str" else (np.arange(len(rows)), cells)
    lists = pd.Series([_entries(cell, separator) for cell in distinct.tolist()], dtype=object)
    if kind is not ITEMS:
        return rows.assign(**{role: lists.take(codes).array}).explode(role).dropna(subset=role)
    nested = lists.map(lambda names: any(isinstance(name, dict | set) for name in names)).to_numpy(bool)[codes]
    faults.add(cells[nested], lambda cell: f"the category {quoted(cell)} is neither a name nor a list of names")
    joined = lists.map(lambda names: join_categories(dict.fromkeys(map(str, names))))
    return rows.assign(category=joined.astype("str").take(codes).array)


def _entries(cell: Any, separator: str | None) -> list[object]:
    if isinstance(cell, list | tuple | np.ndarray):
        return [entry for inner in cell for entry in _entries(inner, None)]
    if not isinstance(cell, str):
        return [] if pd.isna(cell) else [cell]
    if separator and cell.startswith("["):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError):  # a list or an array, as pandas writes it
            return _entries(ast.literal_eval(re.sub(r"""(['"])\s+(['"])""", r"\1,\2", cell)), None)
        cell = cell if separator == SEPARATOR else cell.strip("[]")
    parts = map(str.strip, cell.split(separator)) if separator and separator in cell else [cell]
    return [part for part in parts if part.strip()]
