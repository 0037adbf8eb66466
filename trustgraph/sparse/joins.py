"""Sparse joins in plain NumPy, because loading a compiler would take longer than answering a question."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph.sparse.csr import CSR

SCRATCH_CELLS = 1 << 22
LEAST_KEYS = 32  # in a block; with millions of columns, fewer would leave Python's overhead to dominate
CELLS_PER_BLOCK = 1 << 18


class Layer(NamedTuple):
    """Rows whose columns may repeat, with several values in each cell."""

    indptr: Array
    indices: Array
    values: list[Array]

    @classmethod
    def of(cls, rows: CSR) -> Layer:
        return cls(rows.indptr, rows.indices, [rows.values])

    @classmethod
    def through(cls, first: CSR, second: CSR, *values: Array) -> Layer:
        """For each row of `first`, the rows that `second` has for its cells, end to end."""
        return cls(second.indptr[first.indptr], second.indices, list(values))

    def spots(self, width: int) -> Array:
        """Where the cells would lie in a dense array."""
        spots: Array = np.repeat(np.arange(len(self.indptr) - 1) * width, self.indptr[1:] - self.indptr[:-1])
        spots += self.indices
        return spots


class Matches(NamedTuple):
    pairs: Array
    indices: Array
    values: Array  # of the pair's own cell
    sums: list[Array]  # of each of the layers' values in that column


def sparse_join(
    keys: Array, sizes: Array, layers_of: Callable[[Array], list[Layer]], cells_of: Callable[[Array], CSR], width: int
) -> Iterator[Matches]:
    """Where each pair's own cells share a column with the cells of its key, a block at a time.

    A pair has `sizes` cells, from `cells_of`. Many pairs may share a key, which has a row in each of `layers_of`.
    """
    order = np.flatnonzero(sizes)
    if not len(order):
        return
    order = order[keys[order].argsort(kind="stable")]
    ordered = keys[order]
    first_of_key = np.append(True, ordered[1:] != ordered[:-1])
    distinct, ranks = ordered[first_of_key], first_of_key.cumsum() - 1
    height = min(max(SCRATCH_CELLS // width, LEAST_KEYS), len(distinct))
    slots = np.zeros(height * width, np.int32)  # a number for each spot that the block's keys fill, and 0 elsewhere
    for block in blocks(sizes[order], ranks // height):
        pairs, local = order[block], ranks[block] - ranks[block.start]
        layers = layers_of(distinct[ranks[block.start] : ranks[block.stop - 1] + 1])
        spots = [layer.spots(width) for layer in layers]
        filled = np.concatenate(spots)
        slots[filled] = np.arange(1, len(filled) + 1, dtype=np.int32)
        cells = cells_of(pairs)
        owners = cells.row_indices()
        found = slots[(local * width)[owners] + cells.indices]
        met, sums = np.flatnonzero(found), []
        for spot, layer in zip(spots, layers, strict=True):
            numbers = slots[spot]
            sums += [np.bincount(numbers, values, len(filled) + 1)[found[met]] for values in layer.values]
        slots[filled] = 0
        yield Matches(pairs[owners[met]], cells.indices[met], cells.values[met], sums)


def blocks(sizes: Array, groups: Array | int = 0) -> list[slice]:
    """Runs of about CELLS_PER_BLOCK cells at most, each within one of the rising groups."""
    labels = np.cumsum(sizes) // CELLS_PER_BLOCK + groups
    edges = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]
    return [slice(start, stop) for start, stop in pairwise(edges) if start < stop]
