"""Counts and means that describe an item or a user alone."""

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.models.base import State
from trustgraph.models.blend.signals.base import Signal
from trustgraph.models.blend.signals.corpus import SHRINKAGE, Corpus
from trustgraph.models.blend.signals.feedback import NEUTRAL, ImplicitFeedback
from trustgraph.models.blend.tables import stored_property
from trustgraph.sparse.csr import CSR


class Liking(Signal):
    """The item's shrunken mean like."""

    name, cause = "liking", "liked"

    def __init__(self, data: Corpus, state: State) -> None:
        super().__init__(data, state)
        self.prior, self.absent = data.liking, data.liking[-1]

    def values(self, users: CSR, items: Indices) -> Floats:
        return self.data.liking.take(items)

    def features(self, values: Floats, items: Indices) -> list[Floats]:
        return [4 * values]


class ItemStatistics(Signal):
    """How many have rated the item, and how active and connected they are."""

    name = "item_statistics"

    @stored_property
    def table(self) -> Floats:
        data = self.data
        log_counts = np.log1p(data.counts + 0.1)
        rater_degree = data.item_means(np.repeat(np.log1p(data.degrees), data.activity))
        return np.column_stack([log_counts, data.rater_activity, rater_degree]).astype(np.float32)

    def values(self, users: CSR, items: Indices) -> Floats:
        return self.table.take(items, axis=0).swapaxes(1, 2)


class Audience(ItemStatistics):
    """How divided the item's raters are, and how many of them are casual or have no contacts."""

    name = "audience"

    @stored_property
    def table(self) -> Floats:
        data, likes = self.data, self.data.feedback.likes.values
        shares = (4 * data.item_means(each) for each in (likes**2, likes == 0, likes > NEUTRAL))
        casual, alone = (np.repeat(each, data.activity) for each in (1 / (data.activity + 1), data.degrees == 0))
        counts = np.log(data.item_sums(casual) + 0.05), np.log(data.item_sums(alone) + 0.3)
        return np.column_stack([*shares, *counts]).astype(np.float32)


class UserStatistics(Signal):
    """The user's numbers of items, trustees and followers, how popular their items are, and their bias."""

    name = "user_statistics"

    def fold_in(self, feedback: ImplicitFeedback) -> Floats:
        likes, influence = feedback.sampled.likes, self.data.influence
        columns = (
            np.log1p(feedback.likes.sizes()),
            *(np.log1p(each.sums(influence[each.indices])) for each in (feedback.trustees, feedback.followers)),
            likes.with_values(np.log1p(self.data.counts[likes.indices])).means(),
            biases_and_residuals(likes, self.data.liking)[0],
        )
        return np.column_stack(columns)

    def values(self, users: Floats, items: Indices) -> Floats:
        return users[:, :, None]


class CompanyStatistics(UserStatistics):
    """How connected and active the user's contacts are, and how active those who rate the same items."""

    name = "company_statistics"

    def fold_in(self, feedback: ImplicitFeedback) -> Floats:
        data, likes, contacts = self.data, feedback.sampled.likes, feedback.sampled.contacts
        columns = (
            *(contacts.with_values(np.log1p(each[contacts.indices])).means() for each in (data.degrees, data.activity)),
            np.log1p(feedback.items.sizes()),
            likes.with_values(data.rater_activity[likes.indices]).means(),
            likes.sizes() == 0,
            contacts.sizes() == 0,
        )
        return np.stack(columns, axis=1, dtype=np.float32)


def biases_and_residuals(likes: CSR, liking: Floats) -> tuple[Floats, CSR]:
    """Each user's bias, and how much more each item was liked than its liking and that bias foretell."""
    excess = likes.values - liking[likes.indices]
    biases = likes.sums(excess) / (likes.sizes() + SHRINKAGE)
    return biases, likes.with_values(excess - biases[likes.row_indices()])
