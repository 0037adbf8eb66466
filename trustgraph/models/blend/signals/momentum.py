"""What is in demand now, how new it is, and how active the user has been lately."""

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import UserHistories
from trustgraph.models.base import Contribution, State
from trustgraph.models.blend.signals.base import Signal
from trustgraph.models.blend.signals.corpus import MEMORY, RECENT, Corpus
from trustgraph.models.blend.signals.feedback import NEUTRAL, ImplicitFeedback
from trustgraph.models.blend.tables import stored_property

HALF_LIVES = (1 / 20, 1 / 6, 1 / 2, RECENT, MEMORY)  # in horizons; the network weighs them
TICK = 0.05  # ages below this, in horizons, count alike
OLD = 60.0  # and so do those above this


class Momentum(Signal):
    """The item's decayed counts, and the ages of its release and its last rating."""

    name, cause, dated = "momentum", "trending", True
    phrase = "how many people have liked it lately"

    def __init__(self, data: Corpus, state: State) -> None:
        super().__init__(data, state)
        self.prior, self.absent = self._table[:, 0].copy(), self._table[-1, :, None]

    @stored_property
    def _table(self) -> Floats:
        data = self.data
        likes, last = data.feedback.likes, np.full(data.n_items, np.inf)
        np.minimum.at(last, likes.indices, np.where(data.credible, data.feedback.ages, np.inf))
        usual = np.linalg.norm(data.demand + 0.02) / np.linalg.norm(data.counts + 0.1)  # keeps scores of one size
        prior = (data.demand + 0.02) / data.exposure / usual
        casual = likes.filled((1 + data.feedback.decayed(MEMORY).sums()) ** -0.5).values
        trends = [*map(data.trend, HALF_LIVES), data.trend(RECENT, casual), data.trend(1 / 2, casual), data.demand]
        columns = prior, *np.log(np.add(trends, 0.05)), log_age(item_ages(data)), log_age(last)
        return np.column_stack(columns).astype(np.float32)

    def values(self, users: object, items: Indices) -> Floats:
        return self._table.take(items, axis=0).swapaxes(1, 2)

    def factor(self, values: Floats) -> Floats:
        return values[:, 0]

    def features(self, values: Floats, items: Indices) -> list[Floats]:
        return super().features(values[:, 1:], items)

    def explain(self, users: object, query: UserHistories, item: int) -> list[Contribution]:
        """An item has momentum without likes too: from its other ratings and views, or else from its release."""
        likes = self.data.feedback.likes
        given = likes.values[likes.indices == item]
        kind = "trending" if np.any(given > NEUTRAL) else "recent_attention" if len(given) else "release"
        return [Contribution(kind, 1.0)]


class UserRecency(Signal):
    """How long the user has been idle, how busy they were, and how new their items were when they chose them."""

    name, dated = "user_recency", True

    @stored_property
    def _item_ages(self) -> Floats:
        return np.asarray(np.minimum(item_ages(self.data), 2 * OLD))

    def fold_in(self, feedback: ImplicitFeedback) -> Floats:
        latest = feedback.latest
        novelty = log_age(np.maximum(self._item_ages[latest.likes.indices] - latest.ages, 0))
        columns = (
            log_age(latest.idle),
            np.log1p(latest.decayed(RECENT).sums()),
            latest.likes.sums(novelty - 1) / (latest.likes.sizes() + 2),
        )
        return np.stack(columns, axis=1, dtype=np.float32)

    def values(self, users: Floats, items: Indices) -> Floats:
        return users[:, :, None]


def item_ages(data: Corpus) -> Floats:
    """Since each item's release or its first rating, whichever came first. With neither, it counts as old."""
    assert data.released is not None
    first = np.where(np.isfinite(data.released), data.released, -1.0)
    np.maximum.at(first, data.feedback.likes.indices, np.where(data.credible, data.feedback.ages, -1))
    return np.where(first < 0, np.inf, first)


def log_age(ages: Floats) -> Floats:
    return np.asarray(np.log(np.minimum(ages, OLD) + TICK))
