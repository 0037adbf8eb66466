"""The features of (user, item) pairs, which are the MLP's inputs. Training and prediction share them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import State
from trustgraph.models.blend.rating.entity_features import (
    OWN_STATS,
    SHARED_STATS,
    SHRINKAGE,
    EntityFeatures,
    fold_in,
    row_sums,
)
from trustgraph.models.blend.rating.neighbour_ratings import CHANNELS, USER_CHANNELS, NeighbourIndex
from trustgraph.sparse.csr import CSR
lazy from trustgraph.models.blend.rating.neighbour_sums import compiled_sums

CHANNEL_SHRINKAGE = np.array([2.0, 2.0, 2.0, 1.0, 1.0, 1.0, 1.0])  # by channel
PAIRS_PER_BLOCK = 2_048
MOST_UNCOMPILED = 15_000  # pairs; for so few, loading the compiler takes longer than it saves
N_CORE = 10  # the inputs before the channels' masses
N_COUNTS = 3  # a user's attributes are this many log counts, then an SVD embedding


class SocialFeatures(NamedTuple):
    """Means over each user's trustees and followers."""

    trustees: Floats
    trustee_factors: Floats
    followers: Floats

    def take(self, rows: Indices) -> SocialFeatures:
        return SocialFeatures(*(each[rows] for each in self))


class ChannelSums(NamedTuple):
    """Sums over each pair's neighbour ratings, with a column for each channel."""

    masses: Floats  # of |weight|
    weights: Floats
    values: Floats  # of weight·value

    def take(self, pairs: slice) -> ChannelSums:
        return ChannelSums(*(each[pairs] for each in self))


class PairFeatures(NamedTuple):
    """All that is known about some pairs, a row for each. Ratings are standardised."""

    user: EntityFeatures
    item: EntityFeatures
    social: SocialFeatures
    category_biases: Floats
    totals: ChannelSums

    def dots(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", self.user.factors, self.item.factors))

    def estimates(self) -> Floats:
        """By the factor model alone."""
        return np.asarray(self.user.biases + self.item.biases + self.dots())

    def expected_values(self) -> Floats:
        """For each channel, the value that the factor model expects of a neighbour rating."""
        of_users = np.arange(len(CHANNELS)) < USER_CHANNELS
        return np.where(of_users, (self.item.biases + self.dots())[:, None], self.user.biases[:, None])

    def residuals(self) -> Floats:
        """For each channel,  Σ weight·(value − expected value) / (Σ |weight| + shrinkage)."""
        masses, weights, values = self.totals
        return np.asarray((values - weights * self.expected_values()) / (masses + CHANNEL_SHRINKAGE))

    def inputs(self) -> Floats:
        """The MLP's inputs. They omit the residuals, so that a prediction stays a sum over single ratings."""
        user, item, social = self.user, self.item, self.social
        counts = np.array([user.counts, item.counts]).T
        trusted_dots = np.einsum("ij,ij->i", social.trustee_factors, item.factors)
        core = np.array([self.estimates(), user.biases, item.biases, self.dots(), trusted_dots, self.category_biases])
        sizes = np.log1p(counts), 1 / (1 + counts), np.log1p(5 * self.totals.masses)
        return np.concatenate([core.T, *sizes, user.stats, item.stats, social.trustees, social.followers], axis=1)


type PairBlocks = Iterator[tuple[slice, PairFeatures]]


class Features:
    def __init__(self, interactions: Interactions, state: State) -> None:
        self.interactions, self.state = interactions, state
        self.users, self.items = EntityFeatures.from_named("users", state), EntityFeatures.from_named("items", state)
        self.neighbours = NeighbourIndex(interactions, state)

    def standardised(self, query: UserHistories) -> UserHistories:
        """The same users, with standardised ratings."""
        return query._replace(ratings=standardised(query.ratings, self.state))

    def pair_features(self, query: UserHistories, rows: Indices, items: Indices) -> PairBlocks:
        """The features of the pairs, a block at a time. `query` is standardised."""
        users, social = self.user_features(query), self.social(query.users, query.trust)
        sums = channel_sums(self.neighbours, query, rows, items)
        for block in pair_blocks(len(rows)):
            entities = users.take(rows[block]), self.items.take(items[block])
            categories = self.state["item_traits"][items[block], 0]
            yield block, PairFeatures(*entities, social.take(rows[block]), categories, sums.take(block))

    def user_features(self, query: UserHistories) -> EntityFeatures:
        """The fitted features, moved by the difference between folding in the current ratings and the fitted ones."""
        fitted = standardised(self.interactions.ratings.take(query.users), self.state) if query.fresh else query.ratings
        known = (fitted.sizes() > 0) & (query.ratings.sizes() > 0)
        stored = self.users.take(np.where(known, query.users, -1))
        if not query.fresh or all(map(np.array_equal, fitted, query.ratings, strict=True)):
            return stored
        then = fold_in(fitted.where(known[fitted.row_indices()]), self.items, self.state)
        now = fold_in(query.ratings, self.items, self.state)
        kept = (then.counts + SHRINKAGE) / (now.counts + SHRINKAGE)
        stats = now.stats + (stored.stats - then.stats) * kept[:, None]
        return EntityFeatures(now.vectors + stored.vectors - then.vectors, now.counts, stats)

    def social(self, asking: Indices, trust: CSR) -> SocialFeatures:
        """`trust` has a row for each of the `asking` users."""
        users, attributes = self.users, self.state["user_traits"]

        def means(people: CSR, *tables: Floats) -> Floats:
            """The log of how many people there are, then the shrunken means of their statistics and of the tables."""
            weights = people.values * self.state["influence"][people.indices]
            tables = users.vectors[:, :1], users.stats[:, :SHARED_STATS], *tables
            cells = np.concatenate([table[people.indices] for table in tables], axis=1, dtype=np.float32)
            cells *= weights[:, None]
            total = people.sums(weights)[:, None]
            return np.concatenate([np.log1p(total), row_sums(people, cells) / (total + 1)], axis=1)

        trustees = means(trust.where(trust.values > 0), attributes, users.factors)
        cut = trustees.shape[1] - users.factors.shape[1]
        followers = means(self.neighbours.followers(asking, trust), attributes[:, :N_COUNTS])
        return SocialFeatures(trustees[:, :cut], trustees[:, cut:], followers)


def pair_blocks(count: int) -> list[slice]:
    return [slice(start, start + PAIRS_PER_BLOCK) for start in range(0, max(count, 1), PAIRS_PER_BLOCK)]


def channel_sums(index: NeighbourIndex, query: UserHistories, rows: Indices, items: Indices) -> ChannelSums:
    """`query` is standardised."""
    if len(rows) > MOST_UNCOMPILED:
        return ChannelSums(*compiled_sums(index, query, rows, items).transpose(2, 0, 1))
    masses, weights_of, sums = np.zeros((3, len(CHANNELS), len(rows)))
    for channel, pairs, _, weights, values in index.ratings(query, rows, items):
        np.add.at(masses[channel], pairs, np.abs(weights))
        np.add.at(weights_of[channel], pairs, weights)
        np.add.at(sums[channel], pairs, weights * values)
    return ChannelSums(masses.T, weights_of.T, sums.T)


def input_widths(state: State) -> tuple[int, int]:
    """How many columns `PairFeatures.inputs` has, and how many of them are the user's and the item's statistics."""
    of_users, of_items = state["user_traits"].shape[1], state["item_traits"].shape[1]
    stats, social = 2 * (OWN_STATS + SHARED_STATS + of_users + of_items), 2 * (2 + SHARED_STATS) + of_users + N_COUNTS
    return N_CORE + len(CHANNELS) + stats + social, stats


def standardised(ratings: CSR, state: State) -> CSR:
    mean, deviation = state["standard"]
    return ratings.with_values((ratings.values - mean) / deviation)
