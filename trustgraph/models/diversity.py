"""Greedy re-ranking for variety, after maximal marginal relevance."""

import numpy as np

from trustgraph._util.arrays import Array, Floats, Indices
from trustgraph._util.compiled import in_blocks, kernel, scramble
from trustgraph.data.interactions import Interactions
from trustgraph.sparse.csr import CSR

BLOCK = 50  # items move only within blocks of the order, so a list's start doesn't depend on its length
BINS = 256  # in the sketch of an item's raters
EMPTY = 0xFFFF


def diversified(lists: CSR, interactions: Interactions, diversity: float, length: int) -> CSR:
    """The same lists and scores, with the first `length` places of each chosen anew."""
    items, numbers = np.unique(lists.indices, return_inverse=True)
    sketches = minhashes(interactions.raters.take(items), interactions.user_keys)
    categories, cells = interactions.categories.take(items), np.arange(len(numbers))
    numbered = lists._replace(indices=numbers)

    def block(start: int, stop: int) -> None:
        _rerank(numbered, start, stop, sketches, categories, diversity, length, cells)

    in_blocks(block, lists.n_rows(), "Diversifying", least=256)
    return CSR(lists.indptr, lists.indices[cells], lists.values[cells])


@kernel
def minhashes(raters: CSR, keys: Array) -> Array:
    """One-permutation MinHash of each row: comparing two items then costs the same however popular they are."""
    sketches = np.full((len(raters.indptr) - 1, BINS), EMPTY, np.uint16)
    for item in range(len(sketches)):
        for user in raters.indices[raters.indptr[item] : raters.indptr[item + 1]]:
            key = np.int64(scramble(keys[user]) >> np.uint64(1))
            sketches[item, key % BINS] = min(sketches[item, key % BINS], key // BINS % EMPTY)
    return sketches


@kernel
def similarities(sketches: Array, categories: CSR, one: int, others: Indices) -> Floats:
    """From 0 to 1: the root of the raters' Jaccard index, averaged with the categories' cosine where both have any."""
    found, starts, kinds = np.empty(len(others)), categories.indptr, categories.indices
    for number, other in enumerate(others):
        shared = either = np.uint16(0)  # narrow sums keep the loop in wide vector instructions
        for place in range(BINS):
            ours, theirs = sketches[one, place], sketches[other, place]
            filled = (ours & theirs) != EMPTY
            shared, either = np.uint16(shared + (filled & (ours == theirs))), np.uint16(either + filled)
        found[number] = np.sqrt(shared / either) if either else 0.0
        sizes, common = (starts[one + 1] - starts[one]) * (starts[other + 1] - starts[other]), 0
        for cell in range(starts[one], starts[one + 1]):
            for other_cell in range(starts[other], starts[other + 1]):
                common += kinds[cell] == kinds[other_cell]
        if sizes:
            found[number] = (found[number] + common / np.sqrt(sizes)) / 2
    return found


@kernel
def _rerank(
    lists: CSR, start: int, stop: int, sketches: Array, categories: CSR, diversity: float, length: int, cells: Indices
) -> None:
    """Write in `cells` which cell of the lists comes in each place."""
    for row in range(start, stop):
        begin, end = lists.indptr[row], lists.indptr[row + 1]
        for first in range(begin, min(end, begin + length), BLOCK):
            block = slice(first, min(first + BLOCK, end))
            count = min(block.stop, begin + length) - first
            picks = _picks(lists.indices[block], lists.values[block], sketches, categories, diversity, count)
            cells[first : first + count] = first + picks


@kernel
def _picks(items: Indices, scores: Floats, sketches: Array, categories: CSR, diversity: float, count: int) -> Indices:
    """Each pick has the most (1 - diversity) · relevance - diversity · mean similarity to the earlier picks."""
    spread = scores.max() - scores.min()
    relevance = (scores - scores.min()) / spread if spread > 0 else np.zeros(len(scores))
    picks, taken, overlap = np.zeros(count, np.int64), np.zeros(len(items), np.bool_), np.zeros(len(items))
    for turn in range(1, count):
        last, best = picks[turn - 1], -np.inf
        taken[last] = True
        overlap += similarities(sketches, categories, items[last], items)
        for place in range(len(items)):
            if not taken[place]:
                merit = (1 - diversity) * relevance[place] - diversity * overlap[place] / turn
                if merit > best:
                    best, picks[turn] = merit, place
    return picks
