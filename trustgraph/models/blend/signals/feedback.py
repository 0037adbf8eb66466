"""Ratings, views and trust as implicit feedback: likes, trustees and followers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.sparse.csr import CSR

NEUTRAL = 0.5  # an item that was seen but not rated
MOST_ITEMS = 200  # of one person's, that signals look at
MOST_PEOPLE = 64  # of a user's trustees, and of their followers


@dataclass(frozen=True, eq=False)
class ImplicitFeedback:
    """One row for each user."""

    users: Indices
    likes: CSR  # every item rated or seen, from 0 for a dislike to 1 for a like
    trustees: CSR
    followers: CSR

    def take(self, rows: Indices) -> ImplicitFeedback:
        parts = self.likes, self.trustees, self.followers
        return ImplicitFeedback(self.users[rows], *(part.take(rows) for part in parts))

    @cached_property
    def sampled(self) -> ImplicitFeedback:
        people = (part.subsampled(MOST_PEOPLE) for part in (self.trustees, self.followers))
        return ImplicitFeedback(self.users, self.likes.subsampled(MOST_ITEMS), *people)

    @cached_property
    def items(self) -> CSR:
        """A sample of each user's items, whatever their ratings, as a row of length 1."""
        return unit_rows(self.sampled.likes)

    @cached_property
    def contacts(self) -> CSR:
        """Those whom each user trusts, and the others who trust that user."""
        return self.trustees.merged(self.followers.without(self.trustees))


def likes_of(ratings: CSR, seen: CSR, standardisation: Floats) -> CSR:
    """A soft step from 0 to 1 at the mean rating: (1 + tanh z) / 2, where z is the standardised rating."""
    mean, deviation = standardisation
    likes = ratings.with_values(NEUTRAL + np.tanh((ratings.values - mean) / deviation) / 2)
    return likes.merged(seen.with_values(np.full(len(seen.values), NEUTRAL))) if len(seen.values) else likes


def unit_rows(rows: CSR) -> CSR:
    """The same cells, with equal values that give each row a length of 1."""
    return rows.filled(np.maximum(rows.sizes(), 1) ** -0.5)
