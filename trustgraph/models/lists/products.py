"""Sparse matrix products that keep only the largest cells of each row."""

import numpy as np

from trustgraph.compiled import in_blocks, kernel
from trustgraph.data.rows import Array, Rows, starts_of


@kernel
def largest(values: Array, count: int) -> Array:
    """The places of the `count` largest values, in rising order. Ties go to the earlier place."""
    if len(values) <= count:
        return np.arange(len(values))
    heap = np.full(count, -np.inf)  # the largest so far, with the least of them on top
    for value in values:
        if value > heap[0]:
            place, child = 0, 1
            while child < count:
                child += child + 1 < count and heap[child + 1] < heap[child]
                if heap[child] >= value:
                    break
                heap[place], place, child = heap[child], child, 2 * child + 1
            heap[place] = value
    ties = 0
    for value in heap:
        ties += value == heap[0]
    places, found = np.empty(count, np.int64), 0
    for place in range(len(values)):
        if values[place] > heap[0] or (values[place] == heap[0] and ties > 0):
            ties -= values[place] == heap[0]
            places[found] = place
            found += 1
    return places[:found]


def strongest_links(left: Rows, right: Rows, lengths: Array, width: int, to_self: bool = True) -> Rows:
    """The product of two sparse matrices, with only the `lengths[r]` largest cells of row r, in no order."""
    right = right._replace(values=right.values.astype(np.float32, copy=False))
    blocks = in_blocks(
        lambda start, stop: _strongest(left, right, lengths[start:stop], start, width, to_self),
        left.height(),
        "Linking items",
        least=4096,
    )
    sizes, columns, values = map(np.concatenate, zip(*blocks, strict=True))
    return Rows(starts_of(sizes), columns, values)


@kernel
def _strongest(left: Rows, right: Rows, lengths: Array, first: int, width: int, to_self: bool) -> tuple[Array, ...]:
    sums, met, totals = np.zeros(width, np.float32), np.empty(width + 1, np.int32), np.empty(width, np.float32)
    sizes, room, filled = np.zeros(len(lengths), np.int64), lengths.sum(), 0
    columns, values = np.empty(room, np.int32), np.empty(room, np.float32)
    for row in range(first, first + len(lengths)):
        if lengths[row - first] == 0:
            continue
        count = 0
        for cell in range(left.starts[row], left.starts[row + 1]):
            middle, weight = left.columns[cell], left.values[cell]
            for link in range(right.starts[middle], right.starts[middle + 1]):
                column, amount = right.columns[link], np.float32(weight * right.values[link])
                met[count] = column
                count += (sums[column] == 0) & (amount > 0)
                sums[column] += amount
        for place in range(count):
            totals[place] = sums[met[place]] if to_self or met[place] != row else 0
            sums[met[place]] = 0
        for place in largest(totals[:count], lengths[row - first]):
            if totals[place] > 0:
                columns[filled], values[filled] = met[place], totals[place]
                filled += 1
                sizes[row - first] += 1
    return sizes, columns[:filled], values[:filled]
