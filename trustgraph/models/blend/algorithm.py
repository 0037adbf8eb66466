"""The default model."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from trustgraph.data.community import Community, Profiles
from trustgraph.data.rows import Array, Rows
from trustgraph.data.vocabulary import stable_keys
from trustgraph.models.base import Algorithm, Estimates, Part, Settings, State, require
from trustgraph.models.baseline import Baseline, BaselineSettings

if TYPE_CHECKING:
    from trustgraph.models.lists.ranker import Ranker

LISTS = "lists/"


@dataclass(frozen=True)
class BlendSettings(Settings):
    anchors: tuple[str, ...] = ()  # ids of users known to be honest
    lists: bool = True  # False skips the ranker, and lists are sorted by predicted rating


class Blend(Algorithm[BlendSettings]):
    defaults = BlendSettings()

    @classmethod
    def learn(cls, community: Community, settings: BlendSettings, seed: int) -> State:
        from trustgraph.trust.influence import influence

        weights = influence(community, _anchor_numbers(community, settings.anchors))
        state = Baseline.learn(community, BaselineSettings(), seed)
        state["spread"] = np.array(community.ratings.values.std() if len(community.ratings.values) else 0.0)
        if settings.lists:
            from trustgraph.models.lists.ranker import Ranker

            state |= {LISTS + key: array for key, array in Ranker.learn(community, weights, seed).items()}
        return state

    @cached_property
    def _baseline(self) -> Baseline:
        return Baseline(self.community, BaselineSettings(), self.seed, self.state)

    def predict(self, asked: Profiles, rows: Array, items: Array) -> Estimates:
        ratings = self._baseline.predict(asked, rows, items).ratings
        return Estimates(ratings, ratings - self.state["spread"], ratings + self.state["spread"])

    def explain(self, asked: Profiles, item: int) -> list[Part]:
        return self._baseline.explain(asked, item)

    def rank(self, asked: Profiles, allowed: Array, n: int) -> Rows | None:
        return self._ranker.rank(asked, allowed, n) if self.settings.lists else None

    def explain_rank(self, asked: Profiles, item: int) -> list[Part]:
        return self._ranker.explain(asked, item) if self.settings.lists else []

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
