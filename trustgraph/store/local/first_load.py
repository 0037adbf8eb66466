"""The first load into a local server, if it is large: all of it at once through Neo4j's offline importer, or none."""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from filelock import FileLock
from pyarrow import compute, csv

from trustgraph._util.paths import private_folder
from trustgraph._util.progress import task
from trustgraph.data.categories import SEPARATOR, join_categories, split_categories
from trustgraph.data.dataset import Dataset
from trustgraph.data.rescaling import on_scales
from trustgraph.data.schema import DEFAULT_SCHEMA, Schema
from trustgraph.errors import StoreError
from trustgraph.io.sanity_checks import check_ids_match
from trustgraph.store.loading import KINDS, LoadReport, sizes_of
from trustgraph.store.local import java
from trustgraph.store.local.store_files import DATABASE, IMPORT_LOCK, SCRATCH, StoreFiles
from trustgraph.store.managed import ManagedServer
from trustgraph.store.state import FORMAT

LEAST_ROWS = 300_000  # transactions write fewer sooner than the importer starts and the server restarts
type Columns = dict[str, Any]  # by the importer's headings
OPTIONS = [
    "--id-type=actual",  # a node's number is its place in the store, so nothing needs looking up
    "--bad-tolerance=0",  # by default, any number of rows may be left out
    f"--array-delimiter={SEPARATOR}",
    "--path-pattern-style=none",
    "--read-buffer-size=256k",  # one thread samples a whole buffer of each file before the work begins
    f"--threads={max(4, os.cpu_count() or 0)}",  # its stages wait on one another, so fewer leave cores idle
]


def route_load(server: ManagedServer | None, data: Dataset, by_cypher: Callable[[], LoadReport]) -> LoadReport:
    """Load through the bulk importer where it applies, and otherwise call `by_cypher`."""
    return (server and _bulk_import(server, data)) or by_cypher()


def _bulk_import(server: ManagedServer, data: Dataset) -> LoadReport | None:
    """None, with nothing changed, for small data, data that the importer refuses, or a database ever written to."""
    if sum(map(len, (data.ratings, data.trust, data.seen, data.items))) < LEAST_ROWS:
        return None
    store = StoreFiles(server.folder)
    try:
        with FileLock(private_folder(server.folder) / IMPORT_LOCK):
            if not store.untouched():
                return None
            data = on_scales(data)
            check_ids_match(data)
            with task("Importing"), TemporaryDirectory(prefix=SCRATCH, dir=server.folder) as scratch:
                imported = build_database(data, Path(scratch))
                if not imported or not store.untouched():  # a client that has begun to write is spared a restart
                    return None
                with server.stopped():
                    accepted = store.accept(imported)
            server.start()
    except OSError as error:
        raise StoreError(f"Can't load into the local server in {server.folder}: {error.strerror}.") from error
    return LoadReport(sizes_of(data), sizes_of(data), dict.fromkeys(KINDS, 0), data.notes) if accepted else None


def build_database(data: Dataset, folder: Path, schema: Schema = DEFAULT_SCHEMA) -> Path | None:
    """Work in the folder, and give the data folder that results, which has no constraints yet.

    None if the importer refuses, as it does a title longer than its buffer or a year past 9999.
    """
    java.prepare(folder)
    texts = (data.user_ids.array, data.item_ids.array, data.items["title"], data.items["category"])
    line_breaks = any(pd.Series(each).str.contains("[\r\n]").any() for each in texts)
    arguments = ["database", "import", "full", DATABASE, *OPTIONS, f"--multiline-fields={line_breaks}"]
    for kind, tables in (("nodes", _nodes(data, schema)), ("relationships", _edges(data, schema))):
        for name, columns in tables.items():
            if len(table := pa.table(columns)):
                csv.write_csv(table, folder / f"{name}.csv")
                arguments.append(f"--{kind}={name.partition('.')[0]}=./{name}.csv")
    arguments.append(f"--max-off-heap-memory={java.megabytes(share=4, most=4096)}m")
    heap = f"-Xmx{java.megabytes(share=4, most=1024)}m"
    return folder / "data" if java.succeeds(folder, java.SHORT_LIVED, heap, java.ADMIN_TOOL, *arguments) else None


def _nodes(data: Dataset, schema: Schema) -> dict[str, Columns]:
    users, items, (rating, trust) = len(data.user_ids), len(data.item_ids), data.scales
    details = data.items.set_index("item").reindex(pd.Index(data.item_ids.array))
    details = details.rename(columns={"title": schema.title})
    cells = details.pop("category")
    details[":ID"], details[schema.id] = users + np.arange(items), data.item_ids.array
    normalised = {cell: join_categories(split_categories(cell)) for cell in cells.dropna().unique()}
    joined = cells.map(normalised).astype("str")
    several = joined.str.contains(SEPARATOR, regex=False)
    return {
        schema.user: {":ID": np.arange(users), schema.id: data.user_ids.array},
        schema.item: {**details[~several], schema.category: joined[~several]},
        # A file of their own, since a column has one type.
        f"{schema.item}.several": {**details[several], f"{schema.category}:string[]": joined[several]},
        "Trustgraph": {
            ":ID": [users + items],
            "key": ["state"],
            "format:long": [FORMAT],
            "rating_scale:double[]": [rating and SEPARATOR.join(map(str, rating))],
            "trust_scale:double": [trust],
        },
    }


def _edges(data: Dataset, schema: Schema) -> dict[str, Columns]:
    interactions, first_item = data.interactions, len(data.user_ids)
    tables = interactions.ratings, interactions.trust, interactions.seen
    ratings, trust, seen = (
        {":START_ID": edges.row_indices(), ":END_ID": edges.indices + first}
        for edges, first in zip(tables, (first_item, 0, first_item), strict=True)
    )
    ratings[f"{schema.rating}:double"] = interactions.ratings.values
    trust[f"{schema.value}:double"] = interactions.trust.values
    for edges, times in ((ratings, data.times("ratings")), (trust, data.times("trust")), (seen, data.times("seen"))):
        if times is not None:
            texts = compute.strftime(pa.array(times, mask=np.isnat(times)), "%Y-%m-%dT%H:%M:%SZ")
            edges[f"{schema.at}:datetime"] = texts
    return {schema.rated: ratings, schema.trusts: trust, schema.seen: seen}
