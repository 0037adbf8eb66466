"""CRBM_PrTW (Yu and Zhang 2018): walks whose moves weigh trust, similarity of CRBM-filled rows, and credibility."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trustgraph import limits
from trustgraph.data.community import Community
from trustgraph.data.rows import Array, Rows
from trustgraph.models.base import State, require
from trustgraph.models.crbm import Crbm, CrbmSettings
from trustgraph.models.rbm import Rbm, expected_levels, tastes_of
from trustgraph.models.walker import Walker, WalkSettings
from trustgraph.trust.weights import Filler, most_reached, trust_factors, trust_weights, user_similarities


@dataclass(frozen=True)
class CrbmPrtwSettings(WalkSettings, CrbmSettings):
    alpha: float = 0.6
    filling: bool = True
    similarity: bool = True
    trust_factor: bool = True
    imputed: int = 10  # ratings stored for each user
    fill_trust: bool = False
    imputed_trust: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.alpha <= 1, "alpha must be from 0 to 1.")
        limits.check_count("imputed", self.imputed, limits.IMPUTED_PER_USER)
        limits.check_count("imputed_trust", self.imputed_trust, limits.IMPUTED_PER_USER)


class CrbmPrtw(Walker[CrbmPrtwSettings]):
    """The state holds the similarities and the imputed edges, not the CRBM. α and the last two flags act after it."""

    defaults = CrbmPrtwSettings()
    forced_stop = True
    weighted = True

    @classmethod
    def learn(cls, community: Community, settings: CrbmPrtwSettings, seed: int) -> State:
        return cls.learn_with(Rbm(**Crbm.learn(community, settings, seed)), community, settings, seed)

    @classmethod
    def learn_with(cls, rbm: Rbm, community: Community, settings: CrbmPrtwSettings, seed: int) -> State:
        ratings, extra = community.ratings, Rows.empty(community.n_users)
        filler = Filler(rbm, tastes_of(rbm, ratings, ratings.merged(community.seen)))
        if settings.fill_trust:
            from trustgraph.models.trust_filling import imputed_trust

            extra = imputed_trust(community, settings.imputed_trust, settings, seed)
        edges = community.trust.merged(extra)
        similarities = edges.with_values(user_similarities(ratings, edges, filler, settings.filling))
        state = similarities.named("similarities") | extra.named("imputed_trust")

        weights = cls(community, settings, seed, state).move_weights(community.trust)
        gaps = most_reached(weights, ratings, ratings, community.n_items, settings.imputed)
        imputed = gaps.with_values(expected_levels(rbm, filler.tastes, gaps.owners(), gaps.columns))
        return state | imputed.named("imputed")

    def similarities(self, edges: Rows) -> Array:
        """Each edge's fitted similarity, and 0 for an edge made since."""
        return Rows.from_named("similarities", self.state).at(edges.owners(), edges.columns, 0.0)

    def weights(self, edges: Rows) -> Array:
        alpha = self.settings.alpha if self.settings.similarity else 1.0
        return trust_weights(edges, self.similarities(edges), self._factors, alpha)

    def move_weights(self, trust: Rows) -> Rows:
        extra = self.imputed_trust()
        edges = trust.merged(extra.without(trust)) if len(extra.columns) else trust
        return edges.with_values(self.weights(edges))

    def imputed_ratings(self) -> Rows:
        return Rows.from_named("imputed", self.state)

    def imputed_trust(self) -> Rows:
        """Without edges to users who have since been forgotten, and so have nobody's trust."""
        extra = Rows.from_named("imputed_trust", self.state)
        return extra.where(np.isin(extra.columns, self.community.trusted.columns)) if len(extra.columns) else extra

    @cached_property
    def _factors(self) -> Array:
        return trust_factors(self.community.trust) if self.settings.trust_factor else np.ones(self.community.n_users)
