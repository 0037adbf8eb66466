"""An item's categories. Frames and CSV join them with `|`; the graph holds one as a string, and several as a list."""

from collections.abc import Iterable

lazy import pandas as pd
lazy import pyarrow as pa

SEPARATOR = "|"


def split_categories(joined: str) -> list[str]:
    """The distinct names in a cell, in order."""
    return list(dict.fromkeys(filter(str.strip, joined.split(SEPARATOR))))


def join_categories(names: Iterable[str]) -> str | None:
    """The cell for these names, or None if there are none."""
    return SEPARATOR.join(names) or None


def item_categories(items: pd.DataFrame) -> pd.DataFrame:
    """The columns item and category, with one row for each category of each item."""
    described = items[["item", "category"]].dropna()
    names = described["category"].astype(pd.ArrowDtype(pa.large_string())).str.split(SEPARATOR)
    pairs = described.assign(category=names).explode("category").astype("str")
    return pairs[pairs["category"].str.strip() != ""].drop_duplicates()
