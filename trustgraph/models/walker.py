"""What the two walking models share: they differ only in the weights of their moves and in their stop rules."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np

from trustgraph import limits
from trustgraph.data.community import Community, Profiles
from trustgraph.data.rows import Array, Rows
from trustgraph.models.base import Algorithm, Estimates, Part, Settings, require
from trustgraph.trust.similarity import Deviations, deviations_of
from trustgraph.trust.walks import Rules, Terrain, path_to, terrain_of, trace_pair, walk_pairs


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
    def move_weights(self, trust: Rows) -> Rows:
        """What a walk at each user chooses its next move in proportion to."""

    def predict(self, asked: Profiles, rows: Array, items: Array) -> Estimates:
        return Estimates(walk_pairs(self._terrain(asked), self._rules, asked.users[rows], items))

    def needs(self, asked: Profiles, item: int) -> Array:
        """The users at the edge of what has been fetched, whom this pair's walks reach."""
        known = np.zeros(self.community.n_users, bool)
        known[asked.users] = True
        terrain = self._terrain_in(self.community.without_rows().with_profiles(asked), known)
        reached = trace_pair(terrain, self._rules, asked.users[0], item)[0]["user"]
        return np.unique(reached[~known[reached]])

    def explain(self, asked: Profiles, item: int) -> list[Part]:
        """One part for each user at whom walks stopped, along the path that carried the most weight there."""
        groups, stops = trace_pair(self._terrain(asked), self._rules, asked.users[0], item)
        order = np.argsort(-stops["weight"], kind="stable")[: np.count_nonzero(stops["weight"])]
        _, heaviest, people = np.unique(groups["user"][order], return_index=True, return_inverse=True)
        average = float(self.community.ratings.values.mean())
        pulls = (stops["weighted"] - stops["weight"] * average)[order] / stops["weight"].sum()
        parts = [Part("average", average)]
        for group, amount in zip(order[heaviest], np.bincount(people, pulls).tolist(), strict=True):
            used, rating = int(stops["used"][group]), float(stops["rating"][group])
            if groups["user"][group] == asked.users[0]:
                parts.append(Part("similar_item", amount, (), used, rating))
            else:
                parts.append(Part("trusted", amount, path_to(groups, group), None if used == item else used, rating))
        return parts

    @property
    def _rules(self) -> Rules:
        most = self.settings.max_walks
        least = min(self.settings.min_walks, most)
        return Rules(self.forced_stop, self.weighted, least, most, self.settings.epsilon, self.seed)

    @cached_property
    def _deviations(self) -> Deviations:
        return deviations_of(self.community.ratings, self.community.n_items)

    @cached_property
    def _fitted_terrain(self) -> Terrain:
        return self._terrain_in(self.community)

    def _terrain(self, asked: Profiles) -> Terrain:
        community = self.community.with_profiles(asked)
        return self._fitted_terrain if community is self.community else self._terrain_in(community)

    def _terrain_in(self, community: Community, known: Array | None = None) -> Terrain:
        known = np.ones(community.n_users, bool) if known is None else known
        weights = self.move_weights(community.trust)
        return terrain_of(weights, community.raters, self._deviations, community.user_keys, known)
