"""What the users with the most items in common like."""

import numpy as np

from trustgraph.models.base import State
from trustgraph.models.blend.signals.base import PeopleSignal
from trustgraph.models.blend.signals.corpus import Corpus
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
