"""Leaving out an attached graph's forgotten users, whose nodes are still there. The state has only their keys."""

from collections.abc import Iterable
from itertools import chain, compress
from typing import Any

from trustgraph.store.database import Database
from trustgraph.store.raw_rows import FOLLOWERS, TRUST_LISTS
from trustgraph.store.state import keys_of


def excluded_among(database: Database, users: Iterable[object]) -> set[str]:
    if not (keys := database.view.excluded):
        return set()
    ids = list({user for user in users if type(user) is str})
    return set(compress(ids, map(keys.__contains__, keys_of(ids).tolist())))


def without_excluded(database: Database, rows: list[Any], most: int) -> list[Any]:
    """The others' raw rows, without them as trustees or followers. A list of `most` stays, to be read again whole."""

    def people(row: list[Any]) -> list[Any]:
        followers = row[FOLLOWERS] if len(row) > FOLLOWERS else None
        return [row[0], *row[TRUST_LISTS[0]], *(follower for follower, _ in followers or ())]

    if not (gone := excluded_among(database, chain.from_iterable(map(people, rows)))):
        return rows
    rows = [row for row in rows if row[0] not in gone]
    for row in rows:
        kept = [type(trustee) is not str or trustee not in gone for trustee in row[TRUST_LISTS[0]]]
        for place in TRUST_LISTS:
            if place < len(row) and len(kept) < most:
                row[place] = list(compress(row[place], kept))
        if len(row) > FOLLOWERS and row[FOLLOWERS]:
            row[FOLLOWERS] = [pair for pair in row[FOLLOWERS] if pair[0] not in gone]
    return rows
