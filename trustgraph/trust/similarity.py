"""Item similarity, equations 1 and 2 of Yu and Zhang (2018), one target item at a time."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import kernel, vector_kernel
from trustgraph.sparse.csr import CSR

ROUNDING = 1e-9  # a deviation or correlation below this is a rounding error, not a sign
VECTOR_ROUNDING = 1e-6  # the same, in single precision


class Deviations(NamedTuple):
    """Ratings less their user's mean, from both sides."""

    by_user: CSR
    by_item: CSR


def deviations_of(ratings: CSR, n_items: int) -> Deviations:
    deviations = ratings.values - ratings.means()[ratings.row_indices()]
    by_user = ratings.with_values(np.where(np.abs(deviations) < ROUNDING, 0.0, deviations))
    return Deviations(by_user, by_user.transposed(n_items))


@kernel
def logistic(x: float) -> float:
    return float(1.0 / (1.0 + np.exp(-x)))


@vector_kernel
def vector_similarity(vectors: Floats, item: int, other: int) -> float:
    """sim(i,j) where it is the dot product of two rows, or 0 if that isn't positive."""
    product = np.float32(0)
    for column in range(vectors.shape[1]):
        product += vectors[item, column] * vectors[other, column]
    return min(float(product), 1.0) if product > VECTOR_ROUNDING else 0.0


@kernel
def similar_items(deviations: Deviations, item: int, sums: Floats, shrinkage: float) -> tuple[Indices, Floats]:
    """The other items j with sim(i,j) = corr(i,j) · σ(|UC| / 2) above 0, and those similarities.

    `sums` is scratch space, items × 4, that starts and ends as zeros.
    A `shrinkage` above 0 puts |UC| / (|UC| + shrinkage) in place of σ.
    """
    by_user, by_item = deviations
    reach = 0
    for cell in range(by_item.indptr[item], by_item.indptr[item + 1]):
        reach += by_user.indptr[by_item.indices[cell] + 1] - by_user.indptr[by_item.indices[cell]]
    others, found = np.empty(min(reach, len(sums)), np.int32), 0
    for cell in range(by_item.indptr[item], by_item.indptr[item + 1]):
        user, x = by_item.indices[cell], by_item.values[cell]
        for rated in range(by_user.indptr[user], by_user.indptr[user + 1]):
            other, y = by_user.indices[rated], by_user.values[rated]
            if sums[other, 0] == 0:
                others[found] = other
                found += 1
            sums[other, 0] += 1
            sums[other, 1] += x * y
            sums[other, 2] += x * x
            sums[other, 3] += y * y

    similarities, kept, one_rater = np.empty(found), 0, logistic(0.5)
    for other in others[:found]:
        common, product = sums[other, 0], sums[other, 1]
        if other != item and product > 0:
            correlation = product / np.sqrt(sums[other, 2] * sums[other, 3])
            if correlation > ROUNDING:
                others[kept] = other
                if shrinkage:
                    similarities[kept] = correlation * common / (common + shrinkage)
                else:
                    similarities[kept] = correlation * (one_rater if common == 1 else logistic(common / 2))
                kept += 1
        sums[other, 0] = sums[other, 1] = sums[other, 2] = sums[other, 3] = 0
    return others[:kept], similarities[:kept]
