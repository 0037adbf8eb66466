"""TrustWalker (Jamali and Ester 2009). CRBM_PrTW changes only the weights of its moves and its stop rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from trustgraph._util import limits
from trustgraph._util.arrays import Array, Floats, Indices, Mask
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Algorithm, Contribution, Estimates, Settings, require
from trustgraph.sparse.csr import CSR
from trustgraph.trust.similarity import Deviations, deviations_of
from trustgraph.trust.stops import WalkRatings
from trustgraph.trust.walks import WalkGraph, WalkRules, path_to, trace_pair, walk_graph_of, walk_pairs

# By whether a rating is another user's, and whether it is real.
KINDS = {
    (False, True): "similar_item",
    (False, False): "imputed",
    (True, True): "trusted",
    (True, False): "trusted_imputed",
}


@dataclass(frozen=True)
class WalkSettings(Settings):
    min_walks: int = 1_000
    max_walks: int = 10_000
    epsilon: float = 0.0001

    def __post_init__(self) -> None:
        super().__post_init__()
        limits.check_count("max_walks", self.max_walks, limits.SAMPLES)
        limits.check_count("min_walks", self.min_walks, limits.SAMPLES)
        require(self.epsilon >= 0, "epsilon can't be negative.")


class TrustWalker[S: WalkSettings](Algorithm[S]):
    """Moves in proportion to stated trust, fails after six moves, and takes the plain mean of its walks."""

    defaults: ClassVar[Settings] = WalkSettings()
    reads_others = True
    forced_stop: ClassVar[bool] = False
    weighted: ClassVar[bool] = False

    def move_weights(self, trust: CSR) -> CSR:
        """What a walk at each user chooses its next move in proportion to."""
        return trust

    def imputed_ratings(self, query: UserHistories | None = None) -> CSR:
        """Those that walks may return as if they were real: the fitted ones, with the query's in their place."""
        return self._none_imputed

    def item_vectors(self) -> Floats:
        """Rows whose dot products are the item similarities. With none, they come from the real ratings."""
        return np.empty((0, 0), np.float32)

    def returned(self, ratings: CSR) -> CSR:
        """What a walk brings back for each rating."""
        return ratings

    def predict(self, query: UserHistories, rows: Indices, items: Indices) -> Estimates:
        return Estimates(walk_pairs(self._graph(query), self._rules, query.users[rows], items)[0])

    def needs(self, query: UserHistories, item: int) -> Indices:
        """The users at the edge of what has been fetched, whom this pair's walks reach."""
        known = np.zeros(self.interactions.n_users, bool)
        known[query.users] = True
        imputed = self.imputed_ratings(query)
        imputed = imputed.where(known[imputed.row_indices()])
        graph = self._graph_of(self.interactions.without_rows().with_histories(query), imputed, known)
        reached = trace_pair(graph, self._rules, query.users[0], item)[0]["user"]
        return np.unique(reached[~known[reached]])

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        groups, stops = trace_pair(self._graph(query), self._rules, query.users[0], item)
        average = float(self.interactions.ratings.values.mean())
        amounts = stops["weight"] * (stops["rating"] - average) / stops["weight"].sum()
        return [Contribution("average", average), *self._by_rater(query, item, groups, stops, amounts)]

    def _by_rater(
        self, query: UserHistories, item: int, groups: Array, stops: Array, amounts: Floats
    ) -> Iterator[Contribution]:
        """One contribution for each user's real ratings, and one for their imputed ones.

        It names the rating that pulls hardest its way, and the path that carried the most weight to that.
        """
        users = groups["user"][stops["group"]]
        given = self.interactions.with_histories(query).ratings.at(users, stops["item"])
        real, ratings = ~np.isnan(given), np.where(np.isnan(given), stops["rating"], given)
        raters = np.unique(2 * users.astype(np.int64) + real, return_inverse=True)[1]
        sums = np.bincount(raters, amounts)
        order = np.lexsort((-stops["weight"], -amounts * np.sign(sums)[raters]))
        for stop, amount in zip(order[np.unique(raters[order], return_index=True)[1]], sums.tolist(), strict=True):
            used, rating = int(stops["item"][stop]), float(ratings[stop])
            path = () if users[stop] == query.users[0] else path_to(groups, stops["group"][stop])
            kind = KINDS[bool(path), bool(real[stop])]
            yield Contribution(kind, amount, path, None if used == item and kind != "similar_item" else used, rating)

    @property
    def _rules(self) -> WalkRules:
        most = self.settings.max_walks
        least = min(self.settings.min_walks, most)
        return WalkRules(self.forced_stop, self.weighted, least, most, self.settings.epsilon, self.seed)

    @cached_property
    def _deviations(self) -> Deviations:
        return deviations_of(self.interactions.ratings, self.interactions.n_items)

    @cached_property
    def _none_imputed(self) -> CSR:
        return CSR.empty(self.interactions.n_users)

    @cached_property
    def _fitted_graph(self) -> WalkGraph:
        return self._graph_of(self.interactions, self.imputed_ratings())

    def _graph(self, query: UserHistories) -> WalkGraph:
        interactions, imputed = self.interactions.with_histories(query), self.imputed_ratings(query)
        unchanged = interactions is self.interactions and imputed is self.imputed_ratings()
        return self._fitted_graph if unchanged else self._graph_of(interactions, imputed)

    def _graph_of(self, interactions: Interactions, imputed: CSR, known: Mask | None = None) -> WalkGraph:
        known = np.ones(interactions.n_users, bool) if known is None else known
        weights, ratings = self.move_weights(interactions.trust), self.returned(interactions.ratings)
        if len(imputed.indices):
            ratings = ratings.merged(imputed.without(ratings))
        by_item = interactions.raters if ratings is interactions.ratings else ratings.transposed(interactions.n_items)
        returned = WalkRatings(ratings, by_item, self._deviations, self.item_vectors())
        return walk_graph_of(weights, interactions.distrusted, returned, interactions.user_keys, known)
