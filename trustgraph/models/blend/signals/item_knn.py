"""From a user's items to others that the same people have."""

import numpy as np
lazy from scipy.linalg import inv
lazy from scipy.sparse import csr_array

from trustgraph.data.interactions import UserHistories
from trustgraph.models.base import Contribution, State
from trustgraph.models.blend.signals.base import LINKS, LinkSignal, link_counts, rating_of
from trustgraph.models.blend.signals.corpus import FLOOR, MEMORY, Corpus
from trustgraph.models.blend.signals.feedback import ImplicitFeedback
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.products import top_k_product

HEAD = 200, 3000  # the least and the most items in EASE, whose cost is cubic
HEAD_COUNT = 8
RIDGE = 22.0
SPAN = 10  # how many of a user's items before and after one count as near it
INTEREST = 0.25  # an item from this many horizons before a user's last one counts half


class ItemKNN(LinkSignal):
    name, key, cause, weight = "similar", "similar", "similar_item", 1.0

    @classmethod
    def build(cls, data: Corpus, rng: np.random.Generator) -> State:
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
    def build(cls, data: Corpus, rng: np.random.Generator) -> State:
        head = np.argsort(-data.demand, kind="stable")[: np.clip(np.count_nonzero(data.counts >= HEAD_COUNT), *HEAD)]
        rows = data.faded.with_values(np.sqrt(data.faded.values))
        rows = rows.scaled(np.sqrt(data.influence / np.sqrt(rows.sizes() + 10)))
        matrix = rows.to_scipy(data.n_items)[:, head]
        gram = (matrix.T @ matrix).astype(np.float32).toarray()
        np.fill_diagonal(gram, gram.diagonal() + RIDGE)
        weights = np.ascontiguousarray(inv(gram, overwrite_a=True))
        weights /= -weights.diagonal()
        np.fill_diagonal(weights, 0)
        last = min(LINKS, len(head) - 1)
        kept = np.array([np.argpartition(-np.abs(row), last)[:LINKS].copy() for row in weights])
        values = np.take_along_axis(weights, kept, 1).ravel()
        table = CSR.of(np.repeat(head, kept.shape[1]), head[kept].ravel(), values, data.n_items)
        return table.where(np.abs(table.values) > 1e-7).astype(np.float16).named(cls.key)


class NextItems(ItemKNN):
    """From a user's latest items to those that others went on to, or had just had."""

    name, key, weight, dated = "next_items", "next_items", 1.0, True

    @classmethod
    def build(cls, data: Corpus, rng: np.random.Generator) -> State:
        dated = data.sampled.where(np.isfinite(data.sampled.ages) & (data.sampled.likes.values > 0))
        users, faded = dated.likes.row_indices(), FLOOR + dated.decayed(MEMORY).values
        order = np.lexsort((rng.random(len(users)), -dated.ages, users))
        items, ages, weights = dated.likes.indices[order], dated.ages[order], (faded * data.influence[users])[order]
        links = []
        for step in range(1, SPAN + 1):
            first = np.flatnonzero(users[step:] == users[: max(len(users) - step, 0)])
            then = first + step
            near = weights[then] / step**0.5 / (1 + ages[first] - ages[then])
            links += [(items[first], items[then], near), (items[then], items[first], near / 2)]
        sources, targets, values = map(np.concatenate, zip(*links, strict=True))
        pairs = csr_array((values, (sources, targets)), (data.n_items, data.n_items))
        rows = CSR(pairs.indptr.astype(np.int64), pairs.indices.astype(np.int32), pairs.data)
        rows = rows.scaled(0.3 * (rows.sums() + 30) ** -0.8)
        table = top_k_product(rows, CSR.identity(data.n_items), link_counts(data.counts), data.n_items)
        return table.astype(np.float16).named(cls.key)

    def fold_in(self, feedback: ImplicitFeedback) -> CSR:
        latest = feedback.latest
        weights = latest.likes.with_values(1 / (1 + latest.ages_before_last / INTEREST))
        return weights.scaled(np.maximum(weights.sums(), 1) ** -0.5)
