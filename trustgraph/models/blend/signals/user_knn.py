"""What the users with the most items in common like."""

import numpy as np

from trustgraph.models.base import State
from trustgraph.models.blend.signals.base import PeopleSignal
from trustgraph.models.blend.signals.corpus import RECENT, Corpus, as_table
from trustgraph.models.blend.signals.feedback import ImplicitFeedback
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.products import top_k_product

RATERS = 200  # of an item, among whom to look for neighbours
NEIGHBOURS = 30


class UserKNN(PeopleSignal):
    name, cause, weight = "alike", "alike", 0.7

    def __init__(self, data: Corpus, state: State) -> None:
        super().__init__(data, state)
        self._raters = self.stored("raters")

    @classmethod
    def build(cls, data: Corpus, rng: np.random.Generator) -> State:
        return data.raters.scaled((data.counts + 3) ** -0.4).best(RATERS).astype(np.float16).named("raters")

    def fold_in(self, feedback: ImplicitFeedback) -> CSR:
        nearest = top_k_product(feedback.items, self._raters, NEIGHBOURS, self.table.n_rows(), feedback.distrusted)
        return nearest.with_values(nearest.values**2).where(nearest.indices != feedback.users[nearest.row_indices()])


class RecentUserKNN(UserKNN):
    """The same among those who are active now."""

    name, weight, dated = "recent_alike", 1.0, True

    def __init__(self, data: Corpus, state: State) -> None:
        super().__init__(data, state)
        latest = data.feedback.latest
        active = np.exp2(-latest.idle / RECENT) * data.influence / np.sqrt(latest.likes.sizes() + 10)
        raters = latest.likes.filled(active)
        raters = raters.where(raters.values > 1e-3).transposed(data.n_items)
        self._raters = as_table(raters.scaled((raters.sums() + 1) ** -0.4).best(RATERS))

    @classmethod
    def build(cls, data: Corpus, rng: np.random.Generator) -> State:
        return {}
