"""TrustWalker (Jamali and Ester 2009). CRBM_PrTW changes only the weights of its moves and its stop rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from trustgraph._util import limits
from trustgraph._util.arrays import Indices, Mask
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Algorithm, Contribution, Estimates, Settings, require
from trustgraph.sparse.csr import CSR
from trustgraph.trust.similarity import Deviations, deviations_of
from trustgraph.trust.walks import WalkGraph, WalkRules, path_to, trace_pair, walk_graph_of, walk_pairs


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

    def predict(self, query: UserHistories, rows: Indices, items: Indices) -> Estimates:
        return Estimates(walk_pairs(self._graph(query), self._rules, query.users[rows], items))

    def needs(self, query: UserHistories, item: int) -> Indices:
        """The users at the edge of what has been fetched, whom this pair's walks reach."""
        known = np.zeros(self.interactions.n_users, bool)
        known[query.users] = True
        graph = self._graph_of(self.interactions.without_rows().with_histories(query), known)
        reached = trace_pair(graph, self._rules, query.users[0], item)[0]["user"]
        return np.unique(reached[~known[reached]])

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        """One contribution for each user at whom walks stopped, along the path that carried the most weight there."""
        groups, stops = trace_pair(self._graph(query), self._rules, query.users[0], item)
        order = np.argsort(-stops["weight"], kind="stable")[: np.count_nonzero(stops["weight"])]
        _, heaviest, users = np.unique(groups["user"][order], return_index=True, return_inverse=True)
        average = float(self.interactions.ratings.values.mean())
        shares = (stops["weighted"] - stops["weight"] * average)[order] / stops["weight"].sum()
        terms = [Contribution("average", average)]
        for group, amount in zip(order[heaviest], np.bincount(users, shares).tolist(), strict=True):
            used, rating = int(stops["used"][group]), float(stops["rating"][group])
            if groups["user"][group] == query.users[0]:
                terms.append(Contribution("similar_item", amount, (), used, rating))
            else:
                other = None if used == item else used
                terms.append(Contribution("trusted", amount, path_to(groups, group), other, rating))
        return terms

    @property
    def _rules(self) -> WalkRules:
        most = self.settings.max_walks
        least = min(self.settings.min_walks, most)
        return WalkRules(self.forced_stop, self.weighted, least, most, self.settings.epsilon, self.seed)

    @cached_property
    def _deviations(self) -> Deviations:
        return deviations_of(self.interactions.ratings, self.interactions.n_items)

    @cached_property
    def _fitted_graph(self) -> WalkGraph:
        return self._graph_of(self.interactions)

    def _graph(self, query: UserHistories) -> WalkGraph:
        interactions = self.interactions.with_histories(query)
        return self._fitted_graph if interactions is self.interactions else self._graph_of(interactions)

    def _graph_of(self, interactions: Interactions, known: Mask | None = None) -> WalkGraph:
        known = np.ones(interactions.n_users, bool) if known is None else known
        weights, distrusted = self.move_weights(interactions.trust), interactions.distrusted
        return walk_graph_of(weights, distrusted, interactions.raters, self._deviations, interactions.user_keys, known)
