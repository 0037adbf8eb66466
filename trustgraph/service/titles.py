"""Items' titles and categories, beside answers and within reasons. A model knows items only by their ids."""

import pandas as pd

from trustgraph.data.frames import Columns, frame_of
from trustgraph.models.headlines import Headline
from trustgraph.store import reading
from trustgraph.store.database import Database
from trustgraph.store.item_details import Details, ItemDetails

NO_DETAILS = ItemDetails()


def details_for(database: Database, lists: Columns, known: Details | None = None) -> Details:
    """Of the items that are listed, and of those that reasons name. Any that aren't `known` are added to it."""
    known = {} if known is None else known
    items = {*lists["item"], *(data["item"] for data in lists.get("reason_data", ()) if "item" in data)}
    known.update(reading.item_details(database, [item for item in items if item not in known]))
    return {item: known[item] for item in items if item in known}


def titled(lists: Columns, details: Details, always: bool = False) -> Columns:
    """With the columns title and category, `always` or if any listed item has one."""
    rows = [details.get(item, NO_DETAILS) for item in lists["item"]]
    if "reason_data" in lists:
        data = [
            each | {"title": details.get(each["item"], NO_DETAILS).title or each["item"]} if "item" in each else each
            for each in lists["reason_data"]
        ]
        sentences = [Headline(*reason).sentence for reason in zip(lists["reason_kind"], data, strict=True)]
        lists = lists | {"reason": sentences, "reason_data": data}
    if always or any(row.title or row.category for row in rows):
        return lists | {"title": [row.title for row in rows], "category": [row.category for row in rows]}
    return lists


def with_titles(database: Database, frame: pd.DataFrame) -> pd.DataFrame:
    items = {"item": frame["item"].tolist()}
    added = frame_of(titled(items, details_for(database, items))).drop(columns="item")
    return frame.assign(**{str(name): column.array for name, column in added.items()})
