"""The default model: a factor model, corrected by a small network and by single ratings that bear on the pair."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from trustgraph._util.arrays import Indices, Mask
from trustgraph.data.clock import today
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.data.vocabulary import stable_keys
from trustgraph.models.base import (
    Algorithm,
    Contribution,
    Estimates,
    Settings,
    Stage,
    State,
    prefixed,
    require,
    unprefixed,
)
from trustgraph.models.blend.defence import current_influence, extended_influence, learn_defence
from trustgraph.models.blend.rating.contributions import reasons
from trustgraph.models.blend.rating.correction import Correction
from trustgraph.models.blend.rating.features import Features
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.influence import Influence
lazy from trustgraph._util.threads import serial_blas
lazy from trustgraph.models.blend.ranking.ranker import Ranker
lazy from trustgraph.models.blend.ranking.training import learn_ranker
lazy from trustgraph.models.blend.rating.training import learn_ratings

MOST_FACTORS = 64


@dataclass(frozen=True)
class BlendSettings(Settings):
    anchors: tuple[str, ...] = ()  # ids of users known to be honest
    defence: bool = True  # False gives every account full influence
    dates: bool = True  # False ranks as if nothing had a date, which suits a random split
    factors: int = 8
    lists: bool = True  # False skips the ranker, and lists are sorted by predicted rating

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.factors <= MOST_FACTORS, f"factors must be from 0 to {MOST_FACTORS}.")


class Blend(Algorithm[BlendSettings]):
    """r̂(u,i) = μ + b(u) + b(i) + p(u)·q(i) + offset(u,i) + Σ gate(channel,u,i)·residual(channel,u,i)."""

    defaults = BlendSettings()
    writes_clusters = writes_default_annotations = True

    @classmethod
    def check(cls, interactions: Interactions, settings: BlendSettings) -> None:
        known, keys = interactions.user_keys[:-1], stable_keys(settings.anchors)
        for anchor, found in zip(settings.anchors, np.isin(keys, known), strict=True):
            require(found, f"The anchor {anchor!r} is not a user in the data.")

    @classmethod
    def learn(cls, interactions: Interactions, settings: BlendSettings, seed: int) -> State:
        with serial_blas():
            return prefixed("defence", learn_defence(interactions, settings.anchors)) if settings.defence else {}

    def stages(self) -> list[Stage]:
        ratings = partial(learn_ratings, influence=self.influence, seed=self.seed, factors=self.settings.factors)
        lists = partial(_learn_lists, influence=self.influence, seed=self.seed, use_dates=self.settings.dates)
        return [lists, ratings] if self.settings.lists else [ratings]

    def predict(self, query: UserHistories, rows: Indices, items: Indices) -> Estimates:
        ratings, spreads = np.empty((2, len(rows)))
        for block, pairs in self._features.pair_features(self._features.standardised(query), rows, items):
            output = self._network.output(pairs.inputs())
            ratings[block], spreads[block] = pairs.estimates() + output.corrections(pairs.residuals()), output.spreads
        mean, deviation = self.state["standard"]
        ratings, margins = mean + deviation * ratings, deviation * self.state["margin"] * spreads
        return Estimates(ratings, ratings - margins, ratings + margins)

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        return reasons(self._features, self._network, query, item)

    def rank(self, query: UserHistories, allowed: Mask, n: int) -> CSR | None:
        return self._ranker.rank(query, allowed, n) if self.settings.lists else None

    @property
    def ranks_new_data(self) -> bool:
        return self.settings.lists

    def built_tables(self) -> State:
        data, tables = self.interactions, dict(self.tables or {})
        if self.settings.lists and not np.any(data.released > today()):  # a coming release's age depends on the day
            query = data.histories(np.zeros(1, np.int32))._replace(followers=CSR.empty(1))
            Ranker(data, unprefixed("lists", self.state), self.influence, tables).rank(query, ~data.hidden, 1)
        return tables

    def explain_rank(self, query: UserHistories, item: int) -> list[Contribution]:
        return self._ranker.explain(query, item) if self.settings.lists else []

    @cached_property
    def influence(self) -> Influence:
        if not self.settings.defence:
            return Influence.by_verdict(self.interactions)
        if stored := unprefixed("defence", self.state):
            return current_influence(self.interactions, self.settings.anchors, stored)
        return extended_influence(self.interactions, self.settings.anchors, self.state["influence"])

    @cached_property
    def _features(self) -> Features:
        return Features(self.interactions, self.state)

    @cached_property
    def _network(self) -> Correction:
        return Correction.from_state(self.state)

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self.interactions, unprefixed("lists", self.state), self.influence, self.tables)


def _learn_lists(interactions: Interactions, influence: Influence, seed: int, use_dates: bool) -> State:
    return prefixed("lists", learn_ranker(interactions, influence, seed, use_dates))
