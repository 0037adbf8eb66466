"""Features of one user or one item: its bias and factors, and statistics of its ratings. Both sides have the same."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.models.base import State
from trustgraph.sparse.csr import CSR

LEVELS = 5  # any scale is spread over this many
SHRINKAGE = 2.0
OWN_STATS = LEVELS + 9  # the columns of `rating_features` before the attributes
SHARED_STATS = LEVELS + 4  # those of them that `second_order` passes on
STORED_KEYS = frozendict({"vectors": np.float32, "counts": np.float32, "habits": np.float16})


class EntityFeatures(NamedTuple):
    """A row for each user, each item, or each pair."""

    vectors: Floats  # the bias, then the factors
    counts: Floats  # of ratings; an item's are weighed by influence
    stats: Floats  # shrunken, centred means of `rating_features` and `second_order`

    @classmethod
    def from_named(cls, name: str, state: State) -> EntityFeatures:
        return cls(*(state[f"{name}/{key}"] for key in STORED_KEYS))

    def named(self, name: str) -> State:
        return {f"{name}/{key}": part.astype(STORED_KEYS[key]) for key, part in zip(STORED_KEYS, self, strict=True)}

    def take(self, rows: Indices | slice) -> EntityFeatures:
        return EntityFeatures(*(part[rows].astype(np.float64) for part in self))

    @property
    def biases(self) -> Floats:
        return self.vectors[:, 0]

    @property
    def factors(self) -> Floats:
        return self.vectors[:, 1:]


def rating_features(ratings: Floats, scale: Floats, biases: Floats, counts: Floats, attributes: Floats) -> Floats:
    """A row for each standardised rating, from its value and the other side's bias, count and attributes."""
    place = (ratings - scale[0]) * ((LEVELS - 1) / max(scale[1] - scale[0], 1e-9))
    levels = np.maximum(1 - np.abs(place[:, None] - np.arange(LEVELS)), 0)
    errors, popularity = ratings - biases, np.log1p(counts)
    shared = errors, errors**2, biases, popularity
    others = np.maximum(errors, 0), errors * biases, errors * popularity, biases**2, np.maximum(1 - counts, 0)
    return np.concatenate([levels, np.array([*shared, *others]).T, attributes], axis=1, dtype=np.float32)


def second_order(first_stats: Floats) -> Floats:
    """Features from the other side's statistics: an item gets its raters', and a user their items'."""
    return np.concatenate([first_stats[:, :SHARED_STATS], first_stats[:, OWN_STATS:]], axis=1, dtype=np.float32)


def row_sums(rows: CSR, cells: Floats) -> Floats:
    """For each row, the sum of its cells' vectors."""
    sums, filled = np.zeros((rows.n_rows(), *cells.shape[1:])), np.flatnonzero(rows.sizes())
    sums[filled] = np.add.reduceat(cells, rows.indptr[filled], dtype=np.float64)
    return sums


def fold_in(ratings: CSR, fitted_items: EntityFeatures, state: State) -> EntityFeatures:
    """Users' features from their ratings alone, with the items held as they were fitted."""
    items = fitted_items.take(ratings.indices)
    attributes = state["item_traits"][ratings.indices]
    first = rating_features(ratings.values, state["scale"], items.biases, items.counts, attributes)
    second = second_order(items.stats[:, : OWN_STATS + state["user_traits"].shape[1]])
    sums = row_sums(ratings, np.concatenate([first, second], axis=1) - state["user_impressions"])
    # Bias and factors, by Bayesian regression of the standardised ratings on the fixed item factors.
    prior, noise = state["user_prior"], float(state["noise"])
    x = np.column_stack([np.ones(len(items.vectors)), items.factors])
    precisions = row_sums(ratings, x[:, :, None] * x[:, None]) / noise + np.diag(1 / prior[1])
    rhs = row_sums(ratings, x * (ratings.values - items.biases)[:, None]) / noise + prior[0] / prior[1]
    vectors = np.linalg.solve(precisions, rhs[..., None])[..., 0]
    counts = ratings.sizes().astype(np.float64)
    return EntityFeatures(vectors, counts, sums / (counts + SHRINKAGE)[:, None])
