"""Answers as plain columns. Each step on a DataFrame costs as much as scoring a list, so a frame comes last."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

type Columns = dict[str, list[Any]]

TYPES = frozendict(rank=np.int64, score=np.float64, reason_data=object)  # any other column is text
TEXT = pd.StringDtype(na_value=np.nan)


def frame_of(columns: Columns) -> pd.DataFrame:
    arrays = {
        name: np.array(cells, TYPES[name]) if name in TYPES else pd.array(cells, dtype=TEXT)
        for name, cells in columns.items()
    }
    return pd.DataFrame(arrays, copy=False)


def columns_of(frame: pd.DataFrame) -> Columns:
    return {str(name): column.tolist() for name, column in frame.items()}


def by_user(blocks: Iterable[Columns], users: list[str]) -> Columns:
    """The blocks as one, with their lists in the order of the `users`."""
    first, *rest = blocks
    if not rest:
        return first
    joined = {name: [*chain(cells, *(block[name] for block in rest))] for name, cells in first.items()}
    places = dict(zip(users, range(len(users)), strict=True))
    order = np.argsort([places[user] for user in joined["user"]], kind="stable").tolist()
    return {name: [cells[row] for row in order] for name, cells in joined.items()}
