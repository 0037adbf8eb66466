"""Users' rows and whole Datasets out of the graph, checked on the way: other clients may have written anything."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trustgraph.data.dataset import Dataset
from trustgraph.data.rows import Array, Rows, starts_of
from trustgraph.data.scales import Scales
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.errors import StoreError
from trustgraph.progress import task
from trustgraph.store.database import Database

ANY_RATING = (-np.finfo(float).max, np.finfo(float).max)
USERS_PER_QUERY = 20_000
ROWS, ROWS_FOR_LISTS = "their_rows", "their_rows and_followers"
# A raw row: the user, rated items, ratings, trustees, trust values and seen items. For lists, followers come last.
NO_ROW: tuple[Any, ...] = (None, (), (), (), (), ())


class Edges(NamedTuple):
    """One type of edge, for several users in turn."""

    sizes: Array
    ends: list[str]
    values: Array

    def rows(self, vocabulary: Vocabulary) -> Rows:
        height = len(self.sizes)
        if not self.ends:
            return Rows.empty(height)
        return Rows.of(np.repeat(np.arange(height), self.sizes), vocabulary.numbers(self.ends), self.values, height)

    def frame(self, users: list[str], columns: Sequence[str]) -> pd.DataFrame:
        starts = pd.array(users, dtype="str").take(np.repeat(np.arange(len(users)), self.sizes))
        return pd.DataFrame(dict(zip(columns, (starts, pd.array(self.ends, dtype="str"), self.values), strict=False)))


class UserRows(NamedTuple):
    users: list[str]
    ratings: Edges
    trust: Edges
    seen: Edges


def fetch_rows(database: Database, users: Sequence[str], what: str = ROWS) -> tuple[str | None, list[Any]]:
    """The state's version, and a raw row for each of the users in order. An unknown user's row is empty."""
    found = {}
    for start in range(0, max(len(users), 1), USERS_PER_QUERY):
        block = users[start : start + USERS_PER_QUERY]
        version, rows = database.read(f"given_users {what} with_version", users=block)[0]
        found.update({row[0]: row for row in rows})
    return version, [found.get(user) or (user, *NO_ROW[1:]) for user in users]


def checked(rows: list[Any], scales: Scales) -> UserRows:
    users, rated, ratings, trustees, values, seen = (
        islice(zip(*rows, strict=False), len(NO_ROW)) if rows else [()] * len(NO_ROW)
    )
    for user in users:
        if type(user) is not str or not user:
            raise _invalid(f"A User node {_id_fault(user)}")
    return UserRows(
        list(users),
        _edges("RATED", users, rated, ratings, scales.rating or ANY_RATING),
        _edges("TRUSTS", users, trustees, values, (-1, 1)),
        _edges("SEEN", users, seen, [[1.0] * len(items) for items in seen], (1, 1)),
    )


def followers_in(rows: list[Any], users: Vocabulary) -> tuple[Rows, Array]:
    """Each row's followers, and the rows whose user has too many for them to have been fetched."""
    lists = [row[len(NO_ROW)] if len(row) > len(NO_ROW) else () for row in rows]
    pairs = [pair for each in lists for pair in each or ()]
    sizes, values = np.array([len(each or ()) for each in lists], np.int64), np.array([value for _, value in pairs])
    return Edges(sizes, [user for user, _ in pairs], values).rows(users), np.flatnonzero(
        [each is None for each in lists]
    )


def read_dataset(database: Database, scales: Scales, times: bool = True) -> Dataset:
    with task("Reading the graph"):
        rows = checked([row for (row,) in database.read("all_users their_rows one_by_one")], scales)
        ratings = rows.ratings.frame(rows.users, ("user", "item", "rating"))
        return Dataset(
            _with_times(database, ratings) if times else ratings,
            rows.trust.frame(rows.users, ("truster", "trustee", "value")),
            rows.seen.frame(rows.users, ("user", "item")),
            _item_frame(database.read("item_details")[0][0]),
            scales,
        )


def read_trust(database: Database, sources: Sequence[str] | None = None) -> Dataset:
    """The trust network alone: all of it, or what paths from the sources can reach, with a query for each depth."""
    if sources is None:
        found = [row for (row,) in database.read("all_users their_trust one_by_one")]
    else:
        found, reached, frontier = [], set(sources), list(dict.fromkeys(sources))
        while frontier:
            level = fetch_rows(database, frontier, "their_trust")[1]
            edges = checked(level, Scales()).trust
            frontier = list({end for end, value in zip(edges.ends, edges.values > 0, strict=True) if value} - reached)
            found += level
            reached.update(frontier)
    rows = checked(found, Scales())
    return Dataset(trust=rows.trust.frame(rows.users, ("truster", "trustee", "value")))


def user_ids(database: Database) -> Iterator[str]:
    """Every user, in order. Nothing is read until the first is asked for."""
    yield from sorted(
        checked([(user, *NO_ROW[1:]) for (user,) in database.read("all_users their_ids")], Scales()).users
    )


def known_users(database: Database, users: Sequence[str]) -> set[str]:
    return {user for (user,) in database.read("given_users their_ids", users=users)}


def item_details(database: Database, items: Sequence[str]) -> dict[str, tuple[str | None, str | None]]:
    """The title and category of each of the items that the graph has."""
    return {item: (_text(title), _text(kind)) for item, title, kind in database.read("given_items", items=items)[0][0]}


def has_titles(database: Database) -> bool:
    return bool(database.read("has_titles")[0][0])


def _edges(
    kind: str, users: Sequence[str], ends: Sequence[Any], values: Sequence[Any], scale: Sequence[float]
) -> Edges:
    all_ends, all_values = list(chain.from_iterable(ends)), list(chain.from_iterable(values))
    if {*map(type, all_ends)} <= {str} and {*map(type, all_values)} <= {int, float}:
        numbers = np.array(all_values, np.float64)
        in_scale = not all_values or (scale[0] <= numbers.min() and numbers.max() <= scale[1])
        if in_scale and all(all_ends) and sum(map(len, map(set, ends))) == len(all_ends):
            return Edges(np.fromiter(map(len, ends), np.int64, len(ends)), all_ends, numbers)
    raise _invalid(next(_faults(kind, users, ends, values, scale)))


def _faults(
    kind: str, users: Sequence[str], ends: Sequence[Any], values: Sequence[Any], scale: Sequence[float]
) -> Iterator[str]:
    what = "rating" if kind == "RATED" else "value"
    for user, their_ends, their_values in zip(users, ends, values, strict=True):
        met = set()
        for end, value in zip(their_ends, their_values, strict=True):
            edge = f"The {kind} edge from {user!r} to {end!r}"
            if type(end) is not str or not end:
                yield f"The node at the end of a {kind} edge from {user!r} {_id_fault(end)}"
            elif end in met:
                yield f"{edge} exists more than once"
            elif value is False:
                yield f"{edge} has no {what}"
            elif type(value) not in (int, float) or not np.isfinite(value):
                yield f"{edge} has the {what} {value!r}, which isn't a number"
            elif not scale[0] <= value <= scale[1]:
                yield f"{edge} has the {what} {value!r}, outside the scale of {scale[0]:g} to {scale[1]:g}"
            met.add(end)


def _with_times(database: Database, ratings: pd.DataFrame) -> pd.DataFrame:
    rows = database.read("rating_times")
    if not rows:
        return ratings
    users, items, times = zip(*rows, strict=True)
    sizes, all_items, microseconds = np.array(list(map(len, items))), [*chain(*items)], [*chain(*times)]
    if bool in {*map(type, microseconds)}:
        place = next(place for place, time in enumerate(microseconds) if time is False)
        user = next(user for user, ends in zip(users, pairwise(starts_of(sizes)), strict=True) if place < ends[1])
        raise _invalid(f"The RATED edge from {user!r} to {all_items[place]!r} has an `at` that isn't a date or time")
    dated = Edges(sizes, all_items, np.array(microseconds, "datetime64[us]")).frame(list(users), ("user", "item", "at"))
    return ratings.merge(dated.assign(at=dated["at"].dt.tz_localize("UTC")), how="left", on=["user", "item"])


def _item_frame(rows: list[Any]) -> pd.DataFrame:
    for item, *_ in rows:
        if type(item) is not str or not item:
            raise _invalid(f"An Item node {_id_fault(item)}")
    details = [(item, _text(title), _text(category)) for item, title, category in rows]
    return pd.DataFrame(details, columns=["item", "title", "category"], dtype="str")


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _id_fault(value: object) -> str:
    return (
        "has no id" if value is False or value is None or value == "" else f"has the id {value!r}, which isn't a string"
    )


def _invalid(fault: str) -> StoreError:
    return StoreError(f"{fault}. Mend or delete it with Cypher, then try again.")
