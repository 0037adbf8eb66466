"""What every table of a Dataset must hold, however it was made."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.headings import ITEMS, TRUST, Kind
from trustgraph.data.ids import id_texts
from trustgraph.data.table import Faults, quoted
from trustgraph.data.values import DATES, YEARS, numeric, read_id_cells
from trustgraph.errors import InputError

_FIX = "Mend the frame, or pass it to Dataset.read, which converts cells and merges repeats."


def validated(frame: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    """The frame with the usual type in each column. It is the same object if it had them already."""
    needed = [*kind.ids, kind.number] if kind.number else kind.ids
    if not isinstance(frame, pd.DataFrame) or not frame.columns.is_unique or not set(needed) <= set(frame):
        raise InputError(f"The {kind.name} must be a DataFrame with the columns {', '.join(needed)}. {_FIX}")
    faults = Faults(f"The {kind.name} frame", "position")
    given = frame.reset_index(drop=True)
    given = given.reindex(columns=kind.roles) if kind is ITEMS else given
    roles = [role for role in kind.roles if role in given]
    rows = pd.DataFrame({role: _typed(given[role], role, kind, faults) for role in roles})
    faults.refuse(_FIX)
    keys = np.zeros(len(rows), np.int64)
    for role in kind.ids:
        codes, distinct = pd.factorize(rows[role], use_na_sentinel=False)
        keys = keys * len(distinct) + codes
        if id_texts(pd.Series(distinct)).hasnans:
            read_id_cells(rows[role], role, faults)
    if (np.diff(np.sort(keys)) == 0).any():
        faults.add(rows[kind.ids[0]][pd.Series(keys).duplicated()], lambda cell: f"a row of {quoted(cell)} is a repeat")
    if kind is TRUST:
        faults.add(rows["truster"][rows["truster"] == rows["trustee"]], lambda cell: f"{quoted(cell)} has self-trust")
        faults.add(rows["value"][rows["value"].abs() > 1], lambda value: f"the value {value} is outside -1 to 1")
    faults.refuse(_FIX)
    changed = {role: rows[role].array for role in roles if role not in frame or not rows[role].equals(given[role])}
    return frame.assign(**changed) if changed else frame


def _typed(cells: pd.Series[Any], role: str, kind: Kind, faults: Faults) -> pd.Series[Any]:
    if role == kind.number:
        numbers = numeric(cells)
        faults.add(cells[numbers.isna()], lambda cell: f"the {role} {quoted(cell)} isn't a finite number")
        return numbers
    if role == "at":
        times = cells if cells.dtype.kind == "M" else cells.astype(object).where(_are(date, cells))
        dates = pd.to_datetime(times, utc=True).astype(DATES)
        unread = cells.notna() & ~dates.between(*YEARS)
        faults.add(cells[unread], lambda cell: f"`at` is {quoted(cell)}, which isn't a date of the years 1 to 9999")
        return dates
    if not isinstance(cells.dtype, pd.StringDtype):
        other = cells.notna() & ~_are(str, cells)
        faults.add(cells[other], lambda cell: f"the {role} is the {type(cell).__name__} {quoted(cell)}, and not text")
        cells = cells.astype(object).mask(other)
    return cells.astype("str") if role in kind.ids else cells.astype("str").replace("", None)


def _are(wanted: type, cells: pd.Series[Any]) -> pd.Series[bool]:
    return pd.Series([isinstance(cell, wanted) for cell in cells], dtype=bool)
