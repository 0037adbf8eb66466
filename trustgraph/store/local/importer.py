"""Building a database's files from a Dataset with Neo4j's offline importer, far faster than transactions can."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv

from trustgraph.data.categories import SEPARATOR, join_categories, split_categories
from trustgraph.data.dataset import Dataset, EdgeTable
from trustgraph.data.table import ITEMS
from trustgraph.store.local import java
from trustgraph.store.local.store_files import DATABASE
from trustgraph.store.state import FORMAT

type Columns = dict[str, Any]  # by the importer's headings
OPTIONS = [
    "--id-type=actual",  # a node's number is its place in the store, so nothing needs looking up
    "--bad-tolerance=0",  # by default, any number of rows may be left out
    f"--array-delimiter={SEPARATOR}",
    "--path-pattern-style=none",
    "--read-buffer-size=256k",  # one thread samples a whole buffer of each file before the work begins
    f"--threads={max(4, os.cpu_count() or 0)}",  # its stages wait on one another, so fewer leave cores idle
]


def build_database(data: Dataset, folder: Path) -> Path | None:
    """Work in the folder, and give the data folder that results, which has no constraints yet.

    None if the importer refuses, as it does a title longer than its buffer or a year past 9999.
    """
    java.prepare(folder)
    texts = (
        data.user_ids.array,
        data.item_ids.array,
        data.items["title"],
        data.items["category"],
        data.verdicts["user"],
    )
    line_breaks = any(pd.Series(each).str.contains("[\r\n]").any() for each in texts)
    arguments = ["database", "import", "full", DATABASE, *OPTIONS, f"--multiline-fields={line_breaks}"]
    for kind, tables in (("nodes", _nodes(data)), ("relationships", _edges(data))):
        for name, columns in tables.items():
            if len(table := pa.table(columns)):
                csv.write_csv(table, folder / f"{name}.csv")
                arguments.append(f"--{kind}={name.partition('.')[0]}=./{name}.csv")
    arguments.append(f"--max-off-heap-memory={java.megabytes(share=4, most=4096)}m")
    heap = f"-Xmx{java.megabytes(share=4, most=1024)}m"
    return folder / "data" if java.succeeds(folder, java.SHORT_LIVED, heap, java.ADMIN_TOOL, *arguments) else None


def _nodes(data: Dataset) -> dict[str, Columns]:
    users, items, (rating, trust) = len(data.user_ids), len(data.item_ids), data.scales
    details = data.items.filter(ITEMS.all_roles).set_index("item").reindex(pd.Index(data.item_ids.array))
    if "released" in details:
        details["released"] = details["released"].dt.date.astype("date32[pyarrow]")
    details = details.rename(columns={"released": "released:date", "hidden": "hidden:boolean"})
    cells = details.pop("category")
    details[":ID"], details["id"] = users + np.arange(items), data.item_ids.array
    normalised = {cell: join_categories(split_categories(cell)) for cell in cells.dropna().unique()}
    joined = cells.map(normalised).astype("str")
    several = joined.str.contains(SEPARATOR, regex=False)
    return {
        "User": {":ID": np.arange(users), "id": data.user_ids.array},
        "Item": {**details[~several], "category": joined[~several]},
        # A file of their own, since a column has one type.
        "Item.several": {**details[several], "category:string[]": joined[several]},
        "Trustgraph": {
            ":ID": [users + items],
            "key": ["state"],
            "format:long": [FORMAT],
            "rating_scale:double[]": [rating and SEPARATOR.join(map(str, rating))],
            "trust_scale:double": [trust],
        },
        "Trustgraph.verdicts": {
            ":ID": users + items + 1 + np.arange(len(data.verdicts)),
            "key": "verdict " + data.verdicts["user"],
            "verdict": data.verdicts["verdict"],
        },
    }


def _edges(data: Dataset) -> dict[str, Columns]:
    def columns(table: EdgeTable, first_end: int, number: str | None = None) -> Columns:
        edges = getattr(data.interactions, table)
        made = {":START_ID": edges.row_indices(), ":END_ID": edges.indices + first_end}
        if number:
            made[f"{number}:double"] = edges.values
        if (times := data.times(table)) is not None:
            texts = compute.strftime(pa.array(times, mask=np.isnat(times)), "%Y-%m-%dT%H:%M:%SZ")
            made["at:datetime"] = texts
        return made

    first_item = len(data.user_ids)
    return {
        "RATED": columns("ratings", first_item, "rating"),
        "TRUSTS": columns("trust", 0, "value"),
        "SEEN": columns("seen", first_item),
        "DISMISSED": columns("dismissed", first_item),
    }
