"""Ids as text."""

from collections.abc import Iterable
from typing import Any

import pandas as pd


def as_id(value: object, what: str) -> str:
    return str(value)


def as_ids(values: "pd.Series[Any] | Iterable[object]", what: str) -> "pd.Series[Any]":
    return pd.Series(list(values), dtype="str")
