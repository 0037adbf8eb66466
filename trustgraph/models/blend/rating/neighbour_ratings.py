"""Single ratings that bear on a pair: what people near the user gave the item, and what the user gave items like it."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import State
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.joins import Layer, blocks, sparse_join

TRUSTEES, SECOND_HAND, FOLLOWERS, ALIKE, MUCH_ALIKE, AGREEING, SAME_CATEGORY = CHANNELS = range(7)
PEOPLE = 3  # the first channels hold people, the rest items

REACH = 8_000  # the most edges or ratings that are followed from one user or item
OWN_RATINGS = 500  # the most of a user's ratings that are compared with an item


class NeighbourRatings(NamedTuple):
    """Ratings from one channel."""

    channel: int
    pairs: Array  # which pair each one bears on
    sources: Array  # the person who gave it, or the item that got it
    weights: Array
    values: Array  # the standardised rating, less the bias of its source


class LeaveOneOutTerms(NamedTuple):
    """What a user's own rating of an item, if it was fitted, left in the state. It mustn't count as evidence."""

    voices: Array
    witnessed: Array
    errors: Array
    biases: Array  # the item's, without it
    norms: Array  # likewise


def learn_evidence(
    interactions: Interactions, influence: Array, ratings: CSR, user_biases: Array, item_biases: Array
) -> State:
    """The state of `Evidence`, from standardised ratings and the biases that leave each of them out."""
    by_item, raters, followers = np.argsort(ratings.indices, kind="stable"), interactions.raters, interactions.trusters
    errors = (ratings.values - user_biases - item_biases).astype(np.float32)
    return {
        **raters._replace(values=(ratings.values - user_biases)[by_item].astype(np.float32)).named("raters"),
        **followers._replace(values=followers.values.astype(np.float32)).named("followers"),
        **ratings._replace(values=errors).named("errors"),
        "rater_errors": errors[by_item],
        "witnessed": within_reach(raters, ratings.sizes()[raters.indices]),
        "influence": influence,
    }


def within_reach(rows: CSR, costs: Array) -> Array:
    """Marks each row's cheapest cells, up to a total cost of REACH."""
    if costs.sum() <= REACH:
        return np.ones(len(costs), bool)
    owners = rows.row_indices()
    order = np.argsort(owners.astype(np.int64) << 32 | costs, kind="stable")
    spent = np.append(0, np.cumsum(costs[order]))
    kept = np.empty(len(order), bool)
    kept[order] = spent[1:] - spent[rows.indptr[owners]] <= REACH
    return kept


class Evidence:
    def __init__(self, interactions: Interactions, state: State) -> None:
        self._community, self._state, self._influence = interactions, state, state["influence"]
        self._raters, self._followers = CSR.from_named("raters", state), CSR.from_named("followers", state)
        self._errors, self._degrees = CSR.from_named("errors", state), interactions.trust.sizes()
        # The state still lists users who have been forgotten since the fit. The community doesn't.
        self._voices = self._influence * (interactions.ratings.sizes() > 0)

    def followers(self, users: Array) -> CSR:
        rows = self._followers.take(users)
        return rows.where((self._degrees[rows.indices] > 0) & self._followed[users][rows.row_indices()])

    def clues(self, query: UserHistories, rows: Array, items: Array) -> list[Iterator[NeighbourRatings]]:
        """Everything that bears on the pairs, in streams that share no channel.

        `asked` holds standardised ratings, and no distrust.
        """
        return [self._from_people(query, rows, items), self._from_items(query, rows, items)]

    def second_hops(self, trust: CSR) -> tuple[CSR, CSR]:
        """The first edges that are followed further, and for each of them the edges after it.

        A path u → t → v weighs  trust(u,t) · influence(t) · trust(t,v) / √(how many t has judged).
        """
        first = trust.where(within_reach(trust, self._degrees[trust.indices]))
        second = self._community.trust.take(first.indices)
        shares = first.values * self._influence[first.indices] / np.sqrt(np.maximum(second.sizes(), 1))
        return first, second.with_values(np.maximum(second.values, 0) * np.repeat(shares, second.sizes()))

    def _from_people(self, query: UserHistories, rows: Array, items: Array) -> Iterator[NeighbourRatings]:
        def circles(block: Array) -> list[Layer]:
            trust = query.trust.take(block)
            first, second = self.second_hops(trust)
            following = self.followers(query.users[block])
            return [Layer.of(trust), Layer.through(first, second, second.values), Layer.of(following)]

        sizes = self._raters.indptr[items + 1] - self._raters.indptr[items]
        found = sparse_join(rows, sizes, circles, lambda pairs: self._raters.take(items[pairs]), len(self._voices))
        for pairs, people, values, (direct, second_hand, following) in found:
            askers = query.users[rows[pairs]]
            # Members of a suspect circle still count in full for one another.
            voices = np.minimum(self._voices[people] / self._influence[askers], 1) * (people != askers)
            yield NeighbourRatings(TRUSTEES, pairs, people, voices * direct, values)
            voices = voices * (direct == 0)
            yield NeighbourRatings(SECOND_HAND, pairs, people, voices * np.minimum(second_hand, 1), values)
            yield NeighbourRatings(FOLLOWERS, pairs, people, voices * following, values)

    def _from_items(self, query: UserHistories, rows: Array, items: Array) -> Iterator[NeighbourRatings]:
        """Items are compared through the people, other than the asking user, who have rated both:

        cosine = shared / √((raters(i) + 3)·(raters(j) + 3)),    agreement = Σ error(i)·error(j) / (shared + 10)
        """
        own = query.ratings.subsampled(OWN_RATINGS)
        mine, wanted = self._traces(query.users[own.row_indices()], own.indices), self._traces(query.users[rows], items)
        residuals, sizes = own.values - mine.biases, own.sizes()[rows]
        numbered = own._replace(values=np.arange(len(residuals)))

        def rated(pairs: Array) -> CSR:
            return numbered.take(rows[pairs])

        found = sparse_join(items, sizes, self._also_rated, rated, self._community.n_items)
        for pairs, others, places, (shared, products, errors) in found:
            own_share = mine.voices[places] * wanted.witnessed[pairs]
            kept = np.flatnonzero((shared > own_share + 1e-9) & (others != items[pairs]))
            pairs, others, places, own_share = pairs[kept], others[kept], places[kept], own_share[kept]
            shared = shared[kept] - own_share
            products = products[kept] - wanted.biases[pairs] * errors[kept]
            products -= own_share * mine.errors[places] * wanted.errors[pairs]
            cosines, values = shared / (mine.norms[places] * wanted.norms[pairs]), residuals[places]
            yield NeighbourRatings(ALIKE, pairs, others, cosines, values)
            yield NeighbourRatings(MUCH_ALIKE, pairs, others, 10 * cosines**2, values)
            yield NeighbourRatings(AGREEING, pairs, others, products / (shared + 10), values)

        categories = self._community.categories
        counts = categories.indptr[items + 1] - categories.indptr[items]
        sorted_pairs = np.flatnonzero(counts)
        for block in blocks(sizes[sorted_pairs]):
            cells = rated(sorted_pairs[block])
            pairs, theirs = sorted_pairs[block][cells.row_indices()], categories.take(cells.indices)
            both = categories.take(items[sorted_pairs[block]]).holds(
                cells.row_indices()[theirs.row_indices()], theirs.indices
            )
            cosines = theirs.sums(both) / np.sqrt(counts[pairs] * np.maximum(theirs.sizes(), 1))
            weights = 0.25 * cosines * (cells.indices != items[pairs])
            yield NeighbourRatings(SAME_CATEGORY, pairs, cells.indices, weights, residuals[cells.values])

    def _also_rated(self, items: Array) -> list[Layer]:
        """For each item, what else its witnesses have rated: their voices, their errors there times their
        ratings here, and their errors there.
        """
        witnesses = self._witnesses.take(items)
        rated = self._errors.take(witnesses.indices)
        voices, values = (
            np.repeat(each, rated.sizes()) for each in (self._voices[witnesses.indices], witnesses.values)
        )
        errors = voices * rated.values
        return [Layer.through(witnesses, rated, voices, errors * values, errors)]

    def _traces(self, users: Array, items: Array) -> LeaveOneOutTerms:
        state, wanted = self._state, items.astype(np.int64) << 32 | users
        places = np.searchsorted(self._keys, wanted)
        fitted = (self._keys[places] == wanted) & (self._voices[users] > 0)
        cells, voices = places[fitted], self._voices[users] * fitted
        witnessed, errors = np.zeros((2, len(items)))
        witnessed[fitted], errors[fitted] = state["witnessed"][cells], state["rater_errors"][cells]
        biases = state["items/vectors"][items, 0].astype(np.float64)
        biases[fitted] = self._raters.values[cells] - errors[fitted]
        return LeaveOneOutTerms(voices, witnessed, errors, biases, np.sqrt(state["items/counts"][items] - voices + 3))

    @cached_property
    def _witnesses(self) -> CSR:
        """Each item's least active raters. Busy users say little about which items are alike."""
        return self._raters.where(self._state["witnessed"])

    @cached_property
    def _followed(self) -> Array:
        return np.bincount(self._community.trust.indices, minlength=len(self._voices)) > 0

    @cached_property
    def _keys(self) -> Array:
        return np.append(
            self._raters.row_indices().astype(np.int64) << 32 | self._raters.indices, np.iinfo(np.int64).max
        )
