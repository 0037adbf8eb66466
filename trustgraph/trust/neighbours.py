"""The weighted mean behind every neighbourhood method, and Pearson weights for it.

A subject is the user whose rating is wanted and a target is the item, or the other way round for item CF.
"""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph._util.compiled import kernel
from trustgraph.sparse.csr import CSR

ROUNDING = 1e-9  # a variance or correlation this small, relatively, is a rounding error
NO_TERMS = (0.0,) * 6


class NeighbourBatch(NamedTuple):
    """Pairs to predict, with equal subjects together."""

    subjects: Array
    votes: CSR  # row k: the neighbours who have a rating for pair k's target, and those ratings
    hidden: Array  # the subject's own rating where it is being left out, otherwise NaN


@kernel
def weighted_means(polls: NeighbourBatch, weights: Array, centres: Array) -> Array:
    """Σ w(v) · (r(v) - centres[v]) / Σ w(v) for each poll, or NaN where no other neighbour has weight."""
    votes, means = polls.votes, np.empty(len(polls.subjects))
    for poll, subject in enumerate(polls.subjects):
        total = mass = 0.0
        for cell in range(votes.indptr[poll], votes.indptr[poll + 1]):
            if votes.indices[cell] != subject:
                total += weights[cell] * (votes.values[cell] - centres[votes.indices[cell]])
                mass += weights[cell]
        means[poll] = total / mass if mass > 0 else np.nan
    return means


@kernel
def pearson_weights(polls: NeighbourBatch, own: CSR, voters: CSR, least_common: int) -> Array:
    """Each neighbour's Pearson correlation with the subject over what both rated, or 0 if it isn't positive.

    corr = (n Σxy - Σx Σy) / √((n Σx² - (Σx)²) (n Σy² - (Σy)²)). A hidden rating is taken back out of the sums.
    """
    votes, weights = polls.votes, np.zeros(len(polls.votes.indices))
    sums = np.zeros((len(own.indptr) - 1, 6))
    summed_for = np.full(len(sums), -1, np.int32)
    origin = own.values[0] if len(own.values) else 0.0  # keeps the sums small on a scale far from 0
    for poll, subject in enumerate(polls.subjects):
        if poll == 0 or subject != polls.subjects[poll - 1]:
            for rated in range(own.indptr[subject], own.indptr[subject + 1]):
                shared, x = own.indices[rated], own.values[rated] - origin
                for cell in range(voters.indptr[shared], voters.indptr[shared + 1]):
                    other = voters.indices[cell]
                    if summed_for[other] != subject:
                        summed_for[other], sums[other] = subject, 0.0
                    for place, term in enumerate(_terms(x, voters.values[cell] - origin)):
                        sums[other, place] += term
        hiding = not np.isnan(polls.hidden[poll])
        for cell in range(votes.indptr[poll], votes.indptr[poll + 1]):
            other = votes.indices[cell]
            if summed_for[other] != subject or sums[other, 0] - hiding < least_common:
                continue
            less = _terms(polls.hidden[poll] - origin, votes.values[cell] - origin) if hiding else NO_TERMS
            n, x, y = sums[other, 0] - less[0], sums[other, 1] - less[1], sums[other, 2] - less[2]
            xx, yy, xy = sums[other, 3] - less[3], sums[other, 4] - less[4], sums[other, 5] - less[5]
            spread_x, spread_y = n * xx - x * x, n * yy - y * y
            if spread_x > ROUNDING * sums[other, 3] and spread_y > ROUNDING * sums[other, 4]:
                correlation = (n * xy - x * y) / np.sqrt(spread_x * spread_y)
                weights[cell] = correlation if correlation > ROUNDING else 0.0
    return weights


@kernel
def _terms(x: float, y: float) -> tuple[float, float, float, float, float, float]:
    return 1.0, x, y, x * x, y * y, x * y


@kernel
def favour_clusters(polls: NeighbourBatch, weights: Array, clusterings: Array, bonus: float) -> Array:
    """Weights whose mean is the average, over the clusterings, of the mean with `bonus` times the weight in-cluster.

    A label below 0 is no cluster.
    """
    votes, shares = polls.votes, np.zeros(len(weights))
    for poll, subject in enumerate(polls.subjects):
        cells = range(votes.indptr[poll], votes.indptr[poll + 1])
        for labels in clusterings:
            home, mass = labels[subject], 0.0
            factor = bonus if home >= 0 else 1.0
            for cell in cells:
                if votes.indices[cell] != subject:
                    mass += weights[cell] * (factor if labels[votes.indices[cell]] == home else 1.0)
            if mass == 0:
                break
            for cell in cells:
                shares[cell] += weights[cell] * (factor if labels[votes.indices[cell]] == home else 1.0) / mass
    return shares
