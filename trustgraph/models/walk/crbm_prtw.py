"""CRBM_PrTW (Yu and Zhang 2018): walks whose moves weigh trust, similarity of CRBM-filled rows, and credibility."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trustgraph._util import limits
from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.progress import task
from trustgraph.data.annotations import Annotations
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Contribution, Estimates, State, require
from trustgraph.models.rbm.machine import CrbmSettings, Rbm, expected_levels, user_factors
from trustgraph.models.walk.improved import ImprovedWalker
from trustgraph.models.walk.similarity import item_vectors, user_similarities
from trustgraph.models.walk.walker import TrustWalker, WalkSettings
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.products import most_reached
lazy from trustgraph.models.rbm.training import train

CANDIDATES = 20  # for imputed trust, of a user's trustees' trustees
# What the filled values serve: user similarity alone; item similarity too; and also what walks may return.
READINGS = NARROW, SIMILARITIES, WHOLE = "narrow", "similarities", "whole"


@dataclass(frozen=True)
class CrbmPrtwSettings(WalkSettings, CrbmSettings):
    reading: str = WHOLE
    improved: bool = False
    alpha: float = 0.6
    filling: bool = True
    similarity: bool = True
    trust_factor: bool = True
    imputed: int = 10  # ratings stored for each user
    fill_trust: bool = False
    imputed_trust: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.reading in READINGS, "reading must be narrow, similarities or whole.")
        require(0 <= self.alpha <= 1, "alpha must be from 0 to 1.")
        limits.check_count("imputed", self.imputed, limits.IMPUTED_PER_USER)
        limits.check_count("imputed_trust", self.imputed_trust, limits.IMPUTED_PER_USER)


class CrbmPrtw(TrustWalker[CrbmPrtwSettings]):
    """The state holds the similarities and the imputed edges, not the CRBM."""

    defaults = CrbmPrtwSettings()
    forced_stop = True
    weighted = True
    late_settings = frozenset({"reading", "improved", "alpha", "similarity", "trust_factor"})
    earlier_settings = frozendict(reading=NARROW)

    @classmethod
    def learn(cls, interactions: Interactions, settings: CrbmPrtwSettings, seed: int) -> State:
        rbm, factors = _trained(interactions, settings, seed)
        state = cls._edges(interactions, settings, seed, rbm, factors)
        return state | (
            {"item_vectors": item_vectors(interactions.ratings, rbm, factors, seed)} if settings.filling else {}
        )

    @classmethod
    def _edges(
        cls, interactions: Interactions, settings: CrbmPrtwSettings, seed: int, rbm: Rbm, factors: Floats
    ) -> State:
        """The part of the state that a fit writes back."""
        ratings, extra = interactions.ratings, CSR.empty(interactions.n_users)
        if settings.fill_trust:
            extra = _filled_trust(interactions, settings.imputed_trust, settings, seed)
        edges = interactions.trust.merged(extra)
        similarities = edges.with_values(user_similarities(ratings, edges, rbm, factors, settings.filling))
        state = similarities.named("similarities") | extra.named("imputed_trust")

        # The default weights choose the gaps, so that one fit serves every α.
        weights = cls(interactions, CrbmPrtwSettings(), seed, state).move_weights(interactions.trust)
        gaps = most_reached(weights, ratings, ratings, interactions.n_items, settings.imputed)
        imputed = expected_levels(rbm, factors, gaps.row_indices(), gaps.indices)
        return state | gaps.with_values(np.clip(imputed, *interactions.scale)).named("imputed")

    def predict(self, query: UserHistories, rows: Indices, items: Indices) -> Estimates:
        return self._improved.predict(query, rows, items) if self._improved else super().predict(query, rows, items)

    def needs(self, query: UserHistories, item: int) -> Indices:
        return self._improved.needs(query, item) if self._improved else super().needs(query, item)

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        return self._improved.explain(query, item) if self._improved else super().explain(query, item)

    @property
    def reads_imputed(self) -> bool:
        return self.settings.filling and self.settings.reading == WHOLE and not self.settings.improved

    def imputed_ratings(self, query: UserHistories | None = None) -> CSR:
        if not self.reads_imputed:
            return super().imputed_ratings()
        fitted = self._imputed
        if query is None or query.imputed is None:
            return fitted
        unchanged = all(map(np.array_equal, query.imputed, fitted.take(query.users), strict=True))
        return fitted if unchanged else fitted.with_rows(query.users, query.imputed)

    def item_vectors(self) -> Floats:
        filled = self.settings.filling and self.settings.reading != NARROW
        return self.state["item_vectors"] if filled else super().item_vectors()

    def similarities(self, edges: CSR) -> Floats:
        """Each edge's fitted similarity, and 0 for an edge made since."""
        return CSR.from_named("similarities", self.state).at(edges.row_indices(), edges.indices, 0.0)

    def weights(self, edges: CSR) -> Floats:
        """TW(u,v) = (α·t + (1-α)·sim) · σ(TN(v)), floored at 0 (equations 3, 6 and 7). Distrust weighs nothing."""
        alpha = self.settings.alpha if self.settings.similarity else 1.0
        weights = (alpha * edges.values + (1 - alpha) * self.similarities(edges)) * self._factors[edges.indices]
        return np.where(edges.values > 0, np.maximum(weights, 0), 0.0)

    def move_weights(self, trust: CSR) -> CSR:
        extra = self.imputed_trust()
        edges = trust.merged(extra.without(trust)) if len(extra.indices) else trust
        return edges.with_values(self.weights(edges))

    def annotations(self) -> Annotations:
        trust, extra = self.interactions.trust, self.imputed_trust()
        return Annotations(self._imputed, self.similarities(trust), self.weights(trust), extra, self.weights(extra))

    def imputed_trust(self) -> CSR:
        """Without edges to users who have since been forgotten, and so have nobody's trust."""
        extra = CSR.from_named("imputed_trust", self.state)
        return extra.where(np.isin(extra.indices, self.interactions.trusted.indices)) if len(extra.indices) else extra

    @cached_property
    def _improved(self) -> ImprovedWalker | None:
        if not self.settings.improved:
            return None
        return ImprovedWalker(self.interactions, self.settings, self.seed, self.move_weights)

    @cached_property
    def _imputed(self) -> CSR:
        return CSR.from_named("imputed", self.state)

    @cached_property
    def _factors(self) -> Floats:
        """σ(TN(v)) for each user v, where TN counts those who trust v."""
        trusters = np.bincount(self.interactions.trusted.indices, minlength=self.interactions.n_users)
        return 1 / (1 + np.exp(-trusters)) if self.settings.trust_factor else np.ones(len(trusters))


def default_annotations(interactions: Interactions, seed: int, rbm: Rbm | None = None) -> Annotations:
    """What CRBM_PrTW writes back at its default settings, for other models. A fitted CRBM spares training one."""
    settings = CrbmPrtwSettings()
    with task("Imputing ratings and weighing trust"):
        state = CrbmPrtw._edges(interactions, settings, seed, *_trained(interactions, settings, seed, rbm))
    return CrbmPrtw(interactions, settings, seed, state).annotations()


def _trained(
    interactions: Interactions, settings: CrbmSettings, seed: int, rbm: Rbm | None = None
) -> tuple[Rbm, Floats]:
    """The CRBM, and each user's factors."""
    ratings, seen = interactions.ratings, interactions.seen
    rbm = rbm or train(ratings, seen, interactions.n_items, settings, seed)
    return rbm, user_factors(rbm, ratings, ratings.merged(seen))


def _filled_trust(interactions: Interactions, count: int, settings: CrbmSettings, seed: int) -> CSR:
    """Up to `count` new edges for each user, valued at the expected trust of a second RBM, whose items are users.

    Trust rows hold no zeros to learn from. So half of the users two steps away stand for "not trusted" in training,
    and the other half are the candidates.
    """
    trusted, n = interactions.trusted, interactions.n_users
    stated = interactions.trust.merged(CSR.identity(n))
    nearby = most_reached(trusted, trusted, stated, n, 2 * max(CANDIDATES, count))
    untrusted = np.random.default_rng(seed).random(len(nearby.indices)) < 0.5
    rows = interactions.trust.with_values(np.maximum(interactions.trust.values, 0))
    rows = rows.merged(nearby.where(untrusted).with_values(np.zeros(untrusted.sum())))
    rbm, candidates = train(rows, CSR.empty(n), n, settings, seed), nearby.where(~untrusted)
    values = expected_levels(rbm, user_factors(rbm, rows, rows), candidates.row_indices(), candidates.indices)
    best = candidates.with_values(values).where(values > 0).best(count)
    return CSR.of(best.row_indices(), best.indices, best.values, n)
