"""Items' properties on their way into the graph, and out of it, where other clients may have written anything."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trustgraph.data.categories import SEPARATOR, join_categories, split_categories
from trustgraph.data.schema import Items
from trustgraph.data.table import NO_VALUE, quoted
from trustgraph.data.values import FLAGS, as_dates, release_dates
from trustgraph.errors import InputError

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


def stored_category(joined: object) -> str | list[str] | None:
    """A frame's cell as the graph holds it: one category as a string, and several as a list."""
    names = split_categories(joined) if isinstance(joined, str) else []
    return names if len(names) > 1 else next(iter(names), None)


def joined_category(stored: object) -> str | None:
    """An item's property as a frame's cell."""
    return join_categories(map(str, stored if type(stored) is list else [stored]))


def stored_details(title: object, category: object, released: object, hidden: object) -> dict[str, object]:
    """Those that aren't None, checked and as the graph holds them. An empty one becomes None, which removes it."""
    details: dict[str, object] = {}
    if title is not None:
        details["title"] = title if _text(title, "title").strip() else None
    if category is not None:
        several = category if isinstance(category, Iterable) and not isinstance(category, str | dict) else [category]
        names = SEPARATOR.join(_text(name, "category") for name in several).split(SEPARATOR)
        details["category"] = stored_category(SEPARATOR.join(map(str.strip, names)))
    if released is not None:
        text = str(released).strip()
        details["released"] = release_dates([text]).get(text)
        if text and not details["released"]:
            raise InputError(f"The release date {quoted(text)} can't be read. Write it as 2024-03-31 or 2024.")
    if hidden is not None:
        if not isinstance(hidden, bool | np.bool):
            raise InputError(f"`hidden` must be True or False, not {hidden!r:.60}.")
        details["hidden"] = bool(hidden)
    return details


def _text(value: object, what: str) -> str:
    if not isinstance(value, str) or value.encode(errors="replace").decode() != value:  # half of a character
        raise InputError(f"The {what} must be text, not {value!r:.60}.")
    return str(value)


def details_of(rows: Sequence[Any]) -> Details:
    """From rows that the Cypher piece `item_details` made."""
    days = release_dates(row[3] for row in rows if row[3] is not None)
    return {
        item: ItemDetails(
            None if title is None else str(title),
            None if category is None else joined_category(category),
            days.get(released),
            None if hidden is None else FLAGS.get(hidden.strip().lower()),
        )
        for item, title, category, released, hidden in rows
    }


def unread_details(rows: Sequence[Any], details: Details, items: Items) -> list[str]:
    """What is wrong with each release date and flag that `details_of` left out."""
    return [
        f"The item {row[0]!r} has `{name}` set to {quoted(text)}, which isn't {wanted}"
        for place, name, wanted in ((3, items.released, "a date"), (4, items.hidden, "true or false"))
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
