"""Items' properties as the graph returns them, made usable: other clients may write anything."""

from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

import pandas as pd

from trustgraph.data.categories import join_categories
from trustgraph.data.schema import Schema
from trustgraph.data.table import NO_VALUE, quoted
from trustgraph.data.values import FLAGS, as_dates, release_dates

_EPOCH = date(1970, 1, 1)


class ItemDetails(NamedTuple):
    """None stands for what the item lacks, and for what can't be read."""

    title: str | None = None
    category: str | None = None  # several are joined, as in a frame
    released: date | None = None
    hidden: bool | None = None

    @property
    def released_day(self) -> float:
        """As in `Interactions.released`: days since 1970, or NaN."""
        return float("nan" if self.released is None else (self.released - _EPOCH).days)


type Details = dict[str, ItemDetails]


def details_of(rows: Sequence[Any]) -> Details:
    """From rows that the Cypher piece `item_details` made."""
    days = release_dates(row[3] for row in rows if row[3] is not None)
    return {
        item: ItemDetails(
            None if title is None else str(title),
            None if category is None else join_categories(map(str, category if type(category) is list else [category])),
            days.get(released),
            None if hidden is None else FLAGS.get(hidden.strip().lower()),
        )
        for item, title, category, released, hidden in rows
    }


def unread_details(rows: Sequence[Any], details: Details, schema: Schema) -> list[str]:
    """What is wrong with each release date and flag that `details_of` left out."""
    return [
        f"The item {row[0]!r} has `{name}` set to {quoted(text)}, which isn't {wanted}"
        for place, name, wanted in ((3, schema.released, "a date"), (4, schema.hidden, "true or false"))
        for row in rows
        if (text := row[place]) and details[row[0]][place - 1] is None and text.strip().lower() not in NO_VALUE
    ]


def items_frame(details: Details) -> pd.DataFrame:
    """As a Dataset holds them: `released` and `hidden` are columns only if some item has a value."""
    rows = details.values()
    frame = pd.DataFrame(
        [(item, *row[:2]) for item, row in details.items()], columns=["item", "title", "category"], dtype="str"
    )
    if any(row.released for row in rows):
        frame["released"] = as_dates(row.released for row in rows)
    if any(row.hidden is not None for row in rows):
        frame["hidden"] = pd.Series([row.hidden for row in rows], dtype="boolean")
    return frame
