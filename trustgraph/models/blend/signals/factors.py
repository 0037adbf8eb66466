"""Latent factors from truncated SVDs. A user is folded in as the sum of their items' and contacts' factors."""

from typing import ClassVar

import numpy as np
lazy from scipy.sparse import csr_array, diags_array, hstack

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import vector_kernel
from trustgraph.models.base import State
from trustgraph.models.blend.signals.base import Signal, padded, signed_log
from trustgraph.models.blend.signals.corpus import Corpus
from trustgraph.models.blend.signals.feedback import ImplicitFeedback
from trustgraph.models.blend.signals.statistics import biases_and_residuals
from trustgraph.models.blend.tables import stored_property
from trustgraph.sparse.csr import CSR
lazy from trustgraph.sparse.svd import randomised_svd

RANKS = frozendict(tastes=64, opinions=8)
TASTE_RANKS = 3, 8, 24, 64  # the leading factors are broad tastes, and are a signal at each of these cuts
ITERATIONS = 8
LEAST_COUNT = 3.5  # for factors of one's own
CONTACT_WEIGHT = 0.3  # beside an item's


class Factors(Signal):
    """`places` gives the row of factors of each item, then of each person. Rare ones share row 0, all zeros."""

    cause = "taste"
    key: ClassVar[str]
    shrinkage: ClassVar[float]  # a user's vector counts for less where it is shorter than this

    def __init__(self, data: Corpus, state: State) -> None:
        super().__init__(data, state)
        self.factors = state[self.key].astype(np.float32)
        of_items, of_users = np.split(state["places"], [-len(state["influence"])])
        self.ranks = np.minimum(state.get(f"{self.key}/ranks", [RANKS[self.key]]), self.factors.shape[1])
        self.places = np.append(padded(of_items, data.n_items), padded(of_users, len(data.influence)))

    def values(self, users: CSR, items: Indices) -> Floats:
        places = self.places[users.indices]
        weights = CSR(users.indptr, places, users.values * self.state["place_weights"][places])
        return folded_products(weights, self.factors, self.ranks, self.places[items], self.shrinkage)


class Taste(Factors):
    """Factorises the users' rows [items | contacts]."""

    name, key, shrinkage = "taste", "tastes", 1e-6

    @stored_property
    def _table(self) -> Floats:
        norms = np.stack([np.linalg.norm(self.factors[:, :rank], axis=1) for rank in self.ranks])
        return np.concatenate([1 / (norms + 1e-6), np.log(norms + 0.1)]).T.copy()

    @classmethod
    def build(cls, data: Corpus, rng: np.random.Generator) -> State:
        """Builds the opinions too, which share the places and the weights."""
        counts = np.append(data.counts, data.degrees)
        known, places = np.flatnonzero(counts >= LEAST_COUNT), np.zeros(len(counts), np.int32)
        places[known] = np.arange(1, len(known) + 1)
        columns = (np.append(np.ones(data.n_items), CONTACT_WEIGHT * data.influence) * (counts + 15) ** -0.45)[known]
        rows = np.sqrt(data.influence) * (data.faded.sizes() + CONTACT_WEIGHT * data.degrees + 15) ** -0.4
        state: State = {"places": places, "place_weights": np.append(0, columns).astype(np.float32)}
        state["tastes/ranks"] = np.array(TASTE_RANKS)
        for (key, rank), matrix_of in zip(RANKS.items(), (_tastes, _opinions), strict=True):
            weighted = (matrix_of(data, rows)[:, known] @ diags_array(columns)).astype(np.float32)
            vectors, singular = randomised_svd(weighted, rank, rng, ITERATIONS)
            vectors *= singular / singular.max(initial=1e-10) * np.sqrt(len(known) / rank)
            state[key] = np.pad(vectors, ((1, 0), (0, 0))).astype(np.float16)
        return state

    def fold_in(self, feedback: ImplicitFeedback) -> CSR:
        likes, contacts = feedback.items, feedback.sampled.contacts
        both = likes.merged(contacts._replace(indices=contacts.indices + self.data.n_items))
        return both.with_values(np.ones(len(both.indices)))

    def features(self, values: Floats, items: Indices) -> list[Floats]:
        of_items, count = self._table.take(self.places[items], axis=0).transpose(2, 0, 1), len(self.ranks)
        dots = values.swapaxes(0, 1)
        return [*signed_log(3 * dots), *(dots * of_items[:count]), *of_items[count:]]


class Opinion(Factors):
    """Factorises what people liked more or less than expected."""

    name, key, shrinkage = "opinion", "opinions", 0.3

    def fold_in(self, feedback: ImplicitFeedback) -> CSR:
        return biases_and_residuals(feedback.sampled.likes, self.data.liking)[1]

    def features(self, values: Floats, items: Indices) -> list[Floats]:
        return [signed_log(values[:, 0])]


def _tastes(data: Corpus, rows: Floats) -> csr_array[np.float64]:
    items = data.faded.with_values(np.sqrt(data.faded.values)).scaled(rows).to_scipy(data.n_items)
    return hstack((items, data.feedback.contacts.filled(rows).to_scipy(len(rows))), "csr")


def _opinions(data: Corpus, rows: Floats) -> csr_array[np.float64]:
    return biases_and_residuals(data.sampled.likes, data.liking)[1].scaled(rows).to_scipy(data.n_items + len(rows))


@vector_kernel
def folded_products(weights: CSR, factors: Floats, ranks: Indices, wanted: Indices, shrinkage: float) -> Floats:
    """p · factors[w] / √(p·p + shrinkage²) for each w in row u of `wanted`, where p = Σ_c weights(u,c) · factors[c].

    Gives [u, r, w], over the first `ranks[r]` factors. The ranks rise.
    """
    dots = np.zeros((len(wanted), len(ranks), wanted.shape[1]), np.float32)
    scales = np.empty(len(ranks), np.float32)
    for row in range(len(wanted)):
        user = np.zeros(factors.shape[1], np.float32)
        for cell in range(weights.indptr[row], weights.indptr[row + 1]):
            vector, weight = factors[weights.indices[cell]], np.float32(weights.values[cell])
            for k in range(len(user)):
                user[k] += weight * vector[k]
        for level, rank in enumerate(ranks):
            scales[level] = 1 / np.sqrt(shrinkage**2 + np.square(user[:rank]).sum())
        for place in range(wanted.shape[1]):
            vector, dot, first = factors[wanted[row, place]], np.float32(0), np.uint64(0)
            for level in range(len(ranks)):
                for k in range(first, np.uint64(ranks[level])):  # unsigned, so that the loop becomes vector code
                    dot += user[k] * vector[k]
                dots[row, level, place], first = dot * scales[level], np.uint64(ranks[level])
    return dots
