"""What the two walking models share: they differ only in the weights of their moves and in their stop rules."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np

from trustgraph._util import limits
from trustgraph._util.arrays import Array
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Algorithm, Contribution, Estimates, Settings, require
from trustgraph.sparse.csr import CSR
from trustgraph.trust.similarity import Deviations, deviations_of
from trustgraph.trust.walks import Rules, WalkGraph, path_to, trace_pair, walk_graph_of, walk_pairs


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


W = TypeVar("W", bound=WalkSettings)


class Walker(Algorithm[W]):
    reads_others = True
    forced_stop: ClassVar[bool]
    weighted: ClassVar[bool]

    @abstractmethod
    def move_weights(self, trust: CSR) -> CSR:
        """What a walk at each user chooses its next move in proportion to."""

    def predict(self, query: UserHistories, rows: Array, items: Array) -> Estimates:
        return Estimates(walk_pairs(self._terrain(query), self._rules, query.users[rows], items))

    def needs(self, query: UserHistories, item: int) -> Array:
        """The users at the edge of what has been fetched, whom this pair's walks reach."""
        known = np.zeros(self.interactions.n_users, bool)
        known[query.users] = True
        terrain = self._terrain_in(self.interactions.without_rows().with_histories(query), known)
        reached = trace_pair(terrain, self._rules, query.users[0], item)[0]["user"]
        return np.unique(reached[~known[reached]])

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        """One part for each user at whom walks stopped, along the path that carried the most weight there."""
        groups, stops = trace_pair(self._terrain(query), self._rules, query.users[0], item)
        order = np.argsort(-stops["weight"], kind="stable")[: np.count_nonzero(stops["weight"])]
        _, heaviest, people = np.unique(groups["user"][order], return_index=True, return_inverse=True)
        average = float(self.interactions.ratings.values.mean())
        pulls = (stops["weighted"] - stops["weight"] * average)[order] / stops["weight"].sum()
        parts = [Contribution("average", average)]
        for group, amount in zip(order[heaviest], np.bincount(people, pulls).tolist(), strict=True):
            used, rating = int(stops["used"][group]), float(stops["rating"][group])
            if groups["user"][group] == query.users[0]:
                parts.append(Contribution("similar_item", amount, (), used, rating))
            else:
                parts.append(
                    Contribution("trusted", amount, path_to(groups, group), None if used == item else used, rating)
                )
        return parts

    @property
    def _rules(self) -> Rules:
        most = self.settings.max_walks
        least = min(self.settings.min_walks, most)
        return Rules(self.forced_stop, self.weighted, least, most, self.settings.epsilon, self.seed)

    @cached_property
    def _deviations(self) -> Deviations:
        return deviations_of(self.interactions.ratings, self.interactions.n_items)

    @cached_property
    def _fitted_terrain(self) -> WalkGraph:
        return self._terrain_in(self.interactions)

    def _terrain(self, query: UserHistories) -> WalkGraph:
        interactions = self.interactions.with_histories(query)
        return self._fitted_terrain if interactions is self.interactions else self._terrain_in(interactions)

    def _terrain_in(self, interactions: Interactions, known: Array | None = None) -> WalkGraph:
        known = np.ones(interactions.n_users, bool) if known is None else known
        weights = self.move_weights(interactions.trust)
        return walk_graph_of(weights, interactions.raters, self._deviations, interactions.user_keys, known)
