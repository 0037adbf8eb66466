"""Biases and taste factors by belief propagation, which also gives each side as it would be without each rating.

    rating(u,i) = bias(u) + bias(i) + taste(u)·taste(i) + noise,    with variance  σ² · spread(u) · spread(i)

A user's or item's vector is (bias, taste), with a Gaussian prior that is learned. The two sides take turns.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph._util.compiled import in_blocks, vector_kernel
from trustgraph.sparse.csr import CSR, indptr_of

SWEEPS = 15
FIRST_NOISE = 0.65  # variances of standardised ratings; they last only where there is too little data to learn them
FIRST_BIAS_VARIANCES = (0.12, 0.2)  # of users, of items
FIRST_TASTE_VARIANCE = 0.1
PRIOR_STRENGTH = 20.0  # as many users, items or ratings
SPREAD_SHRINKAGE = (8.0, 30.0)  # of users, of items


class Beliefs(NamedTuple):
    """What one side is believed to be."""

    prior: Array  # two rows: means and variances
    means: Array  # a vector for each user or item
    variances: Array
    without: Array  # for each rating: its owner's vector, had that rating not been given
    doubts: Array  # for each rating: the variance that the uncertainty of `without` adds to it


@dataclass(frozen=True)
class Side:
    owners: Array  # of each rating
    weights: Array  # how much each rating tells its owner
    indptr: Array
    cells: Array  # the ratings, by owner
    beliefs: Beliefs

    @classmethod
    def of(cls, owners: Array, weights: Array, count: int, prior_variances: Array) -> Side:
        prior, width = np.array([0 * prior_variances, prior_variances]), len(prior_variances)
        beliefs = Beliefs(
            prior,
            means=np.zeros((count, width)),
            variances=np.zeros((count, width)),
            without=np.zeros((len(owners), width), np.float32),
            doubts=np.full(len(owners), prior_variances[0]),
        )
        indptr = indptr_of(np.bincount(owners, minlength=count))
        return cls(owners, weights, indptr, np.argsort(owners, kind="stable"), beliefs)

    def sums(self, values: Array | float) -> Array:
        return np.bincount(self.owners, self.weights * values, len(self.indptr) - 1)

    def update(self, other: Side, ratings: Array, noise: Array) -> None:
        targets, variances = ratings - other.beliefs.without[:, 0], (noise + other.beliefs.doubts) / self.weights

        def work(first: int, last: int) -> None:
            regress(self.indptr, self.cells, other.beliefs.without, targets, variances, self.beliefs, first, last)

        in_blocks(work, len(self.indptr) - 1, "Learning tastes", least=20_000)

    def update_prior(self, voices: Array, first_variances: Array) -> None:
        """A step of expectation maximisation, in which each user or item counts as much as its voice."""
        prior, means, variances = self.beliefs[:3]
        total = voices.sum() + PRIOR_STRENGTH
        prior[0] = voices @ means / total
        prior[1] = (voices @ (variances + (means - prior[0]) ** 2) + PRIOR_STRENGTH * first_variances) / total

    def spreads(self, squares: Array, shrinkage: float) -> Array:
        """For each rating, the shrunken mean of its owner's other squared errors."""
        others = self.sums(squares)[self.owners] - self.weights * squares
        spreads: Array = (others + shrinkage) / (self.sums(1.0)[self.owners] - self.weights + shrinkage)
        return spreads


def fit_factors(
    ratings: CSR, n_items: int, influence: Array, factors: int, rng: np.random.Generator
) -> tuple[Side, Side]:
    """The users' side and the items', for standardised ratings. A rating tells an item as much as its rater's
    influence, and tells its rater in full.
    """
    values, weights = ratings.values, influence[ratings.row_indices()]
    firsts = [np.array([bias, *[FIRST_TASTE_VARIANCE] * factors]) for bias in FIRST_BIAS_VARIANCES]
    users = Side.of(ratings.row_indices(), np.ones(len(values)), ratings.n_rows(), firsts[0])
    items = Side.of(ratings.indices, weights, n_items, firsts[1])
    items.beliefs.without[:, 1:] = rng.normal(0, 0.2, (n_items, factors))[ratings.indices]
    voices = influence * (ratings.sizes() > 0), np.minimum(items.sums(1.0), 1)
    level, user_spreads, item_spreads = FIRST_NOISE, np.ones(len(values)), np.ones(len(values))
    for _ in range(SWEEPS):
        # Each side hears only the other's spreads: its own would carry a rating into the beliefs that leave it out.
        users.update(items, values, level * item_spreads)
        users.update_prior(voices[0], firsts[0])
        items.update(users, values, level * user_spreads)
        items.update_prior(voices[1], firsts[1])
        noise = level * user_spreads * item_spreads
        user, item = users.beliefs, items.beliefs
        tastes = np.einsum("ij,ij->i", user.without[:, 1:], item.without[:, 1:])
        errors = values - user.without[:, 0] - item.without[:, 0] - tastes
        share = noise / (noise + user.doubts + item.doubts)
        squares = (share * errors) ** 2 + noise * (1 - share)  # of the noise alone, in expectation
        level = weights @ (squares / user_spreads / item_spreads) + PRIOR_STRENGTH * FIRST_NOISE
        level /= weights.sum() + PRIOR_STRENGTH
        user_spreads = users.spreads(squares / level / item_spreads, SPREAD_SHRINKAGE[0])
        item_spreads = items.spreads(squares / level / user_spreads, SPREAD_SHRINKAGE[1])
    return users, items


@vector_kernel
def regress(
    indptr: Array, cells: Array, others: Array, targets: Array, variances: Array, out: Beliefs, first: int, last: int
) -> None:
    """Bayesian regression of each owner's targets t, with variances v, on x = (1, the other side's taste).

    Each rating moves the mean m and the covariance S:   m += Sx·(t − m·x)/(v + xSx),   S −= Sx·Sxᵀ/(v + xSx).
    The same step with −v in place of v takes a rating out again.
    """
    width = out.prior.shape[1]
    mean, covariance, x, gain = np.empty(width), np.empty((width, width)), np.ones(width), np.empty(width)
    for owner in range(first, last):
        covariance[:] = 0.0
        for a in range(width):
            mean[a], covariance[a, a] = out.prior[0, a], out.prior[1, a]
        for adding in (True, False):
            for cell in cells[indptr[owner] : indptr[owner + 1]]:
                for a in range(1, width):
                    x[a] = others[cell, a]
                error, doubt, variance = targets[cell], 0.0, variances[cell]
                for a in range(width):
                    total = 0.0
                    for b in range(width):
                        total += covariance[a, b] * x[b]
                    gain[a] = total
                    doubt += total * x[a]
                    error -= mean[a] * x[a]
                if adding:
                    for a in range(width):
                        step = gain[a] / (doubt + variance)
                        mean[a] += step * error
                        for b in range(width):
                            covariance[a, b] -= step * gain[b]
                else:
                    for a in range(width):
                        out.without[cell, a] = mean[a] + gain[a] * error / (doubt - variance)
                    out.doubts[cell] = doubt * variance / (variance - doubt)
        for a in range(width):
            out.means[owner, a], out.variances[owner, a] = mean[a], covariance[a, a]
