"""The weighted mean behind every k-NN method, and Pearson weights for it.

A subject is the user whose rating is wanted and a target is the item, or the other way round for item CF.
"""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import kernel
from trustgraph.sparse.csr import CSR

ROUNDING = 1e-9  # a variance or correlation this small, relatively, is a rounding error
NO_TERMS = (0.0,) * 6


class NeighbourBatch(NamedTuple):
    """Pairs to predict, with equal subjects together."""

    subjects: Indices
    neighbours: CSR  # row k: the neighbours who have a rating for pair k's target, and those ratings
    hidden: Floats  # the subject's own rating where it is being left out, otherwise NaN


@kernel
def weighted_means(batch: NeighbourBatch, weights: Floats, centres: Floats) -> Floats:
    """Σ w(v) · (r(v) - centres[v]) / Σ w(v) for each pair, or NaN where no other neighbour has weight."""
    neighbours, means = batch.neighbours, np.empty(len(batch.subjects))
    for pair, subject in enumerate(batch.subjects):
        total = mass = 0.0
        for cell in range(neighbours.indptr[pair], neighbours.indptr[pair + 1]):
            if neighbours.indices[cell] != subject:
                total += weights[cell] * (neighbours.values[cell] - centres[neighbours.indices[cell]])
                mass += weights[cell]
        means[pair] = total / mass if mass > 0 else np.nan
    return means


@kernel
def pearson_weights(batch: NeighbourBatch, by_subject: CSR, by_target: CSR, least_common: int) -> Floats:
    """Each neighbour's Pearson correlation with the subject over what both rated, or 0 if it isn't positive.

    corr = (n Σxy - Σx Σy) / √((n Σx² - (Σx)²) (n Σy² - (Σy)²)). A hidden rating is taken back out of the sums.
    """
    neighbours, weights = batch.neighbours, np.zeros(len(batch.neighbours.indices))
    sums = np.zeros((len(by_subject.indptr) - 1, 6))
    summed_for = np.full(len(sums), -1, np.int32)
    origin = by_subject.values[0] if len(by_subject.values) else 0.0  # keeps the sums small on a scale far from 0
    for pair, subject in enumerate(batch.subjects):
        if pair == 0 or subject != batch.subjects[pair - 1]:
            for rated in range(by_subject.indptr[subject], by_subject.indptr[subject + 1]):
                shared, x = by_subject.indices[rated], by_subject.values[rated] - origin
                for cell in range(by_target.indptr[shared], by_target.indptr[shared + 1]):
                    other = by_target.indices[cell]
                    if summed_for[other] != subject:
                        summed_for[other], sums[other] = subject, 0.0
                    for place, term in enumerate(_terms(x, by_target.values[cell] - origin)):
                        sums[other, place] += term
        hiding = not np.isnan(batch.hidden[pair])
        for cell in range(neighbours.indptr[pair], neighbours.indptr[pair + 1]):
            other = neighbours.indices[cell]
            if summed_for[other] != subject or sums[other, 0] - hiding < least_common:
                continue
            less = _terms(batch.hidden[pair] - origin, neighbours.values[cell] - origin) if hiding else NO_TERMS
            n, x, y = sums[other, 0] - less[0], sums[other, 1] - less[1], sums[other, 2] - less[2]
            xx, yy, xy = sums[other, 3] - less[3], sums[other, 4] - less[4], sums[other, 5] - less[5]
            var_x, var_y = n * xx - x * x, n * yy - y * y
            if var_x > ROUNDING * sums[other, 3] and var_y > ROUNDING * sums[other, 4]:
                correlation = (n * xy - x * y) / np.sqrt(var_x * var_y)
                weights[cell] = correlation if correlation > ROUNDING else 0.0
    return weights


@kernel
def _terms(x: float, y: float) -> tuple[float, float, float, float, float, float]:
    return 1.0, x, y, x * x, y * y, x * y


@kernel
def favour_clusters(batch: NeighbourBatch, weights: Floats, clusterings: Indices, bonus: float) -> Floats:
    """Weights whose mean is the average, over the clusterings, of the mean with `bonus` times the weight in-cluster.

    A label below 0 is no cluster.
    """
    neighbours, shares = batch.neighbours, np.zeros(len(weights))
    for pair, subject in enumerate(batch.subjects):
        cells = range(neighbours.indptr[pair], neighbours.indptr[pair + 1])
        for labels in clusterings:
            home, mass = labels[subject], 0.0
            factor = bonus if home >= 0 else 1.0
            for cell in cells:
                if neighbours.indices[cell] != subject:
                    mass += weights[cell] * (factor if labels[neighbours.indices[cell]] == home else 1.0)
            if mass == 0:
                break
            for cell in cells:
                shares[cell] += weights[cell] * (factor if labels[neighbours.indices[cell]] == home else 1.0) / mass
    return shares
