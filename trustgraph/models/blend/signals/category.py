"""The most rated items in the categories of a user's items. An item in k categories counts 1/√k in each."""

import numpy as np

from trustgraph.models.base import State
from trustgraph.models.blend.signals.base import LINKS, Fitted, LinkSignal, TrainingData
from trustgraph.models.blend.signals.feedback import ImplicitFeedback, unit_rows
from trustgraph.sparse.csr import CSR


class Category(LinkSignal):
    name, key, cause, weight = "category", "category", "category", 0.05

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        self._categories = unit_rows(fitted.interactions.categories)

    @classmethod
    def build(cls, data: TrainingData, rng: np.random.Generator) -> State:
        n_categories = data.categories.indices.max(initial=-1) + 1
        members = unit_rows(data.categories).scaled(data.counts + 1).transposed(n_categories)
        return members.scaled(1 / (members.sums() + 10)).best(LINKS).astype(np.float16).named(cls.key)

    def fold_in(self, feedback: ImplicitFeedback) -> CSR:
        of_items = self._categories.take(feedback.items.indices).scaled(feedback.items.values)
        return of_items._replace(indptr=of_items.indptr[feedback.items.indptr])
