"""What users have said, in the form that lists use: likes, trustees and followers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trustgraph.data.community import Community
from trustgraph.data.rows import Array, Rows

NEUTRAL = 0.5  # an item that was seen but not rated


class Said(NamedTuple):
    """One row for each user."""

    users: Array
    likes: Rows  # every item rated or seen, from 0 for a dislike to 1 for a like
    trustees: Rows
    followers: Rows

    def take(self, rows: Array) -> Said:
        return Said(self.users[rows], self.likes.take(rows), self.trustees.take(rows), self.followers.take(rows))

    def contacts(self) -> Rows:
        """Those whom each user trusts, and the others who trust that user."""
        mutual = self.trustees.holds(self.followers.owners(), self.followers.columns)
        return self.trustees.merged(self.followers.where(~mutual))


def standard_of(community: Community) -> Array:
    """The mean and the deviation of the ratings. Where all ratings are equal, each one lies far above this mean."""
    (low, high), ratings = community.scale, community.ratings.values
    return np.array([ratings.mean(), ratings.std()] if low < high else [-np.inf, 1.0])


def likes_of(ratings: Rows, seen: Rows, standard: Array) -> Rows:
    """A soft step from 0 to 1 at the mean rating: (1 + tanh z) / 2, where z is the standardised rating."""
    mean, deviation = standard
    likes = ratings.with_values(NEUTRAL + np.tanh((ratings.values - mean) / deviation) / 2)
    return likes.merged(seen.with_values(np.full(len(seen.values), NEUTRAL))) if len(seen.values) else likes


def thinned(rows: Rows, most: int) -> Rows:
    """At most `most` evenly spread cells of each row, which bounds the work that one user can cause."""
    sizes = rows.sizes()
    if sizes.max(initial=0) <= most:
        return rows
    owners = rows.owners()
    return rows.where((np.arange(len(owners)) - rows.starts[owners]) * most % sizes[owners] < most)


def scaled(rows: Rows, weights: Array) -> Rows:
    """The same cells, each holding the weight of its row."""
    return rows.with_values(np.repeat(weights, rows.sizes()))


def multiplied(rows: Rows, factors: Array) -> Rows:
    """Each row times its factor."""
    return rows.with_values(rows.values * np.repeat(factors, rows.sizes()))


def unit_rows(rows: Rows) -> Rows:
    """The same cells, with equal values that give each row a length of 1."""
    return scaled(rows, np.maximum(rows.sizes(), 1) ** -0.5)
