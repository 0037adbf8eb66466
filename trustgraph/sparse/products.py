"""Sparse matrix products that keep only the top k cells of each row. No value may be negative."""

import numpy as np

from trustgraph._util.arrays import Array, Floats, Indices
from trustgraph._util.compiled import in_blocks, kernel
from trustgraph.sparse.csr import CSR, indptr_of


@kernel
def largest(values: Floats, count: int) -> Indices:
    """The places of the `count` largest values, in rising order. Ties go to the earlier place."""
    if len(values) <= count:
        return np.arange(len(values))
    # Quickselect, with no branch on a value, since those can't be predicted.
    rest, size, ties = values.copy(), len(values), count
    while True:
        a, b, c = rest[0], rest[size // 2], rest[size - 1]
        pivot, above, equal, kept = max(min(a, b), min(max(a, b), c)), 0, 0, 0
        for place in range(size):
            above, equal = above + (rest[place] > pivot), equal + (rest[place] == pivot)
        if above < ties <= above + equal or not equal:
            break
        for place in range(size):
            value = rest[kept] = rest[place]
            kept += value > pivot if ties <= above else value < pivot
        size, ties = kept, ties if ties <= above else ties - above - equal
    places, found, ties = np.empty(count + 1, np.int64), 0, ties - above
    for place in range(len(values)):
        tied = (values[place] == pivot) & (ties > 0)
        places[found] = place
        found, ties = min(found + ((values[place] > pivot) | tied), count), ties - tied
    return places[:found]


def top_k_product(left: CSR, right: CSR, k: Indices | int, n_columns: int, excluded: CSR | None = None) -> CSR:
    """The `k[r]` largest cells of each row r of left · right, in no order, leaving out the cells of `excluded`."""
    right, lengths = right.astype(np.float32), np.full(left.n_rows(), k, np.int64)
    barred = CSR.empty(left.n_rows()) if excluded is None else excluded

    def block(start: int, stop: int) -> tuple[Array, ...]:
        return _top_k_rows(left, right, barred, lengths[start:stop], start, n_columns)

    blocks = in_blocks(block, left.n_rows(), "Finding neighbours", least=4096)
    sizes, indices, values = map(np.concatenate, zip(*blocks, strict=True))
    return CSR(indptr_of(sizes), indices, values)


@kernel
def _top_k_rows(left: CSR, right: CSR, excluded: CSR, lengths: Indices, first: int, width: int) -> tuple[Array, ...]:
    sums, met, totals = np.zeros(width, np.float32), np.empty(width + 1, np.int32), np.empty(width, np.float32)
    sizes, room, filled = np.zeros(len(lengths), np.int64), np.minimum(lengths, width).sum(), 0
    indices, values = np.empty(room, np.int32), np.empty(room, np.float32)
    for row in range(first, first + len(lengths)):
        if lengths[row - first] == 0:
            continue
        count = 0
        for cell in range(left.indptr[row], left.indptr[row + 1]):
            middle, weight = left.indices[cell], left.values[cell]
            # Unsigned indices spare the check for negative ones.
            for link in range(np.uint64(right.indptr[middle]), np.uint64(right.indptr[middle + 1])):
                column, amount = np.uint32(right.indices[link]), np.float32(weight * right.values[link])
                met[np.uint64(count)] = column
                count += (sums[column] == 0) & (amount > 0)
                sums[column] += amount
        sums[excluded.indices[excluded.indptr[row] : excluded.indptr[row + 1]]] = 0
        for place in range(count):
            column = np.uint32(met[place])
            totals[place], sums[column] = sums[column], 0
        for place in largest(totals[:count], lengths[row - first]):
            if totals[place] > 0:
                indices[filled], values[filled] = met[place], totals[place]
                filled += 1
                sizes[row - first] += 1
    return sizes, indices[:filled], values[:filled]


def most_reached(weights: CSR, targets: CSR, excluded: CSR, n_columns: int, k: int) -> CSR:
    """For each u, the `k` columns x outside `excluded` with the highest Σ_v weight(u,v) · [x in targets(v)]."""
    top = top_k_product(weights, targets.with_values(np.ones(len(targets.indices))), k, n_columns, excluded)
    return CSR.of(top.row_indices(), top.indices, top.values, top.n_rows())
