"""A conditional, factored RBM: its settings, its weights, and one mean-field pass. Nothing here needs torch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import in_blocks, kernel, vector_kernel
from trustgraph.models.base import Settings, State, require
from trustgraph.sparse.csr import CSR

STORED_KEYS = ("levels", "a", "b", "d", "visible_bias", "hidden_bias")


@dataclass(frozen=True)
class CrbmSettings(Settings):
    hidden: int = 100
    factors: int = 40
    learning_rate: float = 0.01
    max_epochs: int = 40
    device: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.hidden <= 10_000 and 1 <= self.factors <= 1_000, "hidden and factors are out of range.")
        require(self.learning_rate > 0 and self.max_epochs >= 1, "learning_rate and max_epochs must be above 0.")
        require(self.device in ("auto", "cpu", "cuda"), "device must be auto, cpu or cuda.")


class Rbm(NamedTuple):
    """W[i,k,j] = Σ_c A[i,k,c] B[c,j], for item i, level k and hidden unit j."""

    levels: Floats  # the rating that each level stands for
    a: Floats  # items × levels × factors
    b: Floats  # factors × hidden
    d: Floats  # items × hidden: the effect of having rated or seen an item at all
    visible_bias: Floats  # items × levels
    hidden_bias: Floats

    @classmethod
    def from_state(cls, state: State) -> Rbm:
        return cls(*(state[key] for key in STORED_KEYS))

    def state(self) -> State:
        return dict(zip(STORED_KEYS, self, strict=True))


def nearest_levels(levels: Floats, ratings: Floats) -> Indices:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, ratings)


def hidden_probabilities(rbm: Rbm, ratings: CSR, touched: CSR) -> Floats:
    """p(h_j = 1 | V, r) = σ(b_j + Σ_{i rated} W[i, v_i, j] + Σ_i r_i D[i,j]), for each row."""
    items, levels, factors = rbm.a.shape
    units = ratings.indices.astype(np.int64) * levels + nearest_levels(rbm.levels, ratings.values)
    inputs = _row_sums(rbm.a.reshape(items * levels, factors), ratings.indptr, units) @ rbm.b
    inputs += _row_sums(rbm.d, touched.indptr, touched.indices.astype(np.int64)) + rbm.hidden_bias
    return np.asarray(0.5 + 0.5 * np.tanh(inputs / 2))


def user_factors(rbm: Rbm, ratings: CSR, touched: CSR) -> Floats:
    """Each row's hidden probabilities, taken back through B: all that `expected_level` needs of a user."""
    return np.asarray(hidden_probabilities(rbm, ratings, touched) @ rbm.b.T, np.float32)


def expected_levels(rbm: Rbm, factors: Floats, rows: Indices, items: Indices) -> Floats:
    rows, items = rows.astype(np.int64), items.astype(np.int64)

    def block(start: int, stop: int) -> Floats:
        return _expected_levels(rbm, factors, rows[start:stop], items[start:stop])

    return np.concatenate(in_blocks(block, len(rows), "Filling in ratings", least=200_000))


def expected_columns(rbm: Rbm, factors: Floats, items: Indices) -> Floats:
    """`expected_level` for each of a few items and a few users, by one matrix product, which is far quicker."""
    logits = np.tensordot(rbm.a[items], factors, (2, 1)) + rbm.visible_bias[items, :, None]
    odds = np.exp(np.clip(logits, -80, 80)).astype(np.float64)
    return np.asarray(rbm.levels @ odds / odds.sum(axis=1))


@vector_kernel
def expected_level(levels: Floats, a: Floats, visible_bias: Floats, vector: Floats, item: int) -> float:
    """Σ_k level_k · p(v_i = k | h), where p is the softmax over k of c[i,k] + Σ_j h_j W[i,k,j]."""
    total = weighted = 0.0
    for k in range(len(levels)):
        logit = visible_bias[item, k]
        for factor in range(len(vector)):
            logit += a[item, k, factor] * vector[factor]
        odds = np.exp(min(max(logit, np.float32(-80)), np.float32(80)))
        total += odds
        weighted += odds * levels[k]
    return weighted / total


@kernel
def _expected_levels(rbm: Rbm, factors: Floats, rows: Indices, items: Indices) -> Floats:
    ratings = np.empty(len(rows))
    for pair in range(len(rows)):
        ratings[pair] = expected_level(rbm.levels, rbm.a, rbm.visible_bias, factors[rows[pair]], items[pair])
    return ratings


@kernel
def _row_sums(table: Floats, indptr: Indices, picks: Indices) -> Floats:
    sums = np.zeros((len(indptr) - 1, table.shape[1]))
    for row in range(len(sums)):
        for cell in range(indptr[row], indptr[row + 1]):
            for column in range(table.shape[1]):
                sums[row, column] += table[picks[cell], column]
    return sums
