import numpy as np

from trustgraph.models.blend.signals.base import LinkSignal
from trustgraph.sparse.csr import CSR


class NextItem(LinkSignal):
    """Each item points to the one after it in the catalogue, as to a sequel."""

    name, key, cause, weight = "next_item", "next_item", "sequel", 50.0
    phrase = "it follows an item known to {user}"

    @classmethod
    def build(cls, data, rng):
        items = np.arange(data.n_items - 2)
        return CSR.of(items, items + 1, 1.0, data.n_items).named(cls.key)

    def fold_in(self, feedback):
        return feedback.likes
