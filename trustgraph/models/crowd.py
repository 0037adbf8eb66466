"""Everyone's likes and views, as the tables behind similar items, trending lists and reasons. None needs a fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.data.clock import today
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.popularity import Trending
from trustgraph.sparse.csr import CSR, indptr_of
from trustgraph.trust.shilling.influence import Influence
from trustgraph.trust.shilling.limits import SUSPECT

LIKE, VIEW, LUKEWARM = 1.0, 0.5, 0.3  # the warmth of each; a dislike has none
MILD_LIKE = 0.7  # what a like below the mean adds to similarity
LIKE_SHARE = 0.7  # a like is this high on the scale
MOST_STARS, LIKE_DEVIATIONS = 10, 2.0  # or, on a longer scale such as a count of plays, this far above the mean
DISLIKE_SHARE = 0.4  # of the way from the lowest rating to a like
STALE = 2**-4  # an event that has decayed further is no part of a trend in a web of trust
MOST_CELLS = 50_000  # of other people's rows, that one question adds up


@dataclass(frozen=True, eq=False)
class Crowd:
    """An event is a rating or a view. Each array over events follows the cells of `events`."""

    trending: Trending
    influence: Influence

    @property
    def interactions(self) -> Interactions:
        return self.trending.interactions

    @cached_property
    def least_like(self) -> float:
        (low, high), (mean, deviation) = self.interactions.scale, self.interactions.standardisation()
        return min(low + LIKE_SHARE * (high - low), mean + LIKE_DEVIATIONS * deviation if high > MOST_STARS else high)

    def warmth(self, ratings: Floats) -> Floats:
        low = self.interactions.scale[0]
        disliked = ratings < low + DISLIKE_SHARE * (self.least_like - low)
        return np.where(ratings >= self.least_like, LIKE, np.where(disliked, 0.0, LUKEWARM))

    @cached_property
    def events(self) -> CSR:
        """User → items, with the rating, or NaN for a view."""
        ratings, seen = self.interactions.ratings, self.interactions.seen
        return ratings.merged(seen.with_values(seen.values * np.nan)) if len(seen.indices) else ratings

    @cached_property
    def warmths(self) -> Floats:
        """There is none from someone who has dismissed the item, or from a campaign, which no reason may count."""
        events, dismissed = self.events, self.interactions.dismissed
        warmths = np.where(np.isnan(events.values), VIEW, self.warmth(events.values)) * (self.weights >= SUSPECT)
        if len(dismissed.indices):
            warmths[dismissed.holds(events.row_indices(), events.indices)] = 0
        return warmths

    @cached_property
    def weights(self) -> Floats:
        """How far each event is believed."""
        return self.influence.weights(self.events)

    @cached_property
    def decays(self) -> Floats:
        return self.trending.weights(self.events)

    @cached_property
    def likes(self) -> CSR:
        """User → items, with warmth times weight."""
        mild = (self.warmths == LIKE) & (self.events.values < self.interactions.standardisation()[0])
        return self.events.with_values(np.where(mild, MILD_LIKE, self.warmths) * self.weights)

    @cached_property
    def popularity(self) -> Floats:
        return self.item_sums(self.likes.values)

    @cached_property
    def audience(self) -> CSR:
        """Item → users, with the number of each event."""
        items = self.events.indices
        cells = np.sort(items.astype(np.int64) << 32 | np.arange(len(items))) & 0xFFFF_FFFF
        sizes = np.bincount(items, minlength=self.interactions.n_items)
        return CSR(indptr_of(sizes), self.events.row_indices()[cells], cells)

    @cached_property
    def trend_votes(self) -> CSR:
        """User → items, with what each event adds to a trending score."""
        return self.events.with_values(self.trending.worth(self.events.values) * self.decays * self.weights)

    @cached_property
    def trend(self) -> Floats:
        return self.item_sums(self.trend_votes.values)

    @cached_property
    def recent_votes(self) -> CSR:
        """`trend_votes` for likes and views alone, unless they are stale."""
        return self.events.with_values(self.trend_votes.values * ((self.warmths >= VIEW) & (self.decays >= STALE)))

    @cached_property
    def lately(self) -> Mask:
        """The events within a half-life of the data's last date."""
        dates = self.interactions.dates
        days = dates.at(self.events.row_indices(), self.events.indices)
        return (days >= self.last_day - self.trending.settings.half_life) & (days <= self.last_day)

    @cached_property
    def last_day(self) -> float:
        """The data's own present, or today if it has no dates."""
        days = self.interactions.dates.values
        days = days[~np.isin(days, self.trending.clock.strays)]
        return float(days.max()) if len(days) else today()

    @cached_property
    def fans(self) -> Floats:
        """How many have liked or seen each item."""
        return self.item_sums(self.warmths >= VIEW)

    @cached_property
    def n_active(self) -> int:
        return int(np.count_nonzero(self.sizes))

    def item_sums(self, values: Floats) -> Floats:
        return np.bincount(self.events.indices, values, self.interactions.n_items).astype(np.float64, copy=False)

    def pooled(self, table: CSR, people: Indices, weights: Floats) -> Floats:
        """Σ weight(u) · table(u,i) for each item, over the weightiest people whose rows fill MOST_CELLS."""
        order = np.argsort(-weights, kind="stable")
        order = order[indptr_of(self.sizes[people[order]])[:-1] < MOST_CELLS]
        rows = table.take(people[order]).scaled(weights[order])
        return np.bincount(rows.indices, rows.values, self.interactions.n_items).astype(np.float64, copy=False)

    @cached_property
    def sizes(self) -> Indices:
        return self.events.sizes()


def distrusted(query: UserHistories) -> Indices:
    """By the one user in the query."""
    return query.trust.indices[query.trust.values <= 0]


def trustees(query: UserHistories, interactions: Interactions) -> tuple[Indices, Floats]:
    """The known people whom the one user in the query trusts, in rising order, and how much."""
    people, trust = query.trust.row(0)
    kept = (trust > 0) & (people < interactions.n_users - 1) & (people != query.users[0])
    return people[kept], trust[kept]


def best_items(scores: Floats, allowed: Mask, n: int) -> CSR:
    """One row of the `n` allowed items with the highest scores, which are never negative. Ties go to the lower item."""
    scores = np.where(allowed, scores, -1.0)
    sample = scores[:: max(1, len(scores) // (100 * n))]  # its nth best is a cheap bound on the nth best of all
    least = np.sort(sample)[-n] if len(sample) >= n else 0.0
    items = np.flatnonzero(scores >= max(least, 0.0))
    items = items[np.argsort(-scores[items], kind="stable")[:n]]
    return CSR(np.array([0, len(items)]), items.astype(np.int32), scores[items])
