"""What each user can return to a walk that asks about one item: their rating of it, or of a similar item."""

from functools import partial
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array, Floats, Indices
from trustgraph._util.compiled import kernel, vector_kernel
from trustgraph.sparse.csr import CSR
from trustgraph.trust.similarity import Deviations, similar_items, vector_similarity

ALMOST_CERTAIN = 1e-6  # the least -log Pr, which keeps (12) finite
NOTHING, RATED_IT, GATHERED, LINKED, UNREAD = range(5)
SIMILARITY, SURPRISE, RATING, ITEM = range(4)  # the rows of a pool; the surprise is -log sim
ENTRY = np.dtype([(name, "f8") for name in ("mean", "square", "best", "total")] + [("first", "i4"), ("last", "i4")])


class WalkRatings(NamedTuple):
    """The ratings that walks may return, and what makes two items similar."""

    by_user: CSR
    by_item: CSR
    deviations: Deviations  # of the real ratings, for (1) and (2) over common raters
    vectors: Floats  # unless it is empty, sim(i,j) is instead the dot product of rows i and j


class StopTable(NamedTuple):
    """Scratch space for one item after another. Until a walk arrives, a user is UNREAD or has a LINKED list."""

    kinds: Indices  # for each user
    heads: Indices  # for each user: the last link
    users: Array  # of ENTRY
    links: Indices  # rows of (previous link, similar item, cell of `by_item`)
    similar: Floats  # rows of (item, sim, -log sim)
    pool: Floats  # where the ratings that each gathered user can return lie side by side
    pool_end: Indices
    sums: Floats


@kernel
def new_stop_table(n_users: int, raters: CSR) -> StopTable:
    items, cells = len(raters.indptr) - 1, len(raters.indices)
    by_user = np.zeros(n_users, np.uint8), np.empty(n_users, np.int32), np.empty(n_users, ENTRY)
    lists = np.empty((cells, 3), np.int32), np.empty((items, 3)), np.empty((4, cells)), np.zeros(1, np.int64)
    return StopTable(*by_user, *lists, np.zeros((items, 4)))


@kernel
def set_target(table: StopTable, ratings: WalkRatings, item: int) -> bool:
    """Start on an item, and return whether a walk could stop anywhere."""
    raters, pool = ratings.by_item, table.pool
    if len(ratings.vectors):  # every item may be similar, so only the rows that walks reach are searched
        any_similar = bool(ratings.vectors[item].any())
        table.kinds[:] = UNREAD if any_similar else NOTHING
    else:
        any_similar = _link(table, raters, ratings.deviations, item)
    table.pool_end[0] = 0
    for cell in range(raters.indptr[item], raters.indptr[item + 1]):
        user, end = raters.indices[cell], table.pool_end[0]
        pool[SIMILARITY, end], pool[SURPRISE, end], pool[RATING, end], pool[ITEM, end] = 1, 0, raters.values[cell], item
        _sum_up(table, user, end + 1)
        table.kinds[user] = RATED_IT
    return bool(any_similar or table.pool_end[0])


@kernel
def _link(table: StopTable, raters: CSR, deviations: Deviations, item: int) -> bool:
    """Hand each similar item to its raters, which is far less work than searching the row of every user visited."""
    kinds, heads, links, count = table.kinds, table.heads, table.links, 0
    kinds[:] = NOTHING
    similar, similarities = similar_items(deviations, item, table.sums, 0.0)
    for place, other in enumerate(similar):
        row = table.similar[place]
        row[0], row[1], row[2] = other, similarities[place], -np.log(similarities[place])
        for cell in range(raters.indptr[other], raters.indptr[other + 1]):
            user = raters.indices[cell]
            previous = heads[user] | -np.int32(kinds[user] == NOTHING)
            links[count, 0], links[count, 1], links[count, 2] = previous, place, cell
            kinds[user], heads[user], count = LINKED, count, count + 1
    return count > 0


@kernel
def gather_links(table: StopTable, user: int, ratings: Floats) -> None:
    """Lay a LINKED user's similar items side by side."""
    links, similar, pool = table.links, table.similar, table.pool
    link, end = table.heads[user], table.pool_end[0]
    while link >= 0:
        place = links[link, 1]
        pool[ITEM, end], pool[SIMILARITY, end] = similar[place, 0], similar[place, 1]
        pool[SURPRISE, end], pool[RATING, end] = similar[place, 2], ratings[links[link, 2]]
        link, end = links[link, 0], end + 1
    _sum_up(table, user, end)


@kernel
def gather_row(table: StopTable, user: int, ratings: CSR, vectors: Floats, item: int) -> None:
    """Lay an UNREAD user's similar items side by side."""
    pool, end = table.pool, table.pool_end[0]
    for cell in range(ratings.indptr[user], ratings.indptr[user + 1]):
        other = ratings.indices[cell]
        similarity = vector_similarity(vectors, item, other)
        pool[ITEM, end], pool[SIMILARITY, end], pool[RATING, end] = other, similarity, ratings.values[cell]
        end += similarity > 0  # a branch here would stall the fetching of the next vectors
    for place in range(table.pool_end[0], end):
        pool[SURPRISE, place] = -np.log(pool[SIMILARITY, place])
    _sum_up(table, user, end)


@partial(kernel, inline="always")
def _sum_up(table: StopTable, user: int, end: int) -> None:
    """Give the user the pool's new places, up to `end`."""
    entry, pool = table.users[user], table.pool
    entry.first, entry.last, table.pool_end[0] = table.pool_end[0], end, end
    best = total = weighted = square = 0.0
    for place in range(np.uint64(entry.first), np.uint64(end)):
        similarity, rating = pool[SIMILARITY, place], pool[RATING, place]
        best, total = max(best, similarity), total + similarity
        weighted, square = weighted + similarity * rating, square + similarity * rating**2
    entry.best, entry.total, entry.mean, entry.square = best, total, weighted / total, square / total
    table.kinds[user] = GATHERED if total else NOTHING


@vector_kernel
def weighted_stops(pool: Floats, first: int, last: int, surprise: float) -> tuple[float, float]:
    """Σ_j sim_j·w_j and Σ_j sim_j·w_j·r_j, with w_j = 1 / (surprise - log sim_j)."""
    weights = ratings = 0.0
    for place in range(np.uint64(first), np.uint64(last)):
        weight = pool[SIMILARITY, place] / max(surprise + pool[SURPRISE, place], ALMOST_CERTAIN)
        weights += weight
        ratings += weight * pool[RATING, place]
    return weights, ratings
