"""Ids as text: 7, 7.0 and "7" are one id, and "007" is another."""

import re
from collections.abc import Iterable
from decimal import Decimal
from numbers import Integral
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from trustgraph._util.limits import ID_CHARACTERS
from trustgraph.errors import InputError

type Id = str | int | UUID
type Ids = Id | Iterable[Id] | pd.DataFrame  # one or many: see `listed_ids`


def as_id(value: object, what: str) -> str:
    """The text of one id. `what`, such as "user", names it in an error."""
    if (text := _text(value)) is None:
        raise InputError(f"The {what} {id_fault(value)}.")
    return text


def as_ids(values: pd.Series[Any] | Iterable[object], what: str) -> pd.Series[Any]:
    """The text of each id, in order, indexed from 0."""
    if not isinstance(values, pd.Series | pd.Index | np.ndarray):
        return pd.Series([as_id(value, what) for value in values], dtype="str")
    given = pd.Series(values).reset_index(drop=True)
    texts = id_texts(given)
    if texts.hasnans:
        position = int(texts.isna().argmax())
        raise InputError(f"The {what} at position {position} {id_fault(given.iloc[position])}.")
    return texts


def listed_ids(ids: object, what: str) -> list[str]:
    """One id or many, as a list of text. A DataFrame gives its column named `what`."""
    if isinstance(ids, pd.DataFrame):
        if what not in ids:
            raise InputError(f"A DataFrame of ids needs the column {what!r}.")
        ids = ids[what]
    if isinstance(ids, pd.Series | pd.Index | np.ndarray):
        return as_ids(ids, what).tolist()
    return [as_id(each, what) for each in (ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids])]


def id_texts(values: pd.Series[Any]) -> pd.Series[Any]:
    """The text of each id, missing where the value can't be one."""
    if isinstance(values.dtype, pd.StringDtype):
        texts = values.astype("str")
        unusable = texts.str.isspace() | texts.str.contains("\0", regex=False)
        return texts.where(texts.str.len().between(1, ID_CHARACTERS) & ~unusable)
    if values.dtype.kind in "iu":
        return values.astype("int64[pyarrow]" if values.dtype.kind == "i" else "uint64[pyarrow]").astype("str")
    if values.dtype == object:  # True equals 1 and a list has no hash, so these can't be grouped first
        return pd.Series([_text(value) for value in values.to_numpy()], values.index, dtype="str")
    places, distinct = pd.factorize(values, use_na_sentinel=False)
    return pd.Series([_text(value) for value in distinct.to_numpy()], dtype="str").take(places).set_axis(values.index)


def is_id(value: object) -> bool:
    """Whether a value is already the text of an id."""
    return type(value) is str and _text(value) is not None


def id_fault(value: object) -> str:
    """Why a value is no id, as the rest of a sentence."""
    if isinstance(value, str):
        if len(value) > ID_CHARACTERS:
            return f"has {len(value):,} characters, and the limit for an id is {ID_CHARACTERS:,}"
        return f"{value!r} holds a character that isn't text" if value.strip() else "is empty"
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "is missing"
    if isinstance(value, float | np.floating):
        return f"is the floating-point number {value}, which may have lost digits: give ids as text"
    return f"is the {type(value).__name__} {str(value)[:40]}, and an id is text or a whole number"


def _text(value: object) -> str | None:
    if isinstance(value, str):
        fits = 0 < len(value) <= ID_CHARACTERS and not value.isspace() and "\0" not in value
        return str.__str__(value) if fits and (value.isascii() or not re.search("[\\ud800-\\udfff]", value)) else None
    if isinstance(value, float | np.floating):
        exact = value.is_integer() and abs(np.spacing(value)) <= 1
        return str(int(value)) if exact else None
    if isinstance(value, int | Integral) and not isinstance(value, bool):
        return str(int(value))
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return str(int(value))
    return str(value) if isinstance(value, UUID) else None
