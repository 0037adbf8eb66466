"""From a user's items to others that the same people have."""

import numpy as np
lazy from scipy.linalg import inv

from trustgraph.data.interactions import UserHistories
from trustgraph.models.base import Contribution, State
from trustgraph.models.blend.signals.base import LINKS, LinkSignal, TrainingData, link_counts, rating_of
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.products import top_k_product

HEAD = 200, 3000  # the least and the most items in EASE, whose cost is cubic
HEAD_COUNT = 8
RIDGE = 22.0


class ItemKNN(LinkSignal):
    name, key, cause, weight = "similar", "similar", "similar_item", 1.0

    @classmethod
    def build(cls, data: TrainingData, rng: np.random.Generator) -> State:
        raters, n_items = data.raters.scaled((data.counts + 10) ** -0.7), data.n_items
        table = top_k_product(raters, data.targets, link_counts(data.counts), n_items, CSR.identity(n_items))
        return table.astype(np.float16).named(cls.key)

    def explain(self, users: CSR, query: UserHistories, item: int) -> list[Contribution]:
        return [
            Contribution("similar_item", self.weight * term, item=other, rating=rating_of(query.ratings, 0, other))
            for other, term in zip(users.indices.tolist(), self.terms(users, item).tolist(), strict=True)
        ]


class EASE(ItemKNN):
    """Steck (2019), on the most rated items: B = I - P / diag(P), with P = (XᵀWX + λI)⁻¹. W discounts busy users."""

    name, key, weight = "ease", "regression", 1.3

    @classmethod
    def build(cls, data: TrainingData, rng: np.random.Generator) -> State:
        head = np.argsort(-data.counts, kind="stable")[: np.clip(np.count_nonzero(data.counts >= HEAD_COUNT), *HEAD)]
        rows = data.sampled.filled(np.sqrt(data.influence / np.sqrt(data.sampled.sizes() + 10)))
        matrix = rows.to_scipy(data.n_items)[:, head]
        gram = (matrix.T @ matrix).astype(np.float32).toarray()
        np.fill_diagonal(gram, gram.diagonal() + RIDGE)
        weights = np.ascontiguousarray(inv(gram, overwrite_a=True))
        weights /= -weights.diagonal()
        np.fill_diagonal(weights, 0)
        kept = np.argpartition(-np.abs(weights), min(LINKS, len(head) - 1), axis=1)[:, :LINKS]
        values = np.take_along_axis(weights, kept, 1).ravel()
        table = CSR.of(np.repeat(head, kept.shape[1]), head[kept].ravel(), values, data.n_items)
        return table.where(np.abs(table.values) > 1e-7).astype(np.float16).named(cls.key)
