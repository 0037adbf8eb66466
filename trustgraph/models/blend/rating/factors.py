"""Bayesian matrix factorisation by belief propagation, which also gives leave-one-out factors for each rating.

    rating(u,i) = bias(u) + bias(i) + factors(u)·factors(i) + noise,    with variance  σ² · spread(u) · spread(i)

A user's or item's vector is (bias, factors), with a Gaussian prior that is learned. The sides alternate, as in ALS.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import in_blocks, vector_kernel
from trustgraph.sparse.csr import CSR, indptr_of

SWEEPS = 15
FIRST_NOISE = 0.65  # variances of standardised ratings; they last only where there is too little data to learn them
FIRST_BIAS_VARIANCES = (0.12, 0.2)  # of users, of items
FIRST_FACTOR_VARIANCE = 0.1
PRIOR_STRENGTH = 20.0  # as many users, items or ratings
SPREAD_SHRINKAGE = (8.0, 30.0)  # of users, of items


class Posterior(NamedTuple):
    prior: Floats  # two rows: means and variances
    means: Floats  # a vector for each user or item
    variances: Floats
    loo_means: Floats  # for each rating: its user's or item's vector, with that rating left out
    loo_variances: Floats  # for each rating: the variance that the uncertainty of `loo_means` adds to it


@dataclass(frozen=True)
class Side:
    """The users or the items, as the rows of the rating matrix or of its transpose."""

    rows: Indices  # the user or item of each rating
    weights: Floats  # of each rating
    indptr: Indices
    cells: Indices  # the ratings, by row
    posterior: Posterior

    @classmethod
    def of(cls, rows: Indices, weights: Floats, count: int, prior_variances: Floats) -> Side:
        prior, width = np.array([0 * prior_variances, prior_variances]), len(prior_variances)
        posterior = Posterior(
            prior,
            means=np.zeros((count, width)),
            variances=np.zeros((count, width)),
            loo_means=np.zeros((len(rows), width), np.float32),
            loo_variances=np.full(len(rows), prior_variances[0]),
        )
        indptr = indptr_of(np.bincount(rows, minlength=count))
        return cls(rows, weights, indptr, np.argsort(rows, kind="stable"), posterior)

    def sums(self, values: Floats | float) -> Floats:
        return np.bincount(self.rows, self.weights * values, len(self.indptr) - 1)

    def update(self, other: Side, ratings: Floats, noise: Floats) -> None:
        fixed = other.posterior
        targets, variances = ratings - fixed.loo_means[:, 0], (noise + fixed.loo_variances) / self.weights
        work = partial(regress, self.indptr, self.cells, fixed.loo_means, targets, variances, self.posterior)
        in_blocks(work, len(self.indptr) - 1, "Learning tastes", least=20_000)

    def update_prior(self, weights: Floats, first_variances: Floats) -> None:
        """A step of expectation maximisation, with a weight for each user or item."""
        prior, means, variances = self.posterior[:3]
        total = weights.sum() + PRIOR_STRENGTH
        prior[0] = weights @ means / total
        prior[1] = (weights @ (variances + (means - prior[0]) ** 2) + PRIOR_STRENGTH * first_variances) / total

    def spreads(self, squares: Floats, shrinkage: float) -> Floats:
        """For each rating, the shrunken mean of its row's other squared errors."""
        others = self.sums(squares)[self.rows] - self.weights * squares
        return np.asarray((others + shrinkage) / (self.sums(1.0)[self.rows] - self.weights + shrinkage))


def first_factors(n_items: int, factors: int, rng: np.random.Generator) -> Floats:
    return rng.normal(0, 0.2, (n_items, factors)).astype(np.float32)


def fit_factors(ratings: CSR, weights: Floats, start: Floats) -> tuple[Side, Side]:
    """Both sides, from standardised ratings and `first_factors`. A rating has its weight only for the item."""
    values, (n_items, factors) = ratings.values, start.shape
    firsts = [np.array([bias, *[FIRST_FACTOR_VARIANCE] * factors]) for bias in FIRST_BIAS_VARIANCES]
    users = Side.of(ratings.row_indices(), np.broadcast_to(1.0, len(values)), ratings.n_rows(), firsts[0])
    items = Side.of(ratings.indices, weights, n_items, firsts[1])
    items.posterior.loo_means[:, 1:] = start[ratings.indices]
    counted = ratings.with_values(weights).means(), np.minimum(items.sums(1.0), 1)
    level, user_spreads, item_spreads = FIRST_NOISE, np.ones(len(values)), np.ones(len(values))
    for _ in range(SWEEPS):
        # Each side uses only the other's spreads: its own would leak a rating into its leave-one-out factors.
        users.update(items, values, level * item_spreads)
        users.update_prior(counted[0], firsts[0])
        items.update(users, values, level * user_spreads)
        items.update_prior(counted[1], firsts[1])
        noise = level * user_spreads * item_spreads
        user, item = users.posterior, items.posterior
        dots = np.einsum("ij,ij->i", user.loo_means[:, 1:], item.loo_means[:, 1:])
        errors = values - user.loo_means[:, 0] - item.loo_means[:, 0] - dots
        share = noise / (noise + user.loo_variances + item.loo_variances)
        squares = (share * errors) ** 2 + noise * (1 - share)  # of the noise alone, in expectation
        level = weights @ (squares / user_spreads / item_spreads) + PRIOR_STRENGTH * FIRST_NOISE
        level /= weights.sum() + PRIOR_STRENGTH
        user_spreads = users.spreads(squares / level / item_spreads, SPREAD_SHRINKAGE[0])
        item_spreads = items.spreads(squares / level / user_spreads, SPREAD_SHRINKAGE[1])
    return users, items


@vector_kernel
def regress(
    indptr: Indices, cells: Indices, xs: Floats, targets: Floats, noise: Floats, out: Posterior, start: int, end: int
) -> None:
    """Bayesian regression of each row's targets t, with noise variances v, on x = (1, the other side's factors).

    Each rating moves the mean m and the covariance S:   m += Sx·(t − m·x)/(v + xSx),   S −= Sx·Sxᵀ/(v + xSx).
    The same step with −v in place of v takes a rating out again.
    """
    width = out.prior.shape[1]
    mean, covariance, x, gain = np.empty(width), np.empty((width, width)), np.ones(width), np.empty(width)
    for row in range(start, end):
        covariance[:] = 0.0
        for a in range(width):
            mean[a], covariance[a, a] = out.prior[0, a], out.prior[1, a]
        for adding in (True, False):
            for cell in cells[indptr[row] : indptr[row + 1]]:
                for a in range(1, width):
                    x[a] = xs[cell, a]
                error, uncertainty, variance = targets[cell], 0.0, noise[cell]
                for a in range(width):
                    total = 0.0
                    for b in range(width):
                        total += covariance[a, b] * x[b]
                    gain[a] = total
                    uncertainty += total * x[a]
                    error -= mean[a] * x[a]
                if adding:
                    for a in range(width):
                        step = gain[a] / (uncertainty + variance)
                        mean[a] += step * error
                        for b in range(width):
                            covariance[a, b] -= step * gain[b]
                else:
                    for a in range(width):
                        out.loo_means[cell, a] = mean[a] + gain[a] * error / (uncertainty - variance)
                    out.loo_variances[cell] = uncertainty * variance / (variance - uncertainty)
        for a in range(width):
            out.means[row, a], out.variances[row, a] = mean[a], covariance[a, a]
