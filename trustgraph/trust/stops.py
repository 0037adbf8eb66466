"""What each user can return to a walk that asks about one item: their rating of it, or of a similar item."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array, Floats, Indices
from trustgraph._util.compiled import kernel, vector_kernel
from trustgraph.sparse.csr import CSR
from trustgraph.trust.similarity import Deviations, similar_items

ALMOST_CERTAIN = 1e-6  # the least -log Pr, which keeps (12) finite
NOTHING, RATED_IT, LINKED, GATHERED = range(4)
ENTRY = np.dtype(
    [(name, "f8") for name in ("mean", "square", "best", "total", "best_rating")]
    + [(name, "i4") for name in ("first", "last", "best_item", "padding")]
)


class StopTable(NamedTuple):
    """Scratch space for one item after another. A user's similar items are a linked list until a walk arrives."""

    kinds: Indices  # for each user: NOTHING, RATED_IT, LINKED or GATHERED
    heads: Indices  # for each user: the last link
    users: Array  # of ENTRY
    links: Indices  # rows of (previous link, similar item, cell of `raters`)
    similar: Floats  # rows of (item, sim, -log sim)
    pool: Floats  # rows of sim, -log sim and rating, where each gathered user's similar items lie side by side
    pool_end: Indices
    sums: Floats


@kernel
def new_stop_table(n_users: int, raters: CSR) -> StopTable:
    items, cells = len(raters.indptr) - 1, len(raters.indices)
    by_user = np.zeros(n_users, np.uint8), np.empty(n_users, np.int32), np.empty(n_users, ENTRY)
    lists = np.empty((cells, 3), np.int32), np.empty((items, 3)), np.empty((3, cells)), np.zeros(1, np.int64)
    return StopTable(*by_user, *lists, np.zeros((items, 4)))


@kernel
def set_target(table: StopTable, raters: CSR, deviations: Deviations, item: int) -> bool:
    """Hand each similar item to its raters, which is far less work than searching the row of every user visited.

    Returns whether a walk could stop anywhere.
    """
    kinds, heads, links, count = table.kinds, table.heads, table.links, 0
    kinds[:], table.pool_end[0] = NOTHING, 0
    similar, similarities = similar_items(deviations, item, table.sums)
    for place, other in enumerate(similar):
        row = table.similar[place]
        row[0], row[1], row[2] = other, similarities[place], -np.log(similarities[place])
        for cell in range(raters.indptr[other], raters.indptr[other + 1]):
            user = raters.indices[cell]
            previous = heads[user] | -np.int32(kinds[user] == NOTHING)
            links[count, 0], links[count, 1], links[count, 2] = previous, place, cell
            kinds[user], heads[user], count = LINKED, count, count + 1
    for cell in range(raters.indptr[item], raters.indptr[item + 1]):
        entry, rating = table.users[raters.indices[cell]], raters.values[cell]
        entry.mean, entry.square, entry.best_item, entry.best_rating = rating, rating**2, item, rating
        kinds[raters.indices[cell]] = RATED_IT
    return bool(count or raters.indptr[item] < raters.indptr[item + 1])


@kernel
def gather(table: StopTable, user: int, ratings: Floats) -> None:
    """Lay a user's similar items side by side, and sum them up."""
    entry, links, similar, pool = table.users[user], table.links, table.similar, table.pool
    entry.first = end = table.pool_end[0]
    link, best, total, weighted, square = table.heads[user], 0.0, 0.0, 0.0, 0.0
    while link >= 0:
        place, rating = links[link, 1], ratings[links[link, 2]]
        similarity = similar[place, 1]
        pool[0, end], pool[1, end], pool[2, end] = similarity, similar[place, 2], rating
        if similarity > best:
            best, entry.best_item, entry.best_rating = similarity, similar[place, 0], rating
        total, weighted, square = total + similarity, weighted + similarity * rating, square + similarity * rating**2
        link, end = links[link, 0], end + 1
    entry.best, entry.total = best, total
    entry.mean, entry.square, entry.last = weighted / total, square / total, end
    table.pool_end[0], table.kinds[user] = end, GATHERED


@vector_kernel
def weighted_stops(pool: Floats, first: int, last: int, surprise: float) -> tuple[float, float]:
    """Σ_j sim_j·w_j and Σ_j sim_j·w_j·r_j, with w_j = 1 / (surprise - log sim_j)."""
    weights = ratings = 0.0
    for place in range(np.uint64(first), np.uint64(last)):
        weight = pool[0, place] / max(surprise + pool[1, place], ALMOST_CERTAIN)
        weights += weight
        ratings += weight * pool[2, place]
    return weights, ratings
