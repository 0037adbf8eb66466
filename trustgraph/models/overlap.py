"""How many people two items have in common."""

import numpy as np

from trustgraph._util.arrays import Array, Floats, Indices
from trustgraph._util.compiled import kernel
from trustgraph.models.crowd import Crowd
from trustgraph.sparse.csr import CSR

BITS = 16


def overlaps(crowd: Crowd, items: Indices, others: Indices, least: float) -> Indices:
    """[item, other]: the number of people with at least that warmth for both."""
    marks = np.zeros(crowd.interactions.n_users, np.uint16)
    return _overlaps(crowd.audience, crowd.warmths, items.astype(np.int64), others.astype(np.int64), least, marks)


@kernel
def _overlaps(audience: CSR, warmths: Floats, items: Indices, others: Indices, least: float, marks: Array) -> Indices:
    """Each person's mark has a bit for each of several items, so one pass over the others serves them all."""
    counts = np.zeros((len(items), len(others)), np.int64)
    for first in range(0, len(items), BITS):
        batch = items[first : first + BITS]
        for bit, item in enumerate(batch):
            for cell in range(audience.indptr[item], audience.indptr[item + 1]):
                if warmths[audience.values[cell]] >= least:
                    marks[audience.indices[cell]] |= 1 << bit
        for column, other in enumerate(others):
            for cell in range(audience.indptr[other], audience.indptr[other + 1]):
                mark = np.int64(marks[audience.indices[cell]])
                if mark and warmths[audience.values[cell]] >= least:
                    for place in range(len(batch)):
                        counts[first + place, column] += mark >> place & 1
        for item in batch:
            for cell in range(audience.indptr[item], audience.indptr[item + 1]):
                marks[audience.indices[cell]] = 0
    return counts
