"""The categories of a user's items. An item in k categories counts 1/√k in each."""

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import kernel
from trustgraph.models.base import State
from trustgraph.models.blend.signals.base import LINKS, LinkSignal, Signal
from trustgraph.models.blend.signals.corpus import MEMORY, Corpus, as_table
from trustgraph.models.blend.signals.feedback import ImplicitFeedback, unit_rows
from trustgraph.models.blend.tables import stored_property
from trustgraph.sparse.csr import CSR

HALF_LIVES = 0.5, 3.0, np.inf  # of a user's interest in a category, in horizons before their last item
DATED_WEIGHT = 10.0  # categories retrieve more where they can point to what is in demand
PRIOR = 2.0  # how many items' worth of everyone's interests each user starts with


class Category(LinkSignal):
    """Each category links to its items that are most in demand."""

    name, cause, weight = "category", "category", 0.05

    def __init__(self, data: Corpus, state: State) -> None:
        super().__init__(data, state)
        self._categories = unit_rows(data.interactions.categories)

    @stored_property
    def table(self) -> CSR:
        dated = self.data.released is not None
        demand = self.data.demand + (0.02 if dated else 1)
        members = self._categories.scaled(demand).transposed(self._categories.indices.max(initial=-1) + 1)
        best = members.scaled(1 / (members.sums() + 10)).best(LINKS)
        if dated:  # the prior brings the demand back in
            best = best.with_values(DATED_WEIGHT * best.values * (self.data.exposure / demand)[best.indices])
        return as_table(best)

    def fold_in(self, feedback: ImplicitFeedback) -> CSR:
        return categories_of(feedback.items, self._categories)


class CategoryAffinity(Signal):
    """log(the share of the user's latest items in the item's categories / everyone's), at several half-lives."""

    name, cause, dated = "category_affinity", "category", True

    def __init__(self, data: Corpus, state: State) -> None:
        super().__init__(data, state)
        self._categories = unit_rows(data.interactions.categories)

    @stored_property
    def _shares(self) -> Floats:
        demand = np.bincount(self._categories.indices, self._categories.scaled(self.data.trend(MEMORY) + 1e-3).values)
        return np.asarray(demand / max(demand.sum(), 1e-9))

    def fold_in(self, feedback: ImplicitFeedback) -> list[CSR]:
        latest = feedback.latest
        weights = (latest.likes.with_values(np.exp2(-latest.ages_before_last / half_life)) for half_life in HALF_LIVES)
        return [categories_of(each, self._categories) for each in weights]

    def values(self, users: list[CSR], items: Indices) -> Floats:
        return np.log(np.stack([category_lifts(each, self._categories, self._shares, items) for each in users], axis=1))


def categories_of(items: CSR, categories: CSR) -> CSR:
    """The product items · categories. A row holds a category once for each item in it."""
    of_items = categories.take(items.indices).scaled(items.values)
    return of_items._replace(indptr=of_items.indptr[items.indptr])


@kernel
def category_lifts(users: CSR, categories: CSR, shares: Floats, items: Indices) -> Floats:
    """The mean over each item's categories c of (users(u,c) / share(c) + PRIOR) / (Σ users(u) + PRIOR), or 1."""
    lifts, interest = np.ones(items.shape, np.float32), np.zeros(len(shares))
    for row in range(len(items)):
        total = PRIOR
        for cell in range(users.indptr[row], users.indptr[row + 1]):
            interest[users.indices[cell]] += users.values[cell] / shares[users.indices[cell]]
            total += users.values[cell]
        for place in range(items.shape[1]):
            item, shared = items[row, place], 0.0
            if item >= 0 and categories.indptr[item + 1] > categories.indptr[item]:
                for cell in range(categories.indptr[item], categories.indptr[item + 1]):
                    shared += interest[categories.indices[cell]]
                lifts[row, place] = (shared / (categories.indptr[item + 1] - categories.indptr[item]) + PRIOR) / total
        interest[users.indices[users.indptr[row] : users.indptr[row + 1]]] = 0
    return lifts
