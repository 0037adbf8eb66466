"""Users' rows and whole Datasets out of the graph, in statements of bounded size, while others may be writing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched, chain, filterfalse, groupby
from math import inf
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Indices
from trustgraph._util.limits import ID_CHARACTERS
from trustgraph._util.progress import task
from trustgraph.data.categories import split_categories
from trustgraph.data.dataset import Dataset
from trustgraph.data.ids import is_id
from trustgraph.data.interactions import VERDICT_CODES
from trustgraph.data.scales import Range, Scales
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.sparse.csr import CSR
from trustgraph.store import untidy
from trustgraph.store.database import Database
from trustgraph.store.exclusion import excluded_among, without_excluded
from trustgraph.store.item_details import Details, details_of, items_frame, joined_category, unread_details
from trustgraph.store.raw_rows import ANY_RATING, FOLLOWERS, NO_ROW, UNDATED, Edges, UserRows, as_arrays, joined
from trustgraph.store.state import read_state

PAGE = 20_000  # users or items in a statement
MOST_EDGES = 100_000  # of a type in one user's row; more come as a record each
# What a row holds. Each leaves out what its reader can do without.
_UNDATED = "time_or_sentinel=no_time"
ROWS, TRUST_ROWS = f"their_rows {_UNDATED}", f"their_trust {_UNDATED}"
WHOLE_ROWS = "their_rows and_dismissed"
ROWS_FOR_LISTS = f"{WHOLE_ROWS} and_followers minor_time=no_time"


class Fetched(NamedTuple):
    version: str | None  # the state's
    rows: list[Any]
    bookmark: str | None


def fetch_rows(database: Database, users: Sequence[str], what: str = ROWS) -> Fetched:
    """A raw row for each of the users in order. An unknown user's row is empty."""
    if database.view.version is None:
        read_state(database)
    names, view = f"given_users {what} with_version", database.view
    empty, found = NO_ROW[1:], dict[str, Any]()
    for page in batched(dict.fromkeys(users), PAGE, strict=False) if users else [()]:
        *rows, (version,) = records = database.read(names, users=[*view.schema.users.stored_ids(page)], most=MOST_EDGES)
        if version != database.view.version:
            read_state(database)
        if database.view[1:] != view[1:]:  # the graph was attached or detached meanwhile, or someone was excluded
            return fetch_rows(database, users, what)
        for row in without_excluded(database, [row for (row,) in rows], MOST_EDGES):
            found[row[0]] = joined(found[row[0]], row) if row[0] in found else row
    return Fetched(version, [found.get(user) or (user, *empty) for user in users], records.bookmark)


def valid_rows(
    database: Database, rows: list[Any], scale: Range | None, trust_only: bool = False
) -> tuple[UserRows, list[str]]:
    """Raw rows as arrays, and what had to be left out. Users whose rows aren't plainly valid are read again."""
    scale = scale or ANY_RATING
    if (plain := as_arrays(rows, scale, MOST_EDGES)) is not None:
        return plain, []
    doubtful = [row[0] for row in _doubtful(rows, scale)]
    tidied, faults = untidy.tidy_rows(database, list(dict.fromkeys(doubtful)), scale, trust_only)
    mended = as_arrays([tidied.get(row[0], row) for row in rows], scale, None)
    assert mended is not None
    return mended, faults


def followers_in(database: Database, rows: list[Any], users: Vocabulary) -> tuple[CSR, Indices]:
    """Each row's followers, and the rows whose user has too many for them to have been fetched."""
    fetched = [row[FOLLOWERS] if len(row) > FOLLOWERS else () for row in rows]
    lists = []
    for row, pairs in zip(rows, fetched, strict=True):
        values = dict(pairs or ())
        if len(values) < len(pairs or ()):  # an edge is doubled, and only its dates can settle it
            theirs = untidy.tidy_rows(database, list(values), ANY_RATING, trust_only=True)[0]
            values = {name: dict(zip(*each[3:5], strict=True)).get(row[0], 0) for name, each in theirs.items()}
        lists.append({name: value for name, value in values.items() if value > 0})
    sizes, trust = np.array(list(map(len, lists)), np.int64), np.array([*chain(*map(dict.values, lists))], float)
    return Edges(sizes, [*chain(*lists)], trust).rows(users), np.flatnonzero([each is None for each in fetched])


def imputed_rows(database: Database, users: Sequence[str], items: Vocabulary, scale: Range) -> CSR:
    """Each user's IMPUTED edges to those items, without any whose rating isn't on the scale."""
    found: dict[str, dict[str, float]] = {}
    for page in batched(database.schema.users.stored_ids(users), PAGE, strict=False):
        for user, ends, ratings in database.read(
            "imputed_rows", users=page, most=MOST_EDGES, low=scale[0], high=scale[1]
        ):
            found.setdefault(user, {}).update(zip(ends, ratings, strict=True))
    rows = [found.get(user, {}) for user in users]
    sizes, values = np.array([*map(len, rows)], np.int64), np.array([*chain(*map(dict.values, rows))], float)
    imputed = Edges(sizes, [*chain(*rows)], values).rows(items)
    return imputed.where(imputed.indices != items.unknown_index)


def read_dataset(database: Database, scales: Scales) -> Dataset:
    """All users' data. What is invalid is left out, with a warning and a note."""
    with task("Reading the graph"):
        edges, faults = read_edges(database, list(user_ids(database)), scales)
        items = _item_rows(database, "page_of_item_details")
        details = details_of(items)
        faults += unread_details(items, details, database.schema.items)
        notes = untidy.report(faults + untidy.invalid_nodes(database))
        return replace(edges, items=items_frame(details), verdicts=read_verdicts(database), notes=notes)


def read_verdicts(database: Database) -> pd.DataFrame:
    rows = [row for row in pages_of(database, "page_of_verdicts") if is_id(row[0]) and row[1] in [*VERDICT_CODES]]
    return pd.DataFrame(rows, columns=["user", "verdict"], dtype="str")


def read_edges(database: Database, users: list[str], scales: Scales) -> tuple[Dataset, list[str]]:
    """These users' edges, and what had to be left out."""
    rows, faults = valid_rows(database, fetch_rows(database, users, WHOLE_ROWS).rows, scales.rating)
    return Dataset(
        rows.ratings.frame(rows.users, ("user", "item", "rating")),
        rows.trust.frame(rows.users, ("truster", "trustee", "value")),
        rows.seen.frame(rows.users, ("user", "item")),
        scales=scales,
        dismissed=rows.dismissed.frame(rows.users, ("user", "item")),
    ), faults


def read_trust(database: Database, sources: Sequence[str] | None = None, most: float = inf) -> Dataset | None:
    """The trust network alone: all of it, or what paths from the sources can reach, with a query for each depth.

    None once that is more than `most` users.
    """
    frontier = list(user_ids(database) if sources is None else dict.fromkeys(sources))
    reached, frames, faults = set(frontier), [Dataset().trust], []
    while frontier:
        if len(reached) > most:
            return None
        edges, left_out = _trust_frame(database, frontier)
        frames.append(edges)
        frontier = list(set(edges["trustee"][edges["value"] > 0].unique().tolist()) - reached)
        reached.update(frontier)
        faults += left_out
    return Dataset(trust=pd.concat(frames, ignore_index=True), notes=untidy.report(faults))


def trust_of(database: Database, users: Sequence[str]) -> Dataset:
    """These users' own trust edges."""
    edges, faults = _trust_frame(database, users)
    return Dataset(trust=edges, notes=untidy.report(faults))


def users_with_items(database: Database, scale: Range | None) -> list[str]:
    """Those who have a valid rating, view or dismissal. The server stops at each one's first."""
    low, high = scale or ANY_RATING
    given = {"low": low, "high": high, "longest": ID_CHARACTERS}
    found = [
        *filter(is_id, pages_of(database, "page_of_users_with_items", database.schema.users.before_first_id, **given))
    ]
    return [*filterfalse(excluded_among(database, found).__contains__, found)]


def trustees_ratings(database: Database, user: str, item: str, scale: Range | None) -> pd.DataFrame:
    """other, rating, at and trust, for each person whom the user trusts and who rated the item."""
    edges = valid_rows(database, fetch_rows(database, [user], TRUST_ROWS).rows, None, trust_only=True)[0].trust
    trust = {other: value for other, value in zip(edges.ends, edges.values.tolist(), strict=True) if value > 0}
    low, high = scale or ANY_RATING
    users = database.schema.users.stored_ids([*trust])
    found = database.read("ratings_of_item", users=users, item=item, low=low, high=high) if trust else []
    ratings = {other: (rating, UNDATED if time is None else time) for other, rating, time in found}
    times = np.array([time for _, time in ratings.values()], np.int64).view("M8[us]")
    return pd.DataFrame(
        {
            "other": pd.array([*ratings], dtype="str"),
            "rating": np.array([rating for rating, _ in ratings.values()], float),
            "at": pd.DatetimeIndex(times, tz="UTC"),
            "trust": [trust[other] for other in ratings],
        }
    )


def user_ids(database: Database) -> Iterator[str]:
    """Every user with a valid id, in order. Nothing is read until the first is asked for."""
    ids = filter(is_id, pages_of(database, "page_of_users", database.schema.users.before_first_id))
    for page in batched((user for user, _ in groupby(ids)), PAGE, strict=False):  # nodes may share an id
        yield from filterfalse(excluded_among(database, page).__contains__, page)


def known_users(database: Database, users: Sequence[str]) -> set[str]:
    pages = batched(database.schema.users.stored_ids(users), PAGE, strict=False)
    known = {user for page in pages for user in database.read("known_users", users=page)[0][0]}
    return known - excluded_among(database, known)


def item_details(database: Database, items: Sequence[str]) -> Details:
    """The details of each of the items that the graph has."""
    pages = batched(database.schema.items.stored_ids(items), PAGE, strict=False)
    return details_of([row for page in pages for row in database.read("given_items", items=page)[0][0]])


def categories(database: Database) -> set[str]:
    """Those that any item has."""
    cells = map(joined_category, database.read("categories")[0][0])
    return {name for cell in cells for name in split_categories(cell or "")}


def invalid_details(database: Database) -> list[str]:
    """What is wrong with each release date or flag that can't be read."""
    items = _item_rows(database, "page_of_odd_item_details")
    return unread_details(items, details_of(items), database.schema.items)


def has_titles(database: Database) -> bool:
    return bool(database.read("has_titles")[0][0])


def _trust_frame(database: Database, users: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    rows, faults = valid_rows(database, fetch_rows(database, users, TRUST_ROWS).rows, None, trust_only=True)
    return rows.trust.frame(rows.users, ("truster", "trustee", "value")), faults


def _doubtful(rows: list[Any], scale: Range) -> list[Any]:
    """The rows that `as_arrays` refuses, found by halving: there are seldom many."""
    if as_arrays(rows, scale, MOST_EDGES) is not None:
        return []
    half = len(rows) // 2
    return _doubtful(rows[:half], scale) + _doubtful(rows[half:], scale) if half else rows


def _item_rows(database: Database, name: str) -> list[Any]:
    return [row for row in pages_of(database, name, database.schema.items.before_first_id) if is_id(row[0])]


def pages_of(database: Database, name: str, after: str | int | None = "", **given: object) -> Iterator[Any]:
    while after is not None:
        after, rows = database.read(name, after=after, page=PAGE, **given)[0]
        yield from rows
