"""The default model: a factor model, corrected by a small network and by single ratings that bear on the pair."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from trustgraph.data.community import Community, Profiles
from trustgraph.data.rows import Array, Rows
from trustgraph.data.vocabulary import stable_keys
from trustgraph.models.base import Algorithm, Estimates, Part, Settings, State, require
from trustgraph.models.blend.features import Features
from trustgraph.models.blend.network import Network
from trustgraph.models.blend.reasons import reasons

if TYPE_CHECKING:
    from trustgraph.models.lists.ranker import Ranker

LISTS = "lists/"
MOST_FACTORS = 64


@dataclass(frozen=True)
class BlendSettings(Settings):
    anchors: tuple[str, ...] = ()  # ids of users known to be honest
    defence: bool = True  # False gives every account full influence
    factors: int = 8
    lists: bool = True  # False skips the ranker, and lists are sorted by predicted rating

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.factors <= MOST_FACTORS, f"factors must be from 0 to {MOST_FACTORS}.")


class Blend(Algorithm[BlendSettings]):
    """r̂(u,i) = μ + b(u) + b(i) + taste(u)·taste(i) + rest(u,i) + Σ gate(channel,u,i)·pull(channel,u,i)."""

    defaults = BlendSettings()

    @classmethod
    def learn(cls, community: Community, settings: BlendSettings, seed: int) -> State:
        from trustgraph.models.blend.learning import learn_network, prepare
        from trustgraph.models.lists.ranker import Ranker
        from trustgraph.threads import serial_blas, side_by_side
        from trustgraph.trust.influence import influence

        anchors, rng = _anchor_numbers(community, settings.anchors), np.random.default_rng(seed)
        with serial_blas():
            weights = influence(community, anchors) if settings.defence else np.ones(community.n_users)
            # Preparing takes the most memory, so nothing runs beside it.
            features, lessons = prepare(community, np.maximum(weights, 1e-6), settings.factors, rng)
            lists, network = side_by_side(
                lambda: Ranker.learn(community, weights, seed) if settings.lists else {},
                lambda: learn_network(lessons, rng),
                "Learning to blend",
            )
        return features | network | {LISTS + key: array for key, array in lists.items()}

    def predict(self, asked: Profiles, rows: Array, items: Array) -> Estimates:
        ratings, spreads = np.empty((2, len(rows)))
        for block, case in self._features.cases(self._features.standardised(asked), rows, items):
            verdicts = self._network.verdicts(case.inputs())
            ratings[block], spreads[block] = case.estimates() + verdicts.corrections(case.pulls()), verdicts.spreads
        mean, deviation = self.state["standard"]
        ratings, margins = mean + deviation * ratings, deviation * self.state["margin"] * spreads
        return Estimates(ratings, ratings - margins, ratings + margins)

    def explain(self, asked: Profiles, item: int) -> list[Part]:
        return reasons(self._features, self._network, asked, item)

    def rank(self, asked: Profiles, allowed: Array, n: int) -> Rows | None:
        return self._ranker.rank(asked, allowed, n) if self.settings.lists else None

    def explain_rank(self, asked: Profiles, item: int) -> list[Part]:
        return self._ranker.explain(asked, item) if self.settings.lists else []

    @cached_property
    def _features(self) -> Features:
        return Features(self.community, self.state)

    @cached_property
    def _network(self) -> Network:
        return Network.from_state(self.state)

    @cached_property
    def _ranker(self) -> Ranker:
        from trustgraph.models.lists.ranker import Ranker

        state = {key.removeprefix(LISTS): array for key, array in self.state.items() if key.startswith(LISTS)}
        return Ranker(self.community, state)


def _anchor_numbers(community: Community, anchors: tuple[str, ...]) -> Array:
    known, keys = community.user_keys[:-1], stable_keys(anchors)
    for anchor, found in zip(anchors, np.isin(keys, known), strict=True):
        require(found, f"The anchor {anchor!r} is not a user in the data.")
    return np.flatnonzero(np.isin(known, keys))
