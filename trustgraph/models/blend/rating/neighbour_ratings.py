"""Neighbour ratings: user-based (trusted users, of the item) and item-based (the user, of similar items)."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import State
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.joins import JoinRows, blocks, sparse_join

TRUSTEES, TWO_HOP, FOLLOWERS, COSINE, COSINE_SQUARED, COVARIANCE, SAME_CATEGORY = CHANNELS = range(7)
USER_CHANNELS = 3  # the first channels are user-based, the rest item-based

BUDGET = 8_000  # the most edges or ratings that are followed from one user or item
OWN_RATINGS = 500  # the most of a user's ratings that are compared with an item


class NeighbourRatings(NamedTuple):
    """Ratings from one channel."""

    channel: int
    pairs: Indices  # which pair each one bears on
    sources: Indices  # the user who gave it, or the item that got it
    weights: Floats
    values: Floats  # the standardised rating, less the bias of its source


class LeaveOneOutTerms(NamedTuple):
    """What a user's own rating of an item, if it was fitted, left in the state. Leave-one-out subtracts it."""

    weights: Floats
    sampled: Floats
    errors: Floats
    biases: Floats  # the item's, without it
    norms: Floats  # likewise


def index_neighbours(
    interactions: Interactions, influence: Floats, ratings: CSR, user_biases: Floats, item_biases: Floats
) -> State:
    """The state of `NeighbourIndex`, from standardised ratings and the biases that leave each of them out."""
    raters = ratings.with_values(np.arange(len(ratings.values))).transposed(interactions.n_items)
    by_item, followers = raters.values.astype(np.int64), interactions.trusters
    errors = (ratings.values - user_biases - item_biases).astype(np.float32)
    return {
        **raters._replace(values=(ratings.values - user_biases)[by_item].astype(np.float32)).named("raters"),
        **followers._replace(values=followers.values.astype(np.float32)).named("followers"),
        **ratings._replace(values=errors).named("errors"),
        "rater_errors": errors[by_item],
        "witnessed": within_budget(raters, ratings.sizes()[raters.indices]),
        "influence": influence,
    }


def within_budget(rows: CSR, costs: Indices) -> Mask:
    """Marks each row's cheapest cells, up to a total cost of BUDGET."""
    if costs.sum() <= BUDGET:
        return np.ones(len(costs), bool)
    row_indices = rows.row_indices()
    order = np.argsort(row_indices.astype(np.int64) << 32 | costs, kind="stable")
    spent = np.append(0, np.cumsum(costs[order]))
    kept = np.empty(len(order), bool)
    kept[order] = spent[1:] - spent[rows.indptr[row_indices]] <= BUDGET
    return kept


class NeighbourIndex:
    """Finds the neighbour ratings of any pairs."""

    def __init__(self, interactions: Interactions, state: State) -> None:
        self.data, self._state, self.influence = interactions, state, state["influence"]
        self.raters, self._followers = CSR.from_named("raters", state), CSR.from_named("followers", state)
        self.errors, self._degrees = CSR.from_named("errors", state), interactions.trust.sizes()
        # The state still lists users who have been forgotten since the fit. The interactions don't.
        self.weights = self.influence * (interactions.ratings.sizes() > 0)

    def followers(self, users: Indices, trust: CSR) -> CSR:
        """Those who trust each user, but for any who are distrusted in that user's row of `trust`."""
        rows, distrusted = self._followers.take(users), trust.where(trust.values <= 0)
        rows = rows.where((self._degrees[rows.indices] > 0) & self._followed[users][rows.row_indices()])
        return rows.without(distrusted) if len(distrusted.indices) else rows

    def ratings(self, query: UserHistories, rows: Indices, items: Indices) -> Iterator[NeighbourRatings]:
        """The pairs' neighbour ratings. `query` is standardised."""
        yield from self._user_based(query, rows, items)
        yield from self._item_based(query, rows, items)

    def first_hops(self, trust: CSR) -> tuple[CSR, Floats]:
        """The edges u → t that are followed further, and their shares of each path's weight."""
        trust = trust.where(trust.values > 0)
        first = trust.where(within_budget(trust, self._degrees[trust.indices]))
        return first, first.values * self.influence[first.indices] / np.sqrt(
            np.maximum(self._degrees[first.indices], 1)
        )

    def second_hops(self, trust: CSR) -> tuple[CSR, CSR]:
        """The first edges that are followed further, and for each of them the edges after it.

        A path u → t → v weighs  trust(u,t) · influence(t) · trust(t,v) / √(how many t has judged).
        """
        first, shares = self.first_hops(trust)
        second = self.data.trust.take(first.indices)
        return first, second.with_values(np.maximum(second.values, 0)).scaled(shares)

    def own_residuals(self, query: UserHistories) -> tuple[CSR, LeaveOneOutTerms]:
        """The users' ratings that are compared with an item, less their items' biases, and the terms of each."""
        own = query.ratings.subsampled(OWN_RATINGS)
        mine = self.loo_terms(query.users[own.row_indices()], own.indices)
        return own.with_values(own.values - mine.biases), mine

    def _user_based(self, query: UserHistories, rows: Indices, items: Indices) -> Iterator[NeighbourRatings]:
        def neighbours(block: Indices) -> list[JoinRows]:
            trust = query.trust.take(block)
            first, second = self.second_hops(trust)
            following = self.followers(query.users[block], trust)
            stated = trust.with_values(np.where(trust.values > 0, trust.values, -1.0))  # 0 is for no statement
            return [JoinRows.of(stated), JoinRows.through(first, second, second.values), JoinRows.of(following)]

        sizes = self.raters.indptr[items + 1] - self.raters.indptr[items]
        found = sparse_join(rows, sizes, neighbours, lambda pairs: self.raters.take(items[pairs]), len(self.weights))
        for pairs, raters, values, (direct, two_hop, following) in found:
            users = query.users[rows[pairs]]
            # Members of a suspect group still count in full for one another.
            weights = np.minimum(self.weights[raters] / self.influence[users], 1) * (raters != users)
            yield NeighbourRatings(TRUSTEES, pairs, raters, weights * np.maximum(direct, 0), values)
            weights = weights * (direct == 0)  # a statement, distrust included, outranks hearsay
            yield NeighbourRatings(TWO_HOP, pairs, raters, weights * np.minimum(two_hop, 1), values)
            yield NeighbourRatings(FOLLOWERS, pairs, raters, weights * following, values)

    def _item_based(self, query: UserHistories, rows: Indices, items: Indices) -> Iterator[NeighbourRatings]:
        """Items are compared through the other users who have rated both:

        cosine = shared / √((raters(i) + 3)·(raters(j) + 3)),    covariance = Σ error(i)·error(j) / (shared + 10)
        """
        (own, mine), wanted = self.own_residuals(query), self.loo_terms(query.users[rows], items)
        residuals, sizes = own.values, own.sizes()[rows]
        numbered = own._replace(values=np.arange(len(residuals)))

        def rated(pairs: Indices) -> CSR:
            return numbered.take(rows[pairs])

        found = sparse_join(items, sizes, self._co_rated, rated, self.data.n_items)
        for pairs, others, places, (shared, products, errors) in found:
            own_share = mine.weights[places] * wanted.sampled[pairs]
            kept = np.flatnonzero((shared > own_share + 1e-9) & (others != items[pairs]))
            pairs, others, places, own_share = pairs[kept], others[kept], places[kept], own_share[kept]
            shared = shared[kept] - own_share
            products = products[kept] - wanted.biases[pairs] * errors[kept]
            products -= own_share * mine.errors[places] * wanted.errors[pairs]
            cosines, values = shared / (mine.norms[places] * wanted.norms[pairs]), residuals[places]
            yield NeighbourRatings(COSINE, pairs, others, cosines, values)
            yield NeighbourRatings(COSINE_SQUARED, pairs, others, 10 * cosines**2, values)
            yield NeighbourRatings(COVARIANCE, pairs, others, products / (shared + 10), values)

        categories = self.data.categories
        counts = categories.indptr[items + 1] - categories.indptr[items]
        categorised = np.flatnonzero(counts)
        for block in blocks(sizes[categorised]):
            cells = rated(categorised[block])
            pairs, theirs = categorised[block][cells.row_indices()], categories.take(cells.indices)
            ours = categories.take(items[categorised[block]])
            both = ours.holds(cells.row_indices()[theirs.row_indices()], theirs.indices)
            cosines = theirs.sums(both) / np.sqrt(counts[pairs] * np.maximum(theirs.sizes(), 1))
            weights = 0.25 * cosines * (cells.indices != items[pairs])
            yield NeighbourRatings(SAME_CATEGORY, pairs, cells.indices, weights, residuals[cells.values])

    def _co_rated(self, items: Indices) -> list[JoinRows]:
        """For each item i, its sampled raters' cells (v,j): w(v), w(v)·error(v,j)·r(v,i) and w(v)·error(v,j)."""
        raters = self.sampled_raters.take(items)
        rated = self.errors.take(raters.indices)
        weights, values = (np.repeat(each, rated.sizes()) for each in (self.weights[raters.indices], raters.values))
        errors = weights * rated.values
        return [JoinRows.through(raters, rated, weights, errors * values, errors)]

    def loo_terms(self, users: Indices, items: Indices) -> LeaveOneOutTerms:
        state, wanted = self._state, items.astype(np.int64) << 32 | users
        places = np.searchsorted(self._keys, wanted)
        fitted = (self._keys[places] == wanted) & (self.weights[users] > 0)
        cells, weights = places[fitted], self.weights[users] * fitted
        sampled, errors = np.zeros((2, len(items)))
        sampled[fitted], errors[fitted] = state["witnessed"][cells], state["rater_errors"][cells]
        biases = state["items/vectors"][items, 0].astype(np.float64)
        biases[fitted] = self.raters.values[cells] - errors[fitted]
        return LeaveOneOutTerms(weights, sampled, errors, biases, np.sqrt(state["items/counts"][items] - weights + 3))

    @cached_property
    def sampled_raters(self) -> CSR:
        """Each item's least active raters. Busy users say little about which items are alike."""
        return self.raters.where(self._state["witnessed"])

    @cached_property
    def _followed(self) -> Mask:
        return np.bincount(self.data.trust.indices, minlength=len(self.weights)) > 0

    @cached_property
    def _keys(self) -> Indices:
        keys = self.raters.row_indices().astype(np.int64) << 32 | self.raters.indices
        return np.append(keys, np.iinfo(np.int64).max)
