"""What surrounds every algorithm, over numbers: the fallback, clipping, filtering and tie-breaking."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from trustgraph.data.community import Community, Profiles
from trustgraph.data.rows import Array, Rows
from trustgraph.models.base import Algorithm, Part, Settings
from trustgraph.models.baseline import Baseline, BaselineSettings

SHORTLIST = 100  # items that a rating model scores for a list, from each of two sources


class Answers(NamedTuple):
    ratings: Array
    covered: Array  # False where the fallback answered
    low: Array | None
    high: Array | None


@dataclass(frozen=True, eq=False)
class Scorer:
    algorithm: Algorithm[Any]
    fallback: Baseline
    scale: tuple[float, float]

    @classmethod
    def fit(cls, kind: type[Algorithm[Any]], community: Community, settings: Settings, seed: int) -> Scorer:
        algorithm = kind(community, settings, seed, kind.learn(community, settings, seed))
        plain = BaselineSettings()
        return cls(algorithm, Baseline(community, plain, seed, Baseline.learn(community, plain, seed)), community.scale)

    @property
    def community(self) -> Community:
        return self.algorithm.community

    def without_users(self, users: Array) -> Scorer:
        old = self.algorithm
        return replace(self, algorithm=type(old)(old.community.without_users(users), old.settings, old.seed, old.state))

    def predict(self, asked: Profiles, rows: Array, items: Array) -> Answers:
        ratings, low, high = self.algorithm.predict(asked, rows, items)
        missing = np.isnan(ratings)
        if missing.any():
            ratings = np.where(missing, self.fallback.predict(asked, rows, items).ratings, ratings)
        known_users = asked.users < self.community.n_users - 1
        if asked.fresh:
            known_users |= asked.ratings.sizes() + asked.trust.sizes() + asked.seen.sizes() > 0
        covered = ~missing & known_users[rows] & (items < self.community.n_items - 1)
        ratings = np.clip(np.asarray(ratings, np.float64), *self.scale)
        if low is None or high is None:
            return Answers(ratings, covered, None, None)
        return Answers(ratings, covered, np.clip(low, self.scale[0], ratings), np.clip(high, ratings, self.scale[1]))

    def explain(self, asked: Profiles, item: int) -> list[Part]:
        """Parts that add up to the prediction for the one user in `asked`."""
        estimate = float(self.algorithm.predict(asked, np.zeros(1, np.int64), np.array([item], np.int32)).ratings[0])
        if np.isnan(estimate):
            parts = self.fallback.explain(asked, item)
            estimate = sum(part.amount for part in parts)
        else:
            parts = self.algorithm.explain(asked, item) or [Part("model", estimate)]
        clipped = float(np.clip(estimate, *self.scale)) - estimate
        return [*parts, Part("scale", clipped)] if clipped else parts

    def explain_rank(self, asked: Profiles, item: int, score: float) -> list[Part]:
        """Parts that add up to an item's score in a list. An item that only fills the list up has a remainder."""
        parts = self.algorithm.explain_rank(asked, item) or self.explain(asked, item)
        rest = score - sum(part.amount for part in parts)
        return [*parts, Part("model", rest)] if abs(rest) > 1e-4 else parts

    def recommend(self, asked: Profiles, allowed: Array, n: int) -> Rows:
        """Each user's best `n` allowed items, best first, without those the user has rated or seen."""
        if not len(asked.users):
            return Rows.empty(0)
        touched = asked.touched()
        if (scores := self.algorithm.rank(asked, allowed, n)) is not None:
            lists = scores.best(n)
        else:  # predicted ratings often tie, above all at the top of the scale
            shortlist = self._shortlist(asked, touched, allowed, n)
            ratings = self.predict(asked, shortlist.owners(), shortlist.columns).ratings
            lists = shortlist.with_values(ratings).best(n, self._popularity)
        short = np.flatnonzero(lists.sizes() < n)
        if not len(short):
            return lists
        return lists.with_rows(
            short, Rows.stacked([self._padded(lists, touched, row, allowed, n) for row in short.tolist()])
        )

    @cached_property
    def _popularity(self) -> Array:
        """How many have rated or seen each item."""
        touched = np.concatenate([self.community.ratings.columns, self.community.seen.columns])
        return np.bincount(touched, minlength=self.community.n_items)

    @cached_property
    def _favourites(self) -> Array:
        """Items by the fallback's rating, then by popularity."""
        means = self.fallback.item_means(np.arange(self.community.n_items))
        return np.lexsort((-self._popularity, -means)).astype(np.int32)

    def _shortlist(self, asked: Profiles, touched: Rows, allowed: Array, n: int) -> Rows:
        """The general favourites, and the items that most of a user's trustees have rated."""
        favourites = self._favourites[allowed[self._favourites]]
        count, picks = max(n, SHORTLIST), []
        for row in range(len(asked.users)):
            own, (trustees, trust) = touched.row(row)[0], asked.trust.row(row)
            nearby, votes = np.unique(self.community.ratings.take(trustees[trust > 0]).columns, return_counts=True)
            nearby = nearby[np.argsort(-votes, kind="stable")]
            sources = favourites[: count + len(own)], nearby[allowed[nearby]]
            picks.append(np.union1d(*(items[~np.isin(items, own)][:count] for items in sources)))
        rows = np.repeat(np.arange(len(picks)), [len(items) for items in picks])
        return Rows.of(rows, np.concatenate(picks), 0.0, len(picks))

    def _padded(self, lists: Rows, touched: Rows, row: int, allowed: Array, n: int) -> Rows:
        """One list, filled up with favourites at its lowest score."""
        items, scores = lists.row(row)
        free = allowed.copy()
        free[items] = free[touched.row(row)[0]] = False
        extra = self._favourites[free[self._favourites]][: n - len(items)]
        scores = np.append(scores, np.full(len(extra), scores[-1] if len(scores) else 0.0))
        return Rows(np.array([0, len(scores)]), np.append(items, extra), scores)
