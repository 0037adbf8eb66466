"""What every table of a Dataset must hold, however it was made."""

from datetime import date

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Mask
from trustgraph.data.kinds import ITEMS, TRUST, Kind
from trustgraph.data.options import ReadOptions
from trustgraph.data.table import Faults, quoted
from trustgraph.data.values import read_cells
from trustgraph.errors import InputError

_FIX = "Mend the frame, or pass it to Dataset.read, which converts cells and merges repeats."


def validated(frame: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    """The frame with the usual type in each column. It is the same object if it had them already."""
    needed = [*kind.ids, kind.number] if kind.number else kind.ids
    if not isinstance(frame, pd.DataFrame) or not frame.columns.is_unique or not set(needed) <= set(frame):
        raise InputError(f"The {kind.name} must be a DataFrame with the columns {', '.join(needed)}. {_FIX}")
    if frame.empty and set(kind.roles) - {"at"} == set(frame) and (frame.dtypes[list(kind.ids)] == "str").all():
        return frame
    faults = Faults(f"The {kind.name} frame", "position")
    given = (frame.reindex(columns=kind.roles) if kind is ITEMS else frame).reset_index(drop=True)
    for role in (role for role in kind.roles if role in given and role != kind.number):
        wanted, noun, usual = (date, "a date", "datetime64") if role == "at" else (str, "text", "str")
        if not str(given[role].dtype).startswith(usual):
            others = {place: cell for place, cell in given[role].dropna().items() if not isinstance(cell, wanted)}
            faults.add(pd.Series(others, dtype=object).map(quoted), f"`{role}` is {{}}, which isn't {noun}".format)
    faults.refuse(_FIX)
    rows = read_cells(given, kind, ReadOptions(), faults)
    faults.add(rows[kind.ids[0]][repeated(rows, kind)], lambda cell: f"a row of {quoted(cell)} is a repeat")
    if kind is TRUST:
        faults.add(rows["truster"][rows["truster"] == rows["trustee"]], lambda cell: f"{quoted(cell)} has self-trust")
        faults.add(rows["value"][rows["value"].abs() > 1], lambda value: f"the value {value} is outside -1 to 1")
    faults.refuse(_FIX)
    roles = [role for role in kind.roles if role in rows]
    changed = {role: rows[role].array for role in roles if role not in frame or not rows[role].equals(given[role])}
    return frame.assign(**changed) if changed else frame


def repeated(rows: pd.DataFrame, kind: Kind) -> Mask:
    """Marks the rows that give way to another with the same ids: one with a later date, or else one further down."""
    codes = [pd.factorize(rows[role])[0] for role in kind.ids]
    keys = pd.Series(codes[0] * len(rows) + codes[-1])
    if not (np.diff(np.sort(keys)) == 0).any():
        return np.zeros(len(rows), bool)
    if "at" in rows:
        keys = keys.loc[rows["at"].reset_index(drop=True).sort_values(kind="stable", na_position="first").index]
    return keys.duplicated(keep="last").sort_index().to_numpy()
