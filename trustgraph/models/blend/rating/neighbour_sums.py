"""The sums over many pairs' neighbour ratings, compiled.

They equal, to the bit, what `NeighbourIndex.ratings` adds up to. That serves a few pairs without loading a compiler.
"""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph._util.compiled import in_blocks, inlined, kernel
from trustgraph.data.interactions import UserHistories
from trustgraph.models.blend.rating.neighbour_ratings import (
    CHANNELS,
    COSINE,
    COSINE_SQUARED,
    COVARIANCE,
    FOLLOWERS,
    SAME_CATEGORY,
    TRUSTEES,
    TWO_HOP,
    LeaveOneOutTerms,
    NeighbourIndex,
)
from trustgraph.sparse.csr import CSR

LEAST_PAIRS = 4_096  # in a block


class Pairs(NamedTuple):
    """Those that share the key of a join are adjacent."""

    places: Indices  # in the sums
    rows: Indices
    items: Indices


class Circles(NamedTuple):
    """A row for each asking user."""

    influence: Floats
    users: Indices
    trust: CSR
    first_hops: CSR  # each with its share
    followers: CSR


class Fitted(NamedTuple):
    weights: Floats  # by user
    trust: CSR
    raters: CSR
    sampled_raters: CSR
    errors: CSR
    categories: CSR


def compiled_sums(index: NeighbourIndex, query: UserHistories, rows: Indices, items: Indices) -> Floats:
    """[pair, channel, the fields of `ChannelSums`]. `query` is standardised."""
    sums, data = np.zeros((len(rows), len(CHANNELS), 3)), index.data
    fitted = Fitted(index.weights, data.trust, index.raters, index.sampled_raters, index.errors, data.categories)

    def by_user(start: int, stop: int) -> None:
        places = order[start:stop]
        block, local = np.unique(rows[places], return_inverse=True)
        users, trust = query.users[block].astype(np.int64), query.trust.take(block)
        first, shares = index.first_hops(trust)
        circles = Circles(
            index.influence[users], users, trust, first.with_values(shares), index.followers(users, trust)
        )
        _add_user_based(fitted, circles, Pairs(places, local, items[places].astype(np.int64)), sums)

    def by_item(start: int, stop: int) -> None:
        places = order[start:stop]
        pairs = Pairs(places, rows[places].astype(np.int64), items[places].astype(np.int64))
        _add_item_based(fitted, own, mine, index.loo_terms(query.users[pairs.rows], pairs.items), pairs, sums)

    order = np.argsort(rows, kind="stable")
    in_blocks(by_user, len(rows), "Gathering evidence", LEAST_PAIRS)
    order, (own, mine) = np.argsort(items, kind="stable"), index.own_residuals(query)
    in_blocks(by_item, len(rows), "Gathering evidence", LEAST_PAIRS)
    return sums


@inlined
def _add(sums: Floats, place: int, channel: int, weight: float, value: float) -> None:
    sums[place, channel, 0] += abs(weight)
    sums[place, channel, 1] += weight
    sums[place, channel, 2] += weight * value


@inlined
def _cells(indptr: Indices, row: int | np.uint32) -> range:
    """Unsigned, like the indices below, which spares the check for negative ones."""
    return range(np.uint64(indptr[row]), np.uint64(indptr[row + 1]))


@kernel
def _add_user_based(fitted: Fitted, circles: Circles, pairs: Pairs, sums: Floats) -> None:
    """`ties` holds the current user's tie of each kind to everyone, and `tied` marks where there may be one."""
    ties, tied = np.zeros((len(fitted.weights), 3)), np.zeros(len(fitted.weights), np.bool_)
    trust, first, followers, onward = circles.trust, circles.first_hops, circles.followers, fitted.trust
    (rater_starts, raters, values), met, count = fitted.raters, np.empty(len(tied) + 1, np.uint32), np.uint64(0)
    for pair, row in enumerate(pairs.rows):
        if pair == 0 or row != pairs.rows[pair - 1]:
            for other in met[:count]:
                ties[other, TRUSTEES], ties[other, TWO_HOP], ties[other, FOLLOWERS], tied[other] = 0, 0, 0, False
            count = _tie(trust, row, TRUSTEES, 1.0, -1.0, ties, tied, met, np.uint64(0))
            for hop in _cells(first.indptr, row):
                count = _tie(onward, first.indices[hop], TWO_HOP, first.values[hop], 0.0, ties, tied, met, count)
            count = _tie(followers, row, FOLLOWERS, 1.0, 0.0, ties, tied, met, count)
        place, user, influence = pairs.places[pair], circles.users[row], circles.influence[row]
        for cell in _cells(rater_starts, pairs.items[pair]):
            rater = np.uint32(raters[cell])
            if tied[rater] and rater != user:
                weight = min(fitted.weights[rater] / influence, 1.0)
                if ties[rater, TRUSTEES]:
                    _add(sums, place, TRUSTEES, weight * max(ties[rater, TRUSTEES], 0.0), values[cell])
                else:
                    _add(sums, place, TWO_HOP, weight * min(ties[rater, TWO_HOP], 1.0), values[cell])
                    _add(sums, place, FOLLOWERS, weight * ties[rater, FOLLOWERS], values[cell])


@kernel
def _tie(
    edges: CSR,
    row: int,
    kind: int,
    share: float,
    distrust: float,
    ties: Floats,
    tied: Mask,
    met: Indices,
    count: np.uint64,
) -> np.uint64:
    """Add a row of edges to the ties of one kind. Gives the new `count` of those `met`."""
    for cell in _cells(edges.indptr, row):
        other, value = np.uint32(edges.indices[cell]), edges.values[cell]
        ties[other, kind] += (value if value > 0 else distrust) * share
        met[count] = other
        count += np.uint64(not tied[other])
        tied[other] = True
    return count


@kernel
def _add_item_based(
    fitted: Fitted, own: CSR, mine: LeaveOneOutTerms, wanted: LeaveOneOutTerms, pairs: Pairs, sums: Floats
) -> None:
    """`joint` holds the sums of `NeighbourIndex._co_rated` for the current item, and `kinds` marks its categories."""
    raters, (rated_starts, rated, errors), categories = fitted.sampled_raters, fitted.errors, fitted.categories
    joint, item = np.zeros((len(categories.indptr) - 1, 3)), pairs.items[0]
    kinds = np.full(categories.indices.max() + 1 if len(categories.indices) else 0, -1)
    for pair in range(len(pairs.items)):
        if pair == 0 or item != pairs.items[pair]:
            for link in _cells(raters.indptr, item):
                for cell in _cells(rated_starts, raters.indices[link]):
                    other = np.uint32(rated[cell])
                    joint[other, 0] = joint[other, 1] = joint[other, 2] = 0
            item = pairs.items[pair]
            for link in _cells(raters.indptr, item):
                weight, value = fitted.weights[raters.indices[link]], raters.values[link]
                for cell in _cells(rated_starts, raters.indices[link]):
                    other, error = np.uint32(rated[cell]), weight * errors[cell]
                    joint[other, 0] += weight
                    joint[other, 1] += error * value
                    joint[other, 2] += error
            for cell in _cells(categories.indptr, item):
                kinds[categories.indices[cell]] = item
        place, row, count = pairs.places[pair], pairs.rows[pair], len(_cells(categories.indptr, item))
        sampled, bias, error, norm = wanted.sampled[pair], wanted.biases[pair], wanted.errors[pair], wanted.norms[pair]
        for cell in _cells(own.indptr, row):
            other, own_share = np.uint32(own.indices[cell]), mine.weights[cell] * sampled
            if joint[other, 0] > own_share + 1e-9 and other != item:
                shared, products = joint[other, 0] - own_share, joint[other, 1] - bias * joint[other, 2]
                products -= own_share * mine.errors[cell] * error
                cosine = shared / (mine.norms[cell] * norm)
                _add(sums, place, COSINE, cosine, own.values[cell])
                _add(sums, place, COSINE_SQUARED, 10 * (cosine * cosine), own.values[cell])
                _add(sums, place, COVARIANCE, products / (shared + 10), own.values[cell])
            if count and other != item:
                theirs, both = _cells(categories.indptr, other), 0
                for link in theirs:
                    both += kinds[categories.indices[link]] == item
                if both:
                    _add(sums, place, SAME_CATEGORY, 0.25 * (both / np.sqrt(count * len(theirs))), own.values[cell])
