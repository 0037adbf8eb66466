"""What each user can return to a walk that asks about one item: their rating of it, or of a similar item."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph._util.compiled import kernel, vector_kernel
from trustgraph.sparse.csr import CSR
from trustgraph.trust.similarity import Deviations, similar_items

ALMOST_CERTAIN = 1e-6  # the least -log Pr, which keeps (12) finite
NOTHING, RATED_IT, LINKED, GATHERED = range(4)
OFFER = np.dtype(
    [(name, "f8") for name in ("mean", "square", "best", "total", "best_rating")]
    + [(name, "i4") for name in ("first", "last", "best_item", "padding")]
)


class StopTable(NamedTuple):
    """Room that serves one item after another. A user's similar items are a linked list until a walk arrives."""

    kinds: Array  # for each user: NOTHING, RATED_IT, LINKED or GATHERED
    heads: Array  # for each user: the last link
    users: Array  # of OFFER
    links: Array  # rows of (previous link, similar item, cell of `raters`)
    similar: Array  # rows of (item, sim, -log sim)
    pool: Array  # three rows, sim, -log sim and rating, in which each gathered user's similar items lie side by side
    pool_end: Array
    sums: Array


@kernel
def room_for_offers(n_users: int, raters: CSR) -> StopTable:
    items, cells = len(raters.indptr) - 1, len(raters.indices)
    by_user = np.zeros(n_users, np.uint8), np.empty(n_users, np.int32), np.empty(n_users, OFFER)
    lists = np.empty((cells, 3), np.int32), np.empty((items, 3)), np.empty((3, cells)), np.zeros(1, np.int64)
    return StopTable(*by_user, *lists, np.zeros((items, 4)))


@kernel
def aim(offers: StopTable, raters: CSR, deviations: Deviations, item: int) -> bool:
    """Hand each similar item to its raters, which is far less work than searching the row of every user visited.

    Returns whether anyone has anything to offer.
    """
    kinds, heads, links, count = offers.kinds, offers.heads, offers.links, 0
    kinds[:], offers.pool_end[0] = NOTHING, 0
    similar, similarities = similar_items(deviations, item, offers.sums)
    for place, other in enumerate(similar):
        row = offers.similar[place]
        row[0], row[1], row[2] = other, similarities[place], -np.log(similarities[place])
        for cell in range(raters.indptr[other], raters.indptr[other + 1]):
            user = raters.indices[cell]
            links[count, 0], links[count, 1], links[count, 2] = (
                heads[user] | -np.int32(kinds[user] == NOTHING),
                place,
                cell,
            )
            kinds[user], heads[user], count = LINKED, count, count + 1
    for cell in range(raters.indptr[item], raters.indptr[item + 1]):
        offer, rating = offers.users[raters.indices[cell]], raters.values[cell]
        offer.mean, offer.square, offer.best_item, offer.best_rating = rating, rating**2, item, rating
        kinds[raters.indices[cell]] = RATED_IT
    return bool(count or raters.indptr[item] < raters.indptr[item + 1])


@kernel
def gather(offers: StopTable, user: int, ratings: Array) -> None:
    """Lay a user's similar items side by side, and sum them up."""
    offer, links, similar, pool = offers.users[user], offers.links, offers.similar, offers.pool
    offer.first = end = offers.pool_end[0]
    link, best, total, weighted, square = offers.heads[user], 0.0, 0.0, 0.0, 0.0
    while link >= 0:
        place, rating = links[link, 1], ratings[links[link, 2]]
        similarity = similar[place, 1]
        pool[0, end], pool[1, end], pool[2, end] = similarity, similar[place, 2], rating
        if similarity > best:
            best, offer.best_item, offer.best_rating = similarity, similar[place, 0], rating
        total, weighted, square = total + similarity, weighted + similarity * rating, square + similarity * rating**2
        link, end = links[link, 0], end + 1
    offer.best, offer.total = best, total
    offer.mean, offer.square, offer.last = weighted / total, square / total, end
    offers.pool_end[0], offers.kinds[user] = end, GATHERED


@vector_kernel
def weighted_stops(pool: Array, first: int, last: int, surprise: float) -> tuple[float, float]:
    """Σ_j sim_j·w_j and Σ_j sim_j·w_j·r_j, with w_j = 1 / (surprise - log sim_j)."""
    weights = ratings = 0.0
    for place in range(np.uint64(first), np.uint64(last)):
        weight = pool[0, place] / max(surprise + pool[1, place], ALMOST_CERTAIN)
        weights += weight
        ratings += weight * pool[2, place]
    return weights, ratings
