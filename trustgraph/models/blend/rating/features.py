"""From the users who ask and the items they ask about to what the network sees. Fitting and answering share this."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, takewhile
from threading import Event
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import State
from trustgraph.models.blend.rating.entity_features import (
    OWN_HABITS,
    RETOLD_HABITS,
    SHRINKAGE,
    EntityFeatures,
    first_impressions,
    regressed,
    row_sums,
    second_impressions,
)
from trustgraph.models.blend.rating.neighbour_ratings import CHANNELS, PEOPLE, Evidence, NeighbourRatings
from trustgraph.sparse.csr import CSR

CLUE_SHRINKAGE = np.array([2.0, 2.0, 2.0, 1.0, 1.0, 1.0, 1.0])  # by channel
PAIRS_PER_BLOCK = 2_048
TALLIES = 3  # a user's traits are this many log counts, then a position


class SocialFeatures(NamedTuple):
    """The habits of the people around each user."""

    trustees: Array
    trustee_tastes: Array
    followers: Array

    def take(self, rows: Array) -> SocialFeatures:
        return SocialFeatures(*(part[rows] for part in self))


class Totals(NamedTuple):
    """Sums over each pair's clues, with a column for each channel."""

    masses: Array  # of |weight|
    weights: Array
    values: Array  # of weight·value


class PairFeatures(NamedTuple):
    """All that is known about some pairs, a row for each. Ratings are standardised."""

    user: EntityFeatures
    item: EntityFeatures
    company: SocialFeatures
    category_biases: Array
    totals: Totals

    def tastes(self) -> Array:
        tastes: Array = np.einsum("ij,ij->i", self.user.tastes, self.item.tastes)
        return tastes

    def estimates(self) -> Array:
        """By the factor model alone."""
        estimates: Array = self.user.biases + self.item.biases + self.tastes()
        return estimates

    def expected_values(self) -> Array:
        """For each channel, the value of a clue that is no news."""
        people = np.arange(len(CHANNELS)) < PEOPLE
        return np.where(people, (self.item.biases + self.tastes())[:, None], self.user.biases[:, None])

    def pulls(self) -> Array:
        """For each channel,  Σ weight·(value − expected value) / (Σ |weight| + shrinkage)."""
        masses, weights, values = self.totals
        pulls: Array = (values - weights * self.expected_values()) / (masses + CLUE_SHRINKAGE)
        return pulls

    def inputs(self) -> Array:
        """What the network sees. It isn't shown the pulls, so a prediction is a sum over single ratings."""
        user, item, company = self.user, self.item, self.company
        counts = np.array([user.counts, item.counts]).T
        trusted_tastes = np.einsum("ij,ij->i", company.trustee_tastes, item.tastes)
        core = np.array(
            [self.estimates(), user.biases, item.biases, self.tastes(), trusted_tastes, self.category_biases]
        )
        sizes = np.log1p(counts), 1 / (1 + counts), np.log1p(5 * self.totals.masses)
        return np.concatenate([core.T, *sizes, user.habits, item.habits, company.trustees, company.followers], axis=1)


class Features:
    def __init__(self, interactions: Interactions, state: State) -> None:
        self.interactions, self.state = interactions, state
        self.users, self.items = EntityFeatures.from_named("users", state), EntityFeatures.from_named("items", state)
        self.evidence = Evidence(interactions, state)

    def standardised(self, query: UserHistories) -> UserHistories:
        """The same users, with standardised ratings and without distrust."""
        return query._replace(
            ratings=self._standardised(query.ratings), trust=query.trust.where(query.trust.values > 0)
        )

    def cases(self, query: UserHistories, rows: Array, items: Array) -> Iterator[tuple[slice, PairFeatures]]:
        """The cases of the pairs, a block at a time. `asked` is standardised."""
        users = self.portraits(query)
        return self.cases_with(
            query, rows, items, lambda block: (users.take(rows[block]), self.items.take(items[block]))
        )

    def cases_with(
        self,
        query: UserHistories,
        rows: Array,
        items: Array,
        portraits: Callable[[slice], tuple[EntityFeatures, EntityFeatures]],
    ) -> Iterator[tuple[slice, PairFeatures]]:
        """As `cases`, with the users' and the items' portraits for each block given by the caller."""
        company = self.company(query)
        whole = totals(self.evidence.clues(query, rows, items), len(rows))
        for start in range(0, max(len(rows), 1), PAIRS_PER_BLOCK):
            block = slice(start, start + PAIRS_PER_BLOCK)
            categories = self.state["item_traits"][items[block], 0]
            sums = Totals(*(each[block] for each in whole))
            yield block, PairFeatures(*portraits(block), company.take(rows[block]), categories, sums)

    def portraits(self, query: UserHistories) -> EntityFeatures:
        """The fitted portraits, moved by as much as the users' ratings have changed since."""
        fitted = self._standardised(self.interactions.ratings.take(query.users)) if query.fresh else query.ratings
        known = (fitted.sizes() > 0) & (query.ratings.sizes() > 0)
        stored = self.users.take(np.where(known, query.users, -1))
        if not query.fresh or all(map(np.array_equal, fitted, query.ratings, strict=True)):
            return stored
        then, now = self._folded(fitted.where(known[fitted.row_indices()])), self._folded(query.ratings)
        kept = (then.counts + SHRINKAGE) / (now.counts + SHRINKAGE)
        habits = now.habits + (stored.habits - then.habits) * kept[:, None]
        return EntityFeatures(now.vectors + stored.vectors - then.vectors, now.counts, habits)

    def company(self, query: UserHistories) -> SocialFeatures:
        users, traits = self.users, self.state["user_traits"]

        def means(people: CSR, *tables: Array) -> Array:
            """The log of how many people there are, then the shrunken means of their habits and of the tables."""
            weights = people.values * self.state["influence"][people.indices]
            tables = users.vectors[:, :1], users.habits[:, :RETOLD_HABITS], *tables
            cells = np.concatenate([table[people.indices] for table in tables], axis=1, dtype=np.float32)
            cells *= weights[:, None]
            total = people.sums(weights)[:, None]
            return np.concatenate([np.log1p(total), row_sums(people, cells) / (total + 1)], axis=1)

        trustees = means(query.trust, traits, users.tastes)
        tastes_start = trustees.shape[1] - users.tastes.shape[1]
        followers = means(self.evidence.followers(query.users), traits[:, :TALLIES])
        return SocialFeatures(trustees[:, :tastes_start], trustees[:, tastes_start:], followers)

    def _standardised(self, ratings: CSR) -> CSR:
        mean, deviation = self.state["standard"]
        return ratings.with_values((ratings.values - mean) / deviation)

    def _folded(self, ratings: CSR) -> EntityFeatures:
        """Portraits from ratings alone, with the items held as they were fitted."""
        state, items = self.state, self.items.take(ratings.indices)
        traits = state["item_traits"][ratings.indices]
        first = first_impressions(ratings.values, state["scale"], items.biases, items.counts, traits)
        second = second_impressions(items.habits[:, : OWN_HABITS + state["user_traits"].shape[1]])
        sums = row_sums(ratings, np.concatenate([first, second], axis=1) - state["user_impressions"])
        vectors = regressed(ratings, items, state["user_prior"], float(state["noise"]))
        return EntityFeatures(
            vectors, ratings.sizes().astype(np.float64), sums / (ratings.sizes() + SHRINKAGE)[:, None]
        )


def totals(streams: Sequence[Iterable[NeighbourRatings]], count: int) -> Totals:
    masses, weights_of, sums = np.zeros((3, len(CHANNELS), count))
    ended = Event()  # so that an interrupted caller doesn't wait for the rest

    def add(clues: Iterable[NeighbourRatings]) -> None:
        for channel, pairs, _, weights, values in takewhile(lambda _: not ended.is_set(), clues):
            np.add.at(masses[channel], pairs, np.abs(weights))
            np.add.at(weights_of[channel], pairs, weights)
            np.add.at(sums[channel], pairs, weights * values)

    if count <= PAIRS_PER_BLOCK:
        add(chain(*streams))
    else:
        with ThreadPoolExecutor() as pool:
            try:
                list(pool.map(add, streams))
            finally:
                ended.set()
    return Totals(masses.T, weights_of.T, sums.T)
