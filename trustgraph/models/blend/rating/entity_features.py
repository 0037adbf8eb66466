"""What the ratings say about one user or one item, in a row of numbers. Both sides are described the same way."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph.models.base import State
from trustgraph.sparse.csr import CSR

LEVELS = 5  # any scale is spread over this many
SHRINKAGE = 2.0
OWN_HABITS = LEVELS + 9  # the columns of `first_impressions` before the traits
RETOLD_HABITS = LEVELS + 4  # those of them that `second_impressions` passes on
STORED_KEYS = frozendict(vectors=np.float32, counts=np.float32, habits=np.float16)


class EntityFeatures(NamedTuple):
    """A row for each user, each item, or each pair."""

    vectors: Array  # the bias, then the taste factors
    counts: Array  # of ratings; an item's are weighed by influence
    habits: Array  # shrunken means of impressions, first and second, less everyone's means

    @classmethod
    def from_named(cls, name: str, state: State) -> EntityFeatures:
        return cls(*(state[f"{name}/{key}"] for key in STORED_KEYS))

    def named(self, name: str) -> State:
        return {f"{name}/{key}": part.astype(STORED_KEYS[key]) for key, part in zip(STORED_KEYS, self, strict=True)}

    def take(self, rows: Array | slice) -> EntityFeatures:
        return EntityFeatures(*(part[rows].astype(np.float64) for part in self))

    @property
    def biases(self) -> Array:
        return self.vectors[:, 0]

    @property
    def tastes(self) -> Array:
        return self.vectors[:, 1:]


def first_impressions(ratings: Array, scale: Array, biases: Array, counts: Array, traits: Array) -> Array:
    """What each standardised rating says about one side, given the other side's bias, count and traits."""
    place = (ratings - scale[0]) * ((LEVELS - 1) / max(scale[1] - scale[0], 1e-9))
    levels = np.maximum(1 - np.abs(place[:, None] - np.arange(LEVELS)), 0)
    gaps, fame = ratings - biases, np.log1p(counts)
    retold = gaps, gaps**2, biases, fame
    others = np.maximum(gaps, 0), gaps * biases, gaps * fame, biases**2, np.maximum(1 - counts, 0)
    return np.concatenate([levels, np.array([*retold, *others]).T, traits], axis=1, dtype=np.float32)


def second_impressions(first_habits: Array) -> Array:
    """What the other side's own habits say: an item is known by its raters' habits, and a user by their items'."""
    return np.concatenate([first_habits[:, :RETOLD_HABITS], first_habits[:, OWN_HABITS:]], axis=1, dtype=np.float32)


def row_sums(rows: CSR, cells: Array) -> Array:
    """For each row, the sum of its cells' vectors."""
    sums, filled = np.zeros((rows.n_rows(), *cells.shape[1:])), np.flatnonzero(rows.sizes())
    sums[filled] = np.add.reduceat(cells, rows.indptr[filled], dtype=np.float64)
    return sums


def regressed(ratings: CSR, items: EntityFeatures, prior: Array, noise: float) -> Array:
    """Each user's vector, from standardised ratings and the rated items, as if the items were known exactly."""
    x = np.column_stack([np.ones(len(items.vectors)), items.tastes])
    precisions = row_sums(ratings, x[:, :, None] * x[:, None]) / noise + np.diag(1 / prior[1])
    pulls = row_sums(ratings, x * (ratings.values - items.biases)[:, None]) / noise + prior[0] / prior[1]
    vectors: Array = np.linalg.solve(precisions, pulls[..., None])[..., 0]
    return vectors
