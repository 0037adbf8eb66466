"""The interface of a signal, and the data that signals share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Contribution, State
from trustgraph.models.blend.signals.feedback import MOST_ITEMS, ImplicitFeedback
from trustgraph.models.explanations import PHRASES
from trustgraph.sparse.csr import CSR

LINKS = 100  # the most items that an item, a person or a category points to
LINKS_PER_COUNT = 6  # the rarely rated and the rarely trusted keep fewer
LONGEST_ROW = 1000
SHRINKAGE = 5.0
FAINT = 0.003  # features are linear in a sum of links below this, and logarithmic above


class TrainingData:
    """What tables are built from. Every count is a sum of influence, so an account with none leaves no trace."""

    def __init__(self, likes: CSR, contacts: CSR, categories: CSR, influence: Floats) -> None:
        self.likes, self.contacts, self.categories, self.influence = likes, contacts, categories, influence
        self.n_items, self.activity, self.sampled = categories.n_rows(), likes.sizes(), likes.subsampled(LONGEST_ROW)
        self._weights = influence[likes.row_indices()]
        self.counts = np.bincount(likes.indices, self._weights, self.n_items)
        self.degrees = contacts.sums(influence[contacts.indices])
        self.liking = self.item_means(likes.values)

    def state(self) -> State:
        shared = {"influence": self.influence, "counts": self.counts, "degrees": self.degrees, "liking": self.liking}
        return {key: array.astype(np.float32) for key, array in shared.items()}

    def item_means(self, values: Floats) -> Floats:
        """Of values given like by like, shrunken towards the mean of all, which the unknown item therefore holds."""
        prior = (self._weights @ values + 1) / (self._weights.sum() + 1)
        sums = np.bincount(self.likes.indices, self._weights * values, self.n_items)
        return np.asarray((sums + SHRINKAGE * prior) / (self.counts + SHRINKAGE), np.float32)

    @cached_property
    def targets(self) -> CSR:
        """User → items, with a slight lean to popular ones. It settles ties, which would otherwise go by number."""
        return self.sampled.with_values(1 + 0.01 * np.log1p(self.counts[self.sampled.indices]))

    @cached_property
    def raters(self) -> CSR:
        """Item → users, of whom the busy count for less."""
        return self.sampled.filled(self.influence / np.sqrt(self.activity + 10)).transposed(self.n_items)


@dataclass(frozen=True, eq=False)
class Fitted:
    """What answers are made from: the data, and the state that holds every signal's tables."""

    interactions: Interactions
    likes: CSR
    state: State

    @cached_property
    def votes(self) -> CSR:
        """User → a sample of their likes, of which a busy user's count for less."""
        return as_table(self.likes.scaled((self.likes.sizes() + 10) ** -0.5).subsampled(MOST_ITEMS))


class Signal(ABC):
    """One kind of evidence that a user will like an item."""

    name: ClassVar[str]  # stored with the model
    cause: ClassVar[str | None] = None  # the kind of reason that it gives; None counts it under "popularity"
    phrase: ClassVar[str] = ""  # for a new kind of reason, with {user} for the user
    absent = 0.0  # the value that says nothing

    def __init_subclass__(cls) -> None:
        if cls.cause and cls.phrase:
            PHRASES[cls.cause] = cls.phrase

    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self.state = fitted, fitted.state

    @classmethod
    def build(cls, data: TrainingData, rng: np.random.Generator) -> State:
        """The tables to store."""
        return {}

    def fold_in(self, feedback: ImplicitFeedback) -> Any:
        """The users' side, a row for each, from their feedback as it is now."""
        return feedback.items

    @abstractmethod
    def values(self, users: Any, items: Indices) -> Floats:
        """The evidence as [user, place] or [user, component, place], for candidates given as [user, place]."""

    def features(self, values: Floats, items: Indices) -> list[Floats]:
        """The network's inputs, each of which broadcasts to [user, place]."""
        return [signed_log(values)] if values.ndim == 2 else list(values.swapaxes(0, 1))

    def explain(self, users: Any, query: UserHistories, item: int) -> list[Contribution]:
        """The terms of the one user's evidence. The cause's part of the score is shared in proportion to them."""
        return [Contribution(str(self.cause), 1.0)]


class LinkSignal(Signal):
    """A signal that also retrieves candidates: x(u,i) = weight · Σ_s users(u,s) · table(s,i).

    The sources s are items, people or categories.
    """

    weight: ClassVar[float]  # in the retrieval score, which ranks alone where there is too little data to learn from
    key: ClassVar[str | None]  # of the table in the state; with None, the sources are people and link to their likes

    @cached_property
    def table(self) -> CSR:
        return as_table(CSR.from_named(self.key, self.state)) if self.key else self.fitted.votes

    def values(self, users: CSR, items: Indices) -> Floats:
        """One user's value for one item. Retrieval adds up the same links for many at once."""
        return np.full((1, 1), self.weight * self.terms(users, items.item()).sum(), np.float32)

    def features(self, values: Floats, items: Indices) -> list[Floats]:
        return [signed_log(values / FAINT)]

    def terms(self, users: CSR, item: int) -> Floats:
        """What each of the one user's sources adds for the item."""
        links = self.table.take(users.indices)
        return np.asarray(users.values * links.sums(links.values * (links.indices == item)))

    def explain(self, users: CSR, query: UserHistories, item: int) -> list[Contribution]:
        if self.key:
            return super().explain(users, query, item)
        ratings, terms = self.fitted.interactions.ratings, self.terms(users, item).tolist()
        return [
            Contribution(str(self.cause), term, (user,), rating=rating_of(ratings, user, item))
            for user, term in zip(users.indices.tolist(), terms, strict=True)
            if term
        ]


def as_table(rows: CSR) -> CSR:
    """A copy, so that all tables have one type in a kernel, even where the state is read-only."""
    return CSR(rows.indptr.copy(), rows.indices.copy(), rows.values.astype(np.float32))


def link_counts(counts: Floats) -> Indices:
    return np.asarray(np.minimum(np.ceil(LINKS_PER_COUNT * counts), LINKS), np.int64)


def rating_of(ratings: CSR, row: int, item: int) -> float | None:
    items, values = ratings.row(row)
    return next(iter(values[items == item].tolist()), None)


def signed_log(values: Floats) -> Floats:
    return np.asarray(np.copysign(np.log1p(np.abs(values)), values))
