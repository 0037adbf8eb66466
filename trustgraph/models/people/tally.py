"""Adding up rows of a sparse matrix at a bounded cost."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import kernel
from trustgraph.sparse.csr import CSR


class Tally(NamedTuple):
    """A sparse accumulator: a row of `evidence` for each user met so far."""

    slots: Indices  # each user's row, or 0
    met: Indices
    evidence: Floats


@kernel
def meet(tally: Tally, others: Indices, count: int) -> int:
    """Give a row of zeros to each of the users who has none, and return how many have one."""
    slots, met, first = tally.slots, tally.met, count + 1
    for other in others:
        new = slots[other] == 0
        met[count + 1] = other
        count += new
        slots[other] += new * count
    width = tally.evidence.shape[1]
    tally.evidence.reshape(-1)[first * width : (count + 1) * width] = 0
    return count


@kernel
def row_limit(table: CSR, rows: Indices, budget: int) -> int:
    """The most cells to read from any one of the rows, so that the longest are thinned until all fit the budget."""
    sizes = np.sort(table.indptr[rows + 1] - table.indptr[rows])
    for place, size in enumerate(sizes):
        if size * (len(sizes) - place) > budget:
            return budget // (len(sizes) - place)
        budget -= size
    return max(len(table.indices), 1)


@kernel
def thinned_cells(table: CSR, row: int, limit: int) -> tuple[int, int, int]:
    """The range of at most `limit` evenly spaced cells. Its start varies, so that no column is always left out."""
    start, stop = table.indptr[row], table.indptr[row + 1]
    stride = max(-((start - stop) // limit), 1)
    return start + row % stride, stop, stride
