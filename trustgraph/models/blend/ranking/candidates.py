"""Kernels that add up the evidence for items and pick each user's candidates."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph._util.compiled import kernel, vector_kernel
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.products import largest


class Signal(NamedTuple):
    """One kind of evidence for an item: x(u,i) = Σ_c clues(u,c) · table(c,i)."""

    clues: CSR  # asking user → rated items, trustees, ...
    table: CSR  # each of those → items; its values are float32


class Catalogue(NamedTuple):
    """What a shortlist needs to know of each item."""

    allowed: Array
    fillers: Array  # allowed items that every user's shortlist considers
    popularity: Array
    liking: Array


@kernel
def _slot(slots: Array, items: Array, item: int) -> int:
    """Where a hash table keeps an item's place in `items`, or would keep it. An empty slot holds -1."""
    slot = (item * 0x9E3779B1 >> 15) & (len(slots) - 1)
    while slots[slot] >= 0 and items[slots[slot]] != item:
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@kernel
def _pool(signals: tuple[Signal, ...], row: int, barred: Array, fillers: Array) -> tuple[Array, Array]:
    """The barred items, then all others that the signals reach or the fillers hold, with each signal's sum.

    The sums are kept in a hash table, so the cost follows the user's clues and not the catalogue.
    """
    room = len(barred) + len(fillers)
    for clues, table in signals:
        for clue in clues.indices[clues.indptr[row] : clues.indptr[row + 1]]:
            room += table.indptr[clue + 1] - table.indptr[clue]
    slots = np.full(4 << int(np.log2(room + 1)), -1, np.int32)
    items, sums, count = np.empty(room, np.int32), np.zeros((room, len(signals)), np.float32), 0
    for given in (barred, fillers):
        for item in given:
            slot = _slot(slots, items, item)
            if slots[slot] < 0:
                slots[slot], items[count] = count, item
                count += 1
    for number, (clues, table) in enumerate(signals):
        for cell in range(clues.indptr[row], clues.indptr[row + 1]):
            clue, weight = clues.indices[cell], np.float32(clues.values[cell])
            for link in range(table.indptr[clue], table.indptr[clue + 1]):
                item = table.indices[link]
                slot = _slot(slots, items, item)
                if slots[slot] < 0:
                    slots[slot], items[count] = count, item
                    count += 1
                sums[slots[slot], number] += weight * table.values[link]
    return items[len(barred) : count], sums[len(barred) : count]


@kernel
def shortlists(signals: tuple[Signal, ...], barred: CSR, catalogue: Catalogue, length: int) -> tuple[Array, Array]:
    """Each user's allowed items with the highest liking(i) · (popularity(i) + Σ_s x_s(u,i)).

    Returns them as [user, place], padded with -1, and their sums x as [user, signal, place].
    A row of `barred` holds no item twice.
    """
    chosen = np.full((len(barred.indptr) - 1, length), -1, np.int32)
    evidence = np.zeros((len(chosen), len(signals), length), np.float32)
    for row in range(len(chosen)):
        own = barred.indices[barred.indptr[row] : barred.indptr[row + 1]]
        items, sums = _pool(signals, row, own, catalogue.fillers[: length + len(own)])
        rough = np.empty(len(items), np.float32)
        for place, item in enumerate(items):
            total = catalogue.popularity[item]
            for number in range(len(signals)):
                total += sums[place, number]
            rough[place] = total * catalogue.liking[item] if catalogue.allowed[item] else -np.inf
        for column, place in enumerate(largest(rough, length)):
            if catalogue.allowed[items[place]]:
                chosen[row, column] = items[place]
                for number in range(len(signals)):
                    evidence[row, number, column] = sums[place, number]
    return chosen, evidence


@kernel
def first_allowed(order: Array, allowed: Array, count: int) -> Array:
    """The first `count` allowed items in the given order."""
    items, found = np.empty(count, np.int32), 0
    for item in order:
        if found == count:
            break
        items[found] = item
        found += allowed[item]
    return items[:found]


@vector_kernel
def agreements(clues: CSR, vectors: Array, wanted: Array, doubt: float) -> Array:
    """p · vectors[w] / √(p·p + doubt²) for each w in row u of `wanted`, where p = Σ_c clues(u,c) · vectors[c]."""
    dots = np.zeros(wanted.shape, np.float32)
    for row in range(len(wanted)):
        taste, square = np.zeros(vectors.shape[1], np.float32), np.float32(doubt**2)
        for cell in range(clues.indptr[row], clues.indptr[row + 1]):
            vector, weight = vectors[clues.indices[cell]], np.float32(clues.values[cell])
            for k in range(len(taste)):
                taste[k] += weight * vector[k]
        for k in range(len(taste)):
            square += taste[k] * taste[k]
        for place in range(wanted.shape[1]):
            vector, dot = vectors[wanted[row, place]], np.float32(0)
            for k in range(len(taste)):
                dot += taste[k] * vector[k]
            dots[row, place] = dot / np.sqrt(square)
    return dots
