"""Ratings, views and trust as implicit feedback: likes with their ages, trustees and followers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.data.clock import Clock, today
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.sparse.csr import CSR

NEUTRAL = 0.5  # an item that was seen but not rated
LOW_SHARE, LOW_DEVIATIONS = 0.2, 0.5  # a dislike is this low on the scale, and this far below the mean
MOST_ITEMS = 200  # of one person's, that signals look at
LATEST_ITEMS = 50  # of one person's, that signals look at in any case
MOST_PEOPLE = 64  # of a user's trustees, and of their followers


@dataclass(frozen=True, eq=False)
class ImplicitFeedback:
    """One row for each user."""

    users: Indices
    likes: CSR  # every item rated, seen or dismissed, from 0 for a dislike to 1 for a like
    ages: Floats  # of each like, in horizons; infinite with no date
    trustees: CSR
    followers: CSR
    distrusted: CSR

    def take(self, rows: Indices) -> ImplicitFeedback:
        ages = self.likes.with_values(self.ages).take(rows)
        people = (part.take(rows) for part in (self.trustees, self.followers, self.distrusted))
        return ImplicitFeedback(self.users[rows], self.likes.take(rows), ages.values, *people)

    def where(self, kept: Mask) -> ImplicitFeedback:
        """With only the likes marked True."""
        if kept.all():
            return self
        some = replace(self, likes=self.likes.where(kept), ages=self.ages[kept])
        if "contacts" in vars(self):  # the people are the same
            vars(some)["contacts"] = self.contacts
        return some

    @cached_property
    def sampled(self) -> ImplicitFeedback:
        trustees, followers = (part.subsampled(MOST_PEOPLE) for part in (self.trustees, self.followers))
        some = self.where(self.likes.evenly_spread(MOST_ITEMS) | self._is_latest)
        return replace(some, trustees=trustees, followers=followers)

    @cached_property
    def positive(self) -> ImplicitFeedback:
        """The sample without dislikes, which are never a reason to recommend more of the same."""
        return self.sampled.where(self.sampled.likes.values > 0)

    @cached_property
    def latest(self) -> ImplicitFeedback:
        """Each user's last dated items, without dislikes."""
        return self.where(self._is_latest & (self.likes.values > 0))

    @cached_property
    def items(self) -> CSR:
        """The positive items, each user's as a row of length 1."""
        return unit_rows(self.positive.likes)

    @cached_property
    def contacts(self) -> CSR:
        """Those whom each user trusts, and the others who trust that user."""
        return self.trustees.merged(self.followers.without(self.trustees))

    @cached_property
    def idle(self) -> Floats:
        """The age of each user's last dated item."""
        least = np.full(self.likes.n_rows(), np.inf)
        np.minimum.at(least, self.likes.row_indices(), self.ages)
        return least

    @cached_property
    def ages_before_last(self) -> Floats:
        """Of each like, counted back from its user's last dated one."""
        return np.asarray(self.ages - self.likes.filled(self.idle).values)

    def degrees(self, influence: Floats) -> Floats:
        """Each user's contacts, counted by their influence."""
        return self.contacts.sums(influence[self.contacts.indices])

    def decayed(self, half_life: float) -> CSR:
        """The cells of `likes`, each holding 2^(-age / half-life)."""
        return self.likes.with_values(np.exp2(-self.ages / half_life))

    @cached_property
    def _is_latest(self) -> Mask:
        latest = np.isfinite(self.ages)
        if self.likes.sizes().max(initial=0) > LATEST_ITEMS and latest.any():
            rows = self.likes.row_indices()
            latest[np.lexsort((self.ages, rows))] &= np.arange(len(rows)) - self.likes.indptr[rows] < LATEST_ITEMS
        return latest


class FeedbackScale(NamedTuple):
    """How one community's ratings become likes, and its dates become ages."""

    mean: float
    deviation: float
    dislike: float  # the highest rating that is one
    clock: Clock
    horizon: float  # in days

    @classmethod
    def of(cls, interactions: Interactions, standardisation: Floats, clock: Clock, horizon: float) -> FeedbackScale:
        (mean, deviation), (low, high) = standardisation, interactions.scale
        dislike = min(low + LOW_SHARE * (high - low), mean - LOW_DEVIATIONS * deviation)
        if low <= 0 < high:  # a 0 or a thumb down is one even where most ratings are
            dislike = max(dislike, low)
        return cls(mean, deviation, dislike, clock, horizon)

    def ages(self, days: Floats) -> Floats:
        return self.clock.ages(days) / self.horizon

    def release_ages(self, days: Floats) -> Floats:
        """An item that is due only in the far future isn't new yet."""
        return np.where(days > today() + self.horizon, np.inf, self.ages(days))

    def feedback(self, query: UserHistories, interactions: Interactions) -> ImplicitFeedback:
        """A like is (1 + tanh z) / 2, where z is the standardised rating. Unknown ids are left out."""
        stars, trust = query.ratings.values, query.trust
        likes = query.ratings.with_values(
            (1 + np.tanh((stars - self.mean) / self.deviation)) / 2 * (stars > self.dislike)
        )
        if len(query.seen.values):
            likes = likes.merged(query.seen.with_values(np.full(len(query.seen.values), NEUTRAL)))
        if len(query.dismissed.values):  # a rating says more than a dismissal, and a view says less
            dismissed = query.dismissed.without(query.ratings)
            likes = likes.without(dismissed).merged(dismissed.with_values(np.zeros(len(dismissed.values))))
        likes = likes.where(likes.indices < interactions.n_items - 1)
        days = query.dates.at(likes.row_indices(), likes.indices) if len(query.dates.values) else likes.values * np.nan
        followers = interactions.trusters.take(query.users) if query.followers is None else query.followers
        known, distrusted = interactions.n_users - 1, trust.where(trust.values <= 0)
        followers = followers.without(distrusted) if len(distrusted.values) else followers
        trustees, followers = (each.where((each.values > 0) & (each.indices < known)) for each in (trust, followers))
        return ImplicitFeedback(query.users, likes, self.ages(days), trustees, followers, distrusted)


def unit_rows(rows: CSR) -> CSR:
    """The same cells, with equal values that give each row a length of 1."""
    return rows.filled(np.maximum(rows.sizes(), 1) ** -0.5)
