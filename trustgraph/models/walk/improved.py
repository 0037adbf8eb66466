"""CRBM_PrTW's `improved` option: walks return what the biases miss, and count for as much as they have found."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Contribution, Estimates
from trustgraph.models.baseline import Baseline, BaselineSettings
from trustgraph.models.walk.walker import TrustWalker, WalkSettings
from trustgraph.sparse.csr import CSR, indptr_of
from trustgraph.sparse.joins import JoinRows, sparse_join
from trustgraph.trust.similarity import Deviations, similar_items
from trustgraph.trust.walks import trace_pair, walk_pairs

WALK_GAIN = 0.25  # these four were chosen on validation data
WALK_SHRINKAGE = 0.03  # as a share of all the walks
COMMON_SHRINKAGE = 50.0  # raters
OWN_SHRINKAGE = 1.0  # as a sum of similarities


class ImprovedWalker(TrustWalker[WalkSettings]):
    """r̂(u,i) = b(u,i) + Σ_j sim(i,j)·e(u,j) / (Σ_j sim(i,j) + 1) + ¼ Σ_v P(v)·e(v,i) / (Σ_v P(v) + 0.03).

    b is the baseline, e = r - b, and P(v) is the share of the walks for which v is the first rater of i.
    """

    def __init__(self, interactions: Interactions, settings: WalkSettings, seed: int, moves: Callable[[CSR], CSR]):
        # Most walks find no rater, so waiting for their variance to settle would always take the most.
        super().__init__(
            interactions, replace(settings, max_walks=min(settings.min_walks, settings.max_walks)), seed, {}
        )
        self._moves, self._baseline = moves, Baseline.fitted(interactions, BaselineSettings(), seed)

    def move_weights(self, trust: CSR) -> CSR:
        return self._moves(trust)

    def item_vectors(self) -> Floats:
        """No walk stops at a similar item."""
        return np.zeros((self.interactions.n_items, 1), np.float32)

    def returned(self, ratings: CSR) -> CSR:
        """The residuals e."""
        biases = self._baseline.item_means(ratings.indices) + self._baseline.user_biases(ratings)[ratings.row_indices()]
        return ratings.with_values(ratings.values - biases)

    def predict(self, query: UserHistories, rows: Indices, items: Indices) -> Estimates:
        means, shares = walk_pairs(self._graph(query), self._rules, query.users[rows], items)
        masses, sums = np.zeros((2, len(rows)))
        for pairs, _, residuals, (similarities,) in self._own_evidence(query, rows, items):
            np.add.at(masses, pairs, similarities)
            np.add.at(sums, pairs, similarities * residuals)
        walked = WALK_GAIN * np.nan_to_num(means) * shares / (shares + WALK_SHRINKAGE)
        ratings = self._baseline.predict(query, rows, items).ratings + sums / (masses + OWN_SHRINKAGE) + walked
        return Estimates(np.where(masses + shares > 0, ratings, np.nan))

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        terms = self._baseline.explain(query, item)
        for rows, others, residuals, (similarities,) in self._own_evidence(
            query, np.zeros(1, np.int64), np.array([item])
        ):
            amounts = similarities * residuals / (similarities.sum() + OWN_SHRINKAGE)
            cells = zip(amounts.tolist(), others.tolist(), query.ratings.at(rows, others).tolist(), strict=True)
            terms += [Contribution("similar_item", amount, (), other, rating) for amount, other, rating in cells]
        groups, stops = trace_pair(self._graph(query), self._rules, query.users[0], item)
        shares = stops["weight"] / self.settings.max_walks
        amounts = WALK_GAIN * shares * stops["rating"] / (shares.sum() + WALK_SHRINKAGE)
        return [*terms, *self._by_rater(query, item, groups, stops, amounts)]

    def _own_evidence(
        self, query: UserHistories, rows: Indices, items: Indices
    ) -> Iterator[tuple[Indices, Indices, Floats, list[Floats]]]:
        """Blocks of pairs, similar items that their users rated, e(u,j) and sim(i,j)."""
        own, scratch = self.returned(query.ratings), np.zeros((self.interactions.n_items, 4))

        def similar(targets: Indices) -> list[JoinRows]:
            found = (similar_items(self._deviations, item, scratch, COMMON_SHRINKAGE) for item in targets.tolist())
            others, similarities = zip(*found, strict=True)
            indptr = indptr_of(np.array([*map(len, others)]))
            return [JoinRows(indptr, np.concatenate(others), [np.concatenate(similarities)])]

        return sparse_join(items, own.sizes()[rows], similar, lambda pairs: own.take(rows[pairs]), len(scratch))

    @cached_property
    def _deviations(self) -> Deviations:
        residuals = self.returned(self.interactions.ratings)
        return Deviations(residuals, residuals.transposed(self.interactions.n_items))
