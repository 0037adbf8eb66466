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


@kernel
def _slot(slots: Indices, items: Indices, item: int) -> int:
    """Where a hash table keeps an item's place in `items`, or would keep it. An empty slot holds -1."""
    slot = (item * 0x9E3779B1 >> 15) & (len(slots) - 1)
    while slots[slot] >= 0 and items[slots[slot]] != item:
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@kernel
def _pool(signals: tuple[Links, ...], row: int, excluded: Indices, fillers: Indices) -> tuple[Indices, Floats]:
    """The excluded items, then all others that the signals reach or the fillers hold, with each signal's sum.

    The sums are kept in a hash table, so the cost follows the user's links and not the catalogue.
    """
    room = len(excluded) + len(fillers)
    for users, table in signals:
        for source in users.indices[users.indptr[row] : users.indptr[row + 1]]:
            room += table.indptr[source + 1] - table.indptr[source]
    slots = np.full(4 << int(np.log2(room + 1)), -1, np.int32)
    items, sums, count = np.empty(room, np.int32), np.zeros((room, len(signals)), np.float32), 0
    for given in (excluded, fillers):
        for item in given:
            slot = _slot(slots, items, item)
            if slots[slot] < 0:
                slots[slot], items[count] = count, item
                count += 1
    for number, (users, table) in enumerate(signals):
        for cell in range(users.indptr[row], users.indptr[row + 1]):
            source, weight = users.indices[cell], np.float32(users.values[cell])
            for link in range(table.indptr[source], table.indptr[source + 1]):
                item = table.indices[link]
                slot = _slot(slots, items, item)
                if slots[slot] < 0:
                    slots[slot], items[count] = count, item
                    count += 1
                sums[slots[slot], number] += weight * table.values[link]
    return items[len(excluded) : count], sums[len(excluded) : count]


@kernel
def retrieve(signals: tuple[Links, ...], excluded: CSR, catalogue: Catalogue, length: int) -> tuple[Floats, ...]:
    """Each user's allowed items with the highest prior(i) · (popularity(i) + max(0, Σ_s x_s(u,i))).

    Returns them and those scores as [user, place], padded with -1, and the sums x as [signal, user, place].
    A row of `excluded` holds no item twice.
    """
    chosen = np.full((len(excluded.indptr) - 1, length), -1, np.int32)
    best, evidence = np.full(chosen.shape, -1.0), np.zeros((len(signals), len(chosen), length), np.float32)
    for row in range(len(chosen)):
        own = excluded.indices[excluded.indptr[row] : excluded.indptr[row + 1]]
        items, sums = _pool(signals, row, own, catalogue.fillers[: length + len(own)])
        scores = np.empty(len(items))
        for place, item in enumerate(items):
            total = np.float32(0)
            for number in range(len(signals)):
                total += sums[place, number]
            score = catalogue.prior[item] * (catalogue.popularity[item] + max(total, np.float32(0)))
            # The bits that float32 lacks give ties to the lower item, so the order is the same for every length.
            scores[place] = score * (1 - item * 2.0**-52) if catalogue.allowed[item] else -np.inf
        for column, place in enumerate(largest(scores, length)):
            if catalogue.allowed[items[place]]:
                chosen[row, column], best[row, column] = items[place], scores[place]
                for number in range(len(signals)):
                    evidence[number, row, column] = sums[place, number]
    return chosen, best, evidence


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
