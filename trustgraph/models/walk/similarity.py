"""The similarities of users and of items, over rows that a CRBM has filled (Yu and Zhang 2018)."""

from functools import partial

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import in_blocks, kernel
from trustgraph.models.rbm.machine import Rbm, expected_columns, expected_level
from trustgraph.sparse.csr import CSR
from trustgraph.trust.similarity import VECTOR_ROUNDING, logistic
lazy from trustgraph._util.threads import serial_blas

SAMPLED_USERS = 256  # whose filled rows stand for everyone's
COMPONENTS = 32
ITEMS_PER_BLOCK = 512
SAMPLED_RATINGS = 4_096  # whose items choose the components


def item_vectors(ratings: CSR, rbm: Rbm, factors: Floats, seed: int) -> Floats:
    """Rows whose dot products are (1) and (2) over filled rows, in which every user is a common rater.

    An item's column of deviations, over a sample of users, is scaled to unit length and kept as its leading principal
    components. An item that nobody has rated is similar to none.
    """
    rng, raters = np.random.default_rng(seed), np.flatnonzero(ratings.sizes())
    vectors = np.zeros((len(rbm.a), COMPONENTS), np.float32)
    if not len(raters):
        return vectors
    users, rated = rng.permutation(raters)[:SAMPLED_USERS], np.unique(ratings.indices)
    rows, factors = ratings.take(users), factors[users]
    columns, means = rows.transposed(len(vectors)), rows.means()

    def unit_columns(items: Indices) -> Floats:
        filled, real = expected_columns(rbm, factors, items), columns.take(items)
        filled[real.row_indices(), real.indices] = real.values
        filled -= means
        lengths = np.linalg.norm(filled, axis=1, keepdims=True)
        return np.asarray(filled / np.where(lengths > VECTOR_ROUNDING, lengths, np.inf))

    def block(start: int, stop: int) -> None:
        for first in range(start, stop, ITEMS_PER_BLOCK):
            items = rated[first : min(first + ITEMS_PER_BLOCK, stop)]
            vectors[items, : basis.shape[1]] = unit_columns(items) @ basis

    with serial_blas():
        sample = unit_columns(np.unique(rng.permutation(ratings.indices)[:SAMPLED_RATINGS]))
        basis = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :COMPONENTS] * logistic(len(raters) / 2) ** 0.5
        in_blocks(block, len(rated), "Comparing items", least=ITEMS_PER_BLOCK)
    return vectors


def user_similarities(ratings: CSR, edges: CSR, rbm: Rbm, factors: Floats, filling: bool) -> Floats:
    """sim(u,v) for each edge: the mean-centred cosine of two filled rows, over the items that either user rated.

    A gap holds the CRBM's expected level, from the user's `factors`. Without `filling`, it holds the user's mean.
    """
    n = ratings.n_rows()
    means = np.where(ratings.sizes() > 0, ratings.means(), ratings.values.mean() if len(ratings.values) else 0.0)
    deviations = ratings.with_values(ratings.values - means[ratings.row_indices()])
    trusters, trustees = edges.row_indices().astype(np.int64), edges.indices.astype(np.int64)
    keys, places = np.unique(np.append(trusters * n + trustees, trustees * n + trusters), return_inverse=True)
    both_ways = CSR.of(keys // n, keys % n, 0.0, n)
    block = partial(_one_sided_sums, deviations, means, both_ways, rbm, factors, filling)
    sums = np.concatenate(in_blocks(block, n, "Comparing users", least=1_000))
    ours, theirs = sums[places[: len(trusters)]], sums[places[len(trusters) :]]
    own_squares = deviations.sums(deviations.values**2)
    norms = np.sqrt((own_squares[trusters] + theirs[:, 1]) * (own_squares[trustees] + ours[:, 1]))
    cosines: Floats = np.divide(ours[:, 0] + theirs[:, 0], norms, out=np.zeros(len(norms)), where=norms > 1e-9)
    return np.clip(cosines, -1, 1)


@kernel
def _one_sided_sums(
    deviations: CSR, means: Floats, pairs: CSR, rbm: Rbm, factors: Floats, filling: bool, start: int, stop: int
) -> Floats:
    """For each pair (u,v), over u's items: their share of the dot product, and the squares of v's filled gaps.

    The two directions of a pair add up to the whole. The weights of u's items stay in the cache for all u's pairs.
    """
    levels, a, visible_bias = rbm.levels, rbm.a, rbm.visible_bias
    indptr, items, values = deviations
    sums = np.zeros((pairs.indptr[stop] - pairs.indptr[start], 2))
    for user in range(start, stop):
        for pair in range(pairs.indptr[user], pairs.indptr[user + 1]):
            other, product, squares = pairs.indices[pair], 0.0, 0.0
            vector, theirs, end = factors[other], indptr[other], indptr[other + 1]
            for cell in range(indptr[user], indptr[user + 1]):
                while theirs < end and items[theirs] < items[cell]:
                    theirs += 1
                if theirs < end and items[theirs] == items[cell]:
                    product += values[theirs] * values[cell] / 2
                elif filling:
                    filled = expected_level(levels, a, visible_bias, vector, items[cell]) - means[other]
                    product += filled * values[cell]
                    squares += filled**2
            sums[pair - pairs.indptr[start], 0], sums[pair - pairs.indptr[start], 1] = product, squares
    return sums
