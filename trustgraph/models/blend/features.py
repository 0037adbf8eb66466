"""From the users who ask and the items they ask about to what the network sees. Fitting and answering share this."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, takewhile
from threading import Event
from typing import NamedTuple

import numpy as np

from trustgraph.data.community import Community, Profiles
from trustgraph.data.rows import Array, Rows
from trustgraph.models.base import State
from trustgraph.models.blend.evidence import CHANNELS, PEOPLE, Clues, Evidence
from trustgraph.models.blend.portraits import (
    OWN_HABITS,
    RETOLD_HABITS,
    SHRINKAGE,
    Portraits,
    first_impressions,
    regressed,
    row_sums,
    second_impressions,
)

CLUE_SHRINKAGE = np.array([2.0, 2.0, 2.0, 1.0, 1.0, 1.0, 1.0])  # by channel
PAIRS_PER_BLOCK = 2_048
TALLIES = 3  # a user's traits are this many log counts, then a position


class Company(NamedTuple):
    """The habits of the people around each user."""

    trustees: Array
    trustee_tastes: Array
    followers: Array

    def take(self, rows: Array) -> Company:
        return Company(*(part[rows] for part in self))


class Totals(NamedTuple):
    """Sums over each pair's clues, with a column for each channel."""

    masses: Array  # of |weight|
    weights: Array
    values: Array  # of weight·value


class Case(NamedTuple):
    """All that is known about some pairs, a row for each. Ratings are standardised."""

    user: Portraits
    item: Portraits
    company: Company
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
    def __init__(self, community: Community, state: State) -> None:
        self.community, self.state = community, state
        self.users, self.items = Portraits.from_named("users", state), Portraits.from_named("items", state)
        self.evidence = Evidence(community, state)

    def standardised(self, asked: Profiles) -> Profiles:
        """The same users, with standardised ratings and without distrust."""
        return asked._replace(
            ratings=self._standardised(asked.ratings), trust=asked.trust.where(asked.trust.values > 0)
        )

    def cases(self, asked: Profiles, rows: Array, items: Array) -> Iterator[tuple[slice, Case]]:
        """The cases of the pairs, a block at a time. `asked` is standardised."""
        users = self.portraits(asked)
        return self.cases_with(
            asked, rows, items, lambda block: (users.take(rows[block]), self.items.take(items[block]))
        )

    def cases_with(
        self, asked: Profiles, rows: Array, items: Array, portraits: Callable[[slice], tuple[Portraits, Portraits]]
    ) -> Iterator[tuple[slice, Case]]:
        """As `cases`, with the users' and the items' portraits for each block given by the caller."""
        company = self.company(asked)
        whole = totals(self.evidence.clues(asked, rows, items), len(rows))
        for start in range(0, max(len(rows), 1), PAIRS_PER_BLOCK):
            block = slice(start, start + PAIRS_PER_BLOCK)
            categories = self.state["item_traits"][items[block], 0]
            sums = Totals(*(each[block] for each in whole))
            yield block, Case(*portraits(block), company.take(rows[block]), categories, sums)

    def portraits(self, asked: Profiles) -> Portraits:
        """The fitted portraits, moved by as much as the users' ratings have changed since."""
        fitted = self._standardised(self.community.ratings.take(asked.users)) if asked.fresh else asked.ratings
        known = (fitted.sizes() > 0) & (asked.ratings.sizes() > 0)
        stored = self.users.take(np.where(known, asked.users, -1))
        if not asked.fresh or all(map(np.array_equal, fitted, asked.ratings, strict=True)):
            return stored
        then, now = self._folded(fitted.where(known[fitted.owners()])), self._folded(asked.ratings)
        kept = (then.counts + SHRINKAGE) / (now.counts + SHRINKAGE)
        habits = now.habits + (stored.habits - then.habits) * kept[:, None]
        return Portraits(now.vectors + stored.vectors - then.vectors, now.counts, habits)

    def company(self, asked: Profiles) -> Company:
        users, traits = self.users, self.state["user_traits"]

        def means(people: Rows, *tables: Array) -> Array:
            """The log of how many people there are, then the shrunken means of their habits and of the tables."""
            weights = people.values * self.state["influence"][people.columns]
            tables = users.vectors[:, :1], users.habits[:, :RETOLD_HABITS], *tables
            cells = np.concatenate([table[people.columns] for table in tables], axis=1, dtype=np.float32)
            cells *= weights[:, None]
            total = people.sums(weights)[:, None]
            return np.concatenate([np.log1p(total), row_sums(people, cells) / (total + 1)], axis=1)

        trustees = means(asked.trust, traits, users.tastes)
        tastes_start = trustees.shape[1] - users.tastes.shape[1]
        followers = means(self.evidence.followers(asked.users), traits[:, :TALLIES])
        return Company(trustees[:, :tastes_start], trustees[:, tastes_start:], followers)

    def _standardised(self, ratings: Rows) -> Rows:
        mean, deviation = self.state["standard"]
        return ratings.with_values((ratings.values - mean) / deviation)

    def _folded(self, ratings: Rows) -> Portraits:
        """Portraits from ratings alone, with the items held as they were fitted."""
        state, items = self.state, self.items.take(ratings.columns)
        traits = state["item_traits"][ratings.columns]
        first = first_impressions(ratings.values, state["scale"], items.biases, items.counts, traits)
        second = second_impressions(items.habits[:, : OWN_HABITS + state["user_traits"].shape[1]])
        sums = row_sums(ratings, np.concatenate([first, second], axis=1) - state["user_impressions"])
        vectors = regressed(ratings, items, state["user_prior"], float(state["noise"]))
        return Portraits(vectors, ratings.sizes().astype(np.float64), sums / (ratings.sizes() + SHRINKAGE)[:, None])


def totals(streams: Sequence[Iterable[Clues]], count: int) -> Totals:
    masses, weights_of, sums = np.zeros((3, len(CHANNELS), count))
    ended = Event()  # so that an interrupted caller doesn't wait for the rest

    def add(clues: Iterable[Clues]) -> None:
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
