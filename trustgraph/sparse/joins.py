"""Sparse joins in plain NumPy, because loading a compiler would take longer than answering a question."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.sparse.csr import CSR

SCRATCH_CELLS = 1 << 22
LEAST_KEYS = 32  # in a block; with millions of columns, fewer would leave Python's overhead to dominate
CELLS_PER_BLOCK = 1 << 18

type Lookup[Found] = Callable[[Indices], Found]


class JoinRows(NamedTuple):
    """A CSR matrix whose indices may repeat, with several values in each cell."""

    indptr: Indices
    indices: Indices
    values: list[Floats]

    @classmethod
    def of(cls, matrix: CSR) -> JoinRows:
        return cls(matrix.indptr, matrix.indices, [matrix.values])

    @classmethod
    def through(cls, first: CSR, second: CSR, *values: Floats) -> JoinRows:
        """For each row of `first`, the rows that `second` has for its cells, end to end."""
        return cls(second.indptr[first.indptr], second.indices, list(values))

    def offsets(self, width: int) -> Indices:
        """Each cell's index in the flattened dense matrix."""
        offsets: Indices = np.repeat(np.arange(len(self.indptr) - 1) * width, self.indptr[1:] - self.indptr[:-1])
        offsets += self.indices
        return offsets


def sparse_join(
    keys: Indices, sizes: Indices, rows_of: Lookup[list[JoinRows]], cells_of: Lookup[CSR], width: int
) -> Iterator[tuple[Indices, Indices, Floats, list[Floats]]]:
    """Join each pair's cells with its key's on the column index, a block at a time.

    A pair has `sizes` cells, from `cells_of`. Many pairs may share a key, which has a row in each of `rows_of`.
    Yields each match's pair and column, the pair's own value, and the sum there of each of the key's value arrays.
    """
    order = np.flatnonzero(sizes)
    if not len(order):
        return
    order = order[keys[order].argsort(kind="stable")]
    ordered = keys[order]
    first_of_key = np.append(True, ordered[1:] != ordered[:-1])
    distinct, ranks = ordered[first_of_key], first_of_key.cumsum() - 1
    height = min(max(SCRATCH_CELLS // width, LEAST_KEYS), len(distinct))
    slots = np.zeros(height * width, np.int32)  # a number for each offset that the block's keys fill, and 0 elsewhere
    for block in blocks(sizes[order], ranks // height):
        pairs, local = order[block], ranks[block] - ranks[block.start]
        tables = rows_of(distinct[ranks[block.start] : ranks[block.stop - 1] + 1])
        offsets = [table.offsets(width) for table in tables]
        filled = np.concatenate(offsets)
        slots[filled] = np.arange(1, len(filled) + 1, dtype=np.int32)
        cells = cells_of(pairs)
        rows = cells.row_indices()
        found = slots[(local * width)[rows] + cells.indices]
        matched, sums = np.flatnonzero(found), []
        for offset, table in zip(offsets, tables, strict=True):
            numbers = slots[offset]
            sums += [np.bincount(numbers, values, len(filled) + 1)[found[matched]] for values in table.values]
        slots[filled] = 0
        yield pairs[rows[matched]], cells.indices[matched], cells.values[matched], sums


def blocks(sizes: Indices, groups: Indices | int = 0) -> list[slice]:
    """Runs of about CELLS_PER_BLOCK cells at most, each within one of the rising groups."""
    labels = np.cumsum(sizes) // CELLS_PER_BLOCK + groups
    edges = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]
    return [slice(start, stop) for start, stop in pairwise(edges) if start < stop]
