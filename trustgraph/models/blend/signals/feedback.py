"""What users have said, in the form that lists use: likes, trustees and followers."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph.data.interactions import Interactions
from trustgraph.sparse.csr import CSR

NEUTRAL = 0.5  # an item that was seen but not rated


class ImplicitFeedback(NamedTuple):
    """One row for each user."""

    users: Array
    likes: CSR  # every item rated or seen, from 0 for a dislike to 1 for a like
    trustees: CSR
    followers: CSR

    def take(self, rows: Array) -> ImplicitFeedback:
        return ImplicitFeedback(
            self.users[rows], self.likes.take(rows), self.trustees.take(rows), self.followers.take(rows)
        )

    def contacts(self) -> CSR:
        """Those whom each user trusts, and the others who trust that user."""
        mutual = self.trustees.holds(self.followers.row_indices(), self.followers.indices)
        return self.trustees.merged(self.followers.where(~mutual))


def standard_of(interactions: Interactions) -> Array:
    """The mean and the deviation of the ratings. Where all ratings are equal, each one lies far above this mean."""
    (low, high), ratings = interactions.scale, interactions.ratings.values
    return np.array([ratings.mean(), ratings.std()] if low < high else [-np.inf, 1.0])


def likes_of(ratings: CSR, seen: CSR, standard: Array) -> CSR:
    """A soft step from 0 to 1 at the mean rating: (1 + tanh z) / 2, where z is the standardised rating."""
    mean, deviation = standard
    likes = ratings.with_values(NEUTRAL + np.tanh((ratings.values - mean) / deviation) / 2)
    return likes.merged(seen.with_values(np.full(len(seen.values), NEUTRAL))) if len(seen.values) else likes


def thinned(rows: CSR, most: int) -> CSR:
    """At most `most` evenly spread cells of each row, which bounds the work that one user can cause."""
    sizes = rows.sizes()
    if sizes.max(initial=0) <= most:
        return rows
    owners = rows.row_indices()
    return rows.where((np.arange(len(owners)) - rows.indptr[owners]) * most % sizes[owners] < most)


def scaled(rows: CSR, weights: Array) -> CSR:
    """The same cells, each holding the weight of its row."""
    return rows.with_values(np.repeat(weights, rows.sizes()))


def multiplied(rows: CSR, factors: Array) -> CSR:
    """Each row times its factor."""
    return rows.with_values(rows.values * np.repeat(factors, rows.sizes()))


def unit_rows(rows: CSR) -> CSR:
    """The same cells, with equal values that give each row a length of 1."""
    return scaled(rows, np.maximum(rows.sizes(), 1) ** -0.5)
