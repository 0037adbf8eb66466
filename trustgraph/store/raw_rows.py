"""Users' rows as the graph returns them, turned into arrays if they are valid: other clients may write anything.

A raw row is the user, rated items, ratings, trustees, trust values and seen items; the times of those three types of
edge; dismissed items and their times; and followers. What wasn't asked for is empty, or missing from the end.
"""

from collections.abc import Sequence
from itertools import chain, zip_longest
from operator import contains
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Array, Floats
from trustgraph.data.ids import is_id
from trustgraph.data.interactions import days_of
from trustgraph.data.scales import Range
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.sparse.csr import CSR

ANY_RATING = (-float(np.finfo(float).max), float(np.finfo(float).max))
NO_ROW: tuple[Any, ...] = (None, (), (), (), (), ())
TRUST_LISTS, FOLLOWERS = (3, 4, 7), 11  # their places in a row
UNDATED = int(np.iinfo(np.int64).min)


class Edges(NamedTuple):
    """One type of edge, for several users in turn."""

    sizes: Array
    ends: list[str]
    values: Floats
    times: Array | None = None

    def rows(self, vocabulary: Vocabulary) -> CSR:
        height = len(self.sizes)
        if not self.ends:
            return CSR.empty(height)
        return CSR.of(np.repeat(np.arange(height), self.sizes), vocabulary.numbers(self.ends), self.values, height)

    def dates(self, vocabulary: Vocabulary) -> CSR:
        """As `rows`, with each edge's days since 1970, or NaN. Empty if no edge has a date."""
        if self.times is None or np.isnat(self.times).all():
            return CSR.empty(len(self.sizes))
        return self._replace(values=days_of(self.times)).rows(vocabulary)

    def frame(self, users: list[str], columns: Sequence[str]) -> pd.DataFrame:
        sources = pd.array(users, dtype="str").take(np.repeat(np.arange(len(users)), self.sizes))
        frame = pd.DataFrame(dict(zip(columns, (sources, pd.array(self.ends, dtype="str"), self.values), strict=False)))
        if self.times is None or np.isnat(self.times).all():
            return frame
        return frame.assign(at=pd.DatetimeIndex(self.times, tz="UTC"))


class UserRows(NamedTuple):
    users: list[str]
    ratings: Edges
    trust: Edges
    seen: Edges
    dismissed: Edges


def joined(row: list[Any], other: list[Any]) -> list[Any]:
    """The rows of two nodes that have the same id, as one."""
    return [row[0], *(None if None in lists else lists[0] + lists[1] for lists in zip(row[1:], other[1:], strict=True))]


def as_arrays(rows: list[Any], scale: Range, most: int | None) -> UserRows | None:
    """None if any edge is invalid or doubled, or a list has `most` edges, and so may have been cut off."""
    columns: list[Any] = [*zip_longest(*rows, fillvalue=())]
    columns = (columns + [((),) * len(rows)] * FOLLOWERS)[:FOLLOWERS]
    users, rated, ratings, trustees, values, seen, rated_at, trusted_at, seen_at, dismissed, dismissed_at = columns
    tables = [
        _edges(rated, ratings, rated_at, scale, most),
        _edges(trustees, values, trusted_at, (-1, 1), most),
        _edges(seen, None, seen_at, (1, 1), most),
        _edges(dismissed, None, dismissed_at, (1, 1), most),
    ]
    valid = [edges for edges in tables if edges is not None]
    if len(valid) < len(tables) or any(map(contains, trustees, users, strict=True)):
        return None
    return UserRows(list(users), *valid)


def _edges(
    ends: Sequence[Any], values: Sequence[Any] | None, times: Sequence[Any], scale: Range, most: int | None
) -> Edges | None:
    if not any(ends):
        return Edges(np.zeros(len(ends), np.int64), [], np.empty(0))
    all_ends, sizes = list(chain.from_iterable(ends)), np.fromiter(map(len, ends), np.int64, len(ends))
    all_values = [1.0] * len(all_ends) if values is None else list(chain.from_iterable(values))
    all_times = list(chain.from_iterable(times))
    for column, kinds in ((all_ends, {str}), (all_values, {int, float}), (all_times, {int})):
        if not {*map(type, column)} <= kinds:
            return None
    numbers = np.array(all_values, np.float64)
    if not (scale[0] <= numbers.min() and numbers.max() <= scale[1] and sizes.max() != most):
        return None
    if sum(map(len, map(set, ends))) < len(all_ends) or not all(map(is_id, set(all_ends))):
        return None
    dated = len(all_times) == len(all_ends)  # a row that was read again has times, even if they weren't asked for
    return Edges(sizes, all_ends, numbers, np.array(all_times, np.int64).view("M8[us]") if dated else None)
