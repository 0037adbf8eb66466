"""Counts and means that describe an item or a user alone."""

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.models.base import State
from trustgraph.models.blend.signals.base import SHRINKAGE, Fitted, Signal, TrainingData
from trustgraph.models.blend.signals.feedback import ImplicitFeedback
from trustgraph.sparse.csr import CSR


class Liking(Signal):
    """The item's shrunken mean like."""

    name, cause = "liking", "liked"

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        self.absent = float(self.state["liking"][-1])

    def values(self, users: CSR, items: Indices) -> Floats:
        return self.state["liking"].take(items)

    def features(self, values: Floats, items: Indices) -> list[Floats]:
        return [4 * values]


class ItemStatistics(Signal):
    """How many have rated the item, and how active and connected they are."""

    name = "item_statistics"

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        log_counts = np.log1p(self.state["counts"] + np.float32(0.1))
        self._table = np.column_stack([log_counts, self.state["rater_activity"], self.state["rater_degree"]])

    @classmethod
    def build(cls, data: TrainingData, rng: np.random.Generator) -> State:
        of_raters = {"rater_activity": data.activity, "rater_degree": data.degrees}
        return {key: data.item_means(data.likes.filled(np.log1p(each)).values) for key, each in of_raters.items()}

    def values(self, users: CSR, items: Indices) -> Floats:
        return self._table.take(items, axis=0).swapaxes(1, 2)


class UserStatistics(Signal):
    """The user's numbers of items, trustees and followers, how popular their items are, and their bias."""

    name = "user_statistics"

    def fold_in(self, feedback: ImplicitFeedback) -> Floats:
        likes, influence = feedback.sampled.likes, self.state["influence"]
        columns = (
            np.log1p(feedback.likes.sizes()),
            *(np.log1p(each.sums(influence[each.indices])) for each in (feedback.trustees, feedback.followers)),
            likes.with_values(np.log1p(self.state["counts"][likes.indices])).means(),
            biases_and_residuals(likes, self.state["liking"])[0],
        )
        return np.column_stack(columns)

    def values(self, users: Floats, items: Indices) -> Floats:
        return users[:, :, None]


def biases_and_residuals(likes: CSR, liking: Floats) -> tuple[Floats, CSR]:
    """Each user's bias, and how much more each item was liked than its liking and that bias foretell."""
    excess = likes.values - liking[likes.indices]
    biases = likes.sums(excess) / (likes.sizes() + SHRINKAGE)
    return biases, likes.with_values(excess - biases[likes.row_indices()])
