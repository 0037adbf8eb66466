"""One list for everybody: the most liked items, ever or lately. Any personal list has to beat these."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.data.clock import Clock, stray_dates
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Algorithm, Contribution, Estimates, Settings, State, require
from trustgraph.sparse.csr import CSR, indptr_of

ATTENTION = 0.3  # what a view, or a rating that is no like, counts for. A like counts for 1


@dataclass(frozen=True)
class TrendingSettings(Settings):
    half_life: float = 90.0  # days

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.half_life > 0, "half_life is a number of days, and must be above 0.")


class Popular[S: Settings](Algorithm[S]):
    """Items by their likes, which are ratings above the mean. It stores nothing, so it counts the latest data."""

    predicts_ratings = personal = False
    reasons = ("popularity", "liked")

    @property
    def ranks_new_data(self) -> bool:
        return True

    def predict(self, query: UserHistories, rows: Indices, items: Indices) -> Estimates:
        return Estimates(np.full(len(items), np.nan))

    def rank(self, query: UserHistories, allowed: Mask, n: int) -> CSR:
        scores, order = self._ranking
        order, touched = order[allowed[order]], query.touched()
        sizes = np.minimum(n + touched.sizes(), len(order))  # enough, even if the user knows the whole head
        rows = np.repeat(np.arange(len(sizes)), sizes)
        items = order[np.arange(len(rows)) - indptr_of(sizes)[rows]]
        return CSR.of(rows, items, scores[items], len(sizes)).without(touched)

    def explain_rank(self, query: UserHistories, item: int) -> list[Contribution]:
        return [Contribution(kind, float(part[item])) for kind, part in zip(self.reasons, self._parts, strict=True)]

    def weights(self, events: CSR) -> Floats:
        """How much each of these ratings or views still counts."""
        return np.ones(len(events.indices))

    def worth(self, ratings: Floats) -> Floats:
        """What each rating adds to a score before any decay. NaN stands for a view."""
        return ATTENTION + (1 - ATTENTION) * self._liked(ratings)

    def _liked(self, ratings: Floats) -> Mask:
        lowest, highest = self.interactions.scale
        return ratings > (self.interactions.standardisation()[0] if lowest < highest else -np.inf)

    @cached_property
    def _parts(self) -> tuple[Floats, Floats]:
        """Each item's score for being known, and what its likes add to that."""
        data = self.interactions
        ratings, liked = data.ratings, self._liked(data.ratings.values)
        weights = self.weights(ratings)
        known = np.bincount(ratings.indices, weights, data.n_items)
        known = known + np.bincount(data.seen.indices, self.weights(data.seen), data.n_items)
        return ATTENTION * known, (1 - ATTENTION) * np.bincount(ratings.indices, weights * liked, data.n_items)

    @cached_property
    def _ranking(self) -> tuple[Floats, Indices]:
        scores = np.add(*self._parts)
        return scores, np.argsort(-scores, kind="stable")


class Trending(Popular[TrendingSettings]):
    """The same, with each rating and view halved for every `half_life` days of its age."""

    defaults = TrendingSettings()
    reasons = ("recent_attention", "recent_likes")

    @classmethod
    def learn(cls, interactions: Interactions, settings: TrendingSettings, seed: int) -> State:
        return {"strays": stray_dates(interactions.dates.values)}

    @cached_property
    def clock(self) -> Clock:
        return Clock.of(self.interactions.dates.values, self.state["strays"])

    def weights(self, events: CSR) -> Floats:
        dates, clock = self.interactions.dates, self.clock
        # An undated event is as old as the oldest dated one, so a few new dates don't erase an undated history.
        oldest = clock.readings[0]
        ages = np.minimum(clock.ages(dates.at(events.row_indices(), events.indices)), oldest)
        return np.asarray(0.5 ** (ages / self.settings.half_life))
