"""Everyone's feedback at one time, with the counts and tables that signals share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from trustgraph._util.arrays import Floats, Mask
from trustgraph.data.interactions import Interactions
from trustgraph.models.base import State
from trustgraph.models.blend.signals.feedback import ImplicitFeedback
from trustgraph.models.blend.tables import stored_property
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.influence import Influence

LONGEST_ROW = 1000
SHRINKAGE = 5.0
RECENT = 1.5  # the half-life of recent likes, in horizons
MEMORY = 6.0  # that of the likes behind links
DEMAND_POWER = 1.7  # demand fades by a power law: quickly at first, and slowly later
FLOOR = 0.05  # what is left of a like behind links, however old
CREDIBLE = 0.25
FULL_SHARE = 0.3  # a crowd not far over its limit is mostly newcomers finding a hit, so it counts in full for demand
RELEASE = 0.5  # how many likes an item's release counts as


@dataclass(frozen=True, eq=False)
class Corpus:
    """Every count is a sum of influence, so an account with none leaves no trace."""

    interactions: Interactions
    feedback: ImplicitFeedback
    influence: Floats
    shares: CSR  # see `Influence`
    degrees: Floats  # each user's contacts
    released: Floats | None  # each item's age in horizons, infinite if unknown; None where the ranker ignores time
    tables: State | None = None  # see `stored_property`
    name: ClassVar[str] = "corpus"

    @property
    def n_items(self) -> int:
        return self.interactions.n_items

    @stored_property
    def activity(self) -> Floats:
        return self.feedback.likes.sizes()

    @cached_property
    def weights(self) -> Floats:
        """The influence behind each like."""
        shares = self.shares.with_values(np.minimum(self.shares.values / FULL_SHARE, 1) ** 2)
        return Influence(self.influence, shares).weights(self.feedback.likes)

    @cached_property
    def credible(self) -> Mask:
        """The likes that are believed enough to tell when an item was first or last wanted."""
        return self.weights >= CREDIBLE

    @stored_property
    def counts(self) -> Floats:
        return self.item_sums(1.0)

    @stored_property
    def liking(self) -> Floats:
        return self.item_means(self.feedback.likes.values)

    @stored_property
    def rater_activity(self) -> Floats:
        return self.item_means(np.repeat(np.log1p(self.activity), self.activity))

    @stored_property
    def demand(self) -> Floats:
        """How much each item is wanted now: its trend, or with no dates its count."""
        if self.released is None:
            return self.counts
        return self._decayed_count(lambda ages: (1 + ages) ** -DEMAND_POWER)

    @stored_property
    def exposure(self) -> Floats:
        """The part of demand that links already hold, since a well-known item has more of them."""
        return self.counts + 0.1 if self.released is None else np.sqrt(self.counts + 1)

    def item_sums(self, values: Floats | float) -> Floats:
        """Of values given like by like."""
        return np.bincount(self.feedback.likes.indices, self.weights * values, self.n_items).astype(np.float64)

    def item_means(self, values: Floats) -> Floats:
        """Shrunken towards the mean of all, which an item with no likes therefore holds."""
        prior = (self.weights @ values + 1) / (self.weights.sum() + 1)
        return np.asarray((self.item_sums(values) + SHRINKAGE * prior) / (self.counts + SHRINKAGE), np.float32)

    def trend(self, half_life: float, weights: Floats | float = 1.0) -> Floats:
        """Each item's decayed count, in which a lukewarm rating counts for less and a dislike for nothing."""
        return self._decayed_count(lambda ages: np.exp2(ages / -half_life), weights)

    def _decayed_count(self, decay: Callable[[Floats], Floats], weights: Floats | float = 1.0) -> Floats:
        assert self.released is not None
        sums = self.item_sums(weights * self._warmth * decay(self.feedback.ages))
        return np.asarray(sums + RELEASE * decay(self.released))

    @cached_property
    def _warmth(self) -> Floats:
        likes = self.feedback.likes.values
        return np.asarray((0.3 + 0.7 * likes) * (likes > 0))

    @cached_property
    def sampled(self) -> ImplicitFeedback:
        return self.feedback.where(self.feedback.likes.evenly_spread(LONGEST_ROW))

    @cached_property
    def faded(self) -> CSR:
        """User → a sample of their items, each holding 1, or less as it ages."""
        decayed = self.sampled.decayed(MEMORY)
        return decayed.with_values(np.ones_like(decayed.values) if self.released is None else FLOOR + decayed.values)

    @cached_property
    def targets(self) -> CSR:
        """`faded`, with a slight lean to popular items. It settles ties, which would otherwise go by number."""
        return self.faded.with_values(self.faded.values * (1 + 0.01 * np.log1p(self.counts[self.faded.indices])))

    @cached_property
    def raters(self) -> CSR:
        """Item → users, of whom the busy count for less."""
        return self.faded.filled(self.influence / np.sqrt(self.activity + 10)).transposed(self.n_items)

    @stored_property
    def votes(self) -> CSR:
        """User → a sample of their likes, of which a busy user's count for less."""
        return as_table(self.feedback.positive.likes.scaled((self.activity + 10) ** -0.5))

    @stored_property
    def recent_votes(self) -> CSR:
        """The same for their latest likes, as they decay."""
        latest = self.feedback.latest
        decayed = latest.decayed(RECENT)
        votes = decayed.with_values(decayed.values * latest.likes.values).scaled((decayed.sums() + 3) ** -0.5)
        return as_table(votes.where(decayed.values > 0.01))


def as_table(rows: CSR) -> CSR:
    """Copied where the state is read-only, so that all tables have one type in a kernel."""
    return CSR(*(np.require(each, requirements=("C", "A", "W")) for each in rows.astype(np.float32)))
