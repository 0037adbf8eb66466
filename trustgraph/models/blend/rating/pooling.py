"""Every user's and item's statistics, and for training the same with one rating left out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import kernel
from trustgraph.models.blend.rating.entity_features import (
    OWN_STATS,
    SHARED_STATS,
    SHRINKAGE,
    STORED_KEYS,
    rating_features,
)

RATINGS_AT_ONCE = 8_192
COLUMNS_AT_ONCE = 9  # of attributes; all together, with a row for each rating, would be a fit's largest array


class Entities(NamedTuple):
    """The users or the items."""

    rows: Indices  # the user or item of each rating
    weights: Floats  # of each rating
    loo_biases: Floats  # for each rating: its user's or item's bias, with that rating left out
    counts: Floats
    attributes: Floats

    def other_counts(self, cells: Indices | slice) -> Floats:
        return np.asarray(np.maximum(self.counts[self.rows[cells]] - self.weights[cells], 0))


class PooledStats(NamedTuple):
    """Shrunken means of rating features: the first order, then the second."""

    centre: Floats  # over all ratings
    whole: Floats  # for each user or item
    loo_means: Floats  # for some ratings: of their user's or item's other ratings


def pooled_stats(
    ratings: Floats, scale: Floats, sides: tuple[Entities, Entities], cells: Indices, out: Floats
) -> list[PooledStats]:
    """Of both sides. Their `loo_means`, for the ratings in `cells`, are the two halves of `out`."""
    width = out.shape[1] // 2
    found = [
        PooledStats(np.empty(width), np.empty((len(side.counts), width), STORED_KEYS["habits"]), half)
        for side, half in zip(sides, np.hsplit(out, 2), strict=True)
    ]

    def pool(number: int, features: Floats, start: int) -> int:
        side, stats, columns = sides[number], found[number], slice(start, start + features.shape[1])
        weights, counts = side.weights.astype(np.float32), side.counts.astype(np.float32) + SHRINKAGE
        total = max(side.weights.sum(), 1e-9)
        stats.centre[columns], stats.whole[:, columns] = _pool(side.rows, weights, total, counts, features)
        stats.loo_means[:, columns] = features.take(cells, axis=0)
        return int(columns.stop)

    for own, other in ((0, 1), (1, 0)):
        first, second = 0, OWN_STATS + sides[own].attributes.shape[1]
        for features, passed_on in _column_groups(ratings, scale, sides[other]):
            first = pool(own, features, first)
            second = pool(other, features, second) if passed_on else second
            del features
    return found


def _column_groups(ratings: Floats, scale: Floats, side: Entities) -> Iterator[tuple[Floats, bool]]:
    """`rating_features` from this side, a few columns at a time, and whether `second_order` passes those on."""

    def described(columns: range) -> Floats:
        features = np.empty((len(ratings), len(columns)), np.float32)
        for start in range(0, len(ratings), RATINGS_AT_ONCE):
            block = slice(start, start + RATINGS_AT_ONCE)
            others = side.loo_biases[block], side.other_counts(block), features[block, :0]
            features[block] = rating_features(ratings[block], scale, *others)[:, columns]
        return features

    yield described(range(SHARED_STATS)), True
    yield described(range(SHARED_STATS, OWN_STATS)), False
    for start in range(0, side.attributes.shape[1], COLUMNS_AT_ONCE):
        yield side.attributes[:, start : start + COLUMNS_AT_ONCE].astype(np.float32).take(side.rows, axis=0), True


@kernel
def _pool(rows: Indices, weights: Floats, total: float, counts: Floats, features: Floats) -> tuple[Floats, Floats]:
    """The centre, and each row's Σ weight · (feature − centre) / count. The features become leave-one-out means."""
    width = features.shape[1]
    centre, sums = np.zeros(width), np.zeros((len(counts), width), np.float32)
    for cell in range(len(rows)):
        for column in range(width):
            centre[column] += np.float64(weights[cell]) * np.float64(features[cell, column])
    centre /= total
    rounded = centre.astype(np.float32)
    for cell, row in enumerate(rows):
        for column in range(width):
            features[cell, column] = (features[cell, column] - rounded[column]) * weights[cell]
            sums[row, column] += features[cell, column]
    for cell, row in enumerate(rows):
        for column in range(width):
            features[cell, column] = (sums[row, column] - features[cell, column]) / (counts[row] - weights[cell])
    for row in range(len(counts)):
        for column in range(width):
            sums[row, column] /= counts[row]
    return centre, sums
