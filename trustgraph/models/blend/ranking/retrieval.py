"""Kernels that add up the evidence for items and pick each user's candidates."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph._util.compiled import kernel
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.products import largest


class Links(NamedTuple):
    """x(u,i) = Σ_s users(u,s) · table(s,i)."""

    users: CSR
    table: CSR  # its values are float32


class Catalogue(NamedTuple):
    """What retrieval needs to know of each item."""

    allowed: Mask
    fillers: Indices  # allowed items that are considered for every user
    popularity: Floats
    prior: Floats


def retrieve(signals: tuple[Links, ...], excluded: CSR, catalogue: Catalogue, length: int) -> tuple[Floats, ...]:
    """Each user's allowed items with the highest prior(i) · (popularity(i) + max(0, Σ_s x_s(u,i))).

    Returns them and those scores as [user, place], padded with -1, and the sums x as [signal, user, place].
    A row of `excluded` holds no item twice.
    """
    # NumPy's zeros cost only the pages that are touched, so one question doesn't pay for the whole catalogue.
    return _retrieve(signals, excluded, catalogue, length, np.zeros(len(catalogue.allowed), np.int32))


@kernel
def _retrieve(
    signals: tuple[Links, ...], excluded: CSR, catalogue: Catalogue, length: int, places: Indices
) -> tuple[Floats, ...]:
    """`places` holds each item's place in the user's pool, from 1, and is left all zeros."""
    n_users, rooms = len(excluded.indptr) - 1, 2 * np.diff(excluded.indptr) + length
    for users, table in signals:
        for row in range(n_users):
            for source in users.indices[users.indptr[row] : users.indptr[row + 1]]:
                rooms[row] += table.indptr[source + 1] - table.indptr[source]
    room = min(rooms.max(), len(places)) + 2
    pool, sums, scores = np.empty(room, np.int32), np.zeros((len(signals), room), np.float32), np.empty(room)
    chosen, best = np.full((n_users, length), -1, np.int32), np.full((n_users, length), -1.0)
    evidence = np.zeros((len(signals), n_users, length), np.float32)
    for row in range(n_users):
        own = excluded.indices[excluded.indptr[row] : excluded.indptr[row + 1]]
        end, first = 1, 1 + len(own)
        for given in (own, catalogue.fillers[: length + len(own)]):
            for item in given:
                end = _enter(item, places, pool, end)
        for number, (users, table) in enumerate(signals):
            totals = sums[number]
            for cell in range(users.indptr[row], users.indptr[row + 1]):
                source, weight = users.indices[cell], np.float32(users.values[cell])
                for link in range(np.uint64(table.indptr[source]), np.uint64(table.indptr[source + 1])):
                    item = np.uint32(table.indices[link])
                    end = _enter(item, places, pool, end)
                    totals[np.uint32(places[item])] += weight * table.values[link]
        for place in range(np.uint64(first), np.uint64(end)):
            item, total = np.uint32(pool[place]), np.float32(0)
            for number in range(len(signals)):
                total += sums[number, place]
            score = catalogue.prior[item] * (catalogue.popularity[item] + max(total, np.float32(0)))
            # The bits that float32 lacks give ties to the lower item, so the order is the same for every length.
            scores[place] = score * (1 - item * 2.0**-52) if catalogue.allowed[item] else -1.0
        for column, place in enumerate(largest(scores[first:end], length) + first):
            if scores[place] >= 0:
                chosen[row, column], best[row, column] = pool[place], scores[place]
                for number in range(len(signals)):
                    evidence[number, row, column] = sums[number, place]
        for item in pool[1:end]:
            places[item] = 0
        for number in range(len(signals)):
            sums[number, :end] = 0
    return chosen, best, evidence


@kernel
def _enter(item: np.uint32, places: Indices, pool: Indices, end: int) -> int:
    """Add an item to the pool unless it is there, with no branch. Gives the pool's new end."""
    new = places[item] == 0
    places[item] += end * new
    pool[np.uint64(end)] = item
    return int(end + new)


@kernel
def first_allowed(order: Indices, allowed: Mask, count: int) -> Indices:
    """The first `count` allowed items in the given order."""
    items, found = np.empty(count, np.int32), 0
    for item in order:
        if found == count:
            break
        items[found] = item
        found += allowed[item]
    return items[:found]
