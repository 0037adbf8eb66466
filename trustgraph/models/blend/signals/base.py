"""The interface of a signal."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import UserHistories
from trustgraph.models.base import Contribution, State
from trustgraph.models.blend.signals.corpus import Corpus, as_table
from trustgraph.models.blend.signals.feedback import ImplicitFeedback
from trustgraph.models.explanations import PHRASES
from trustgraph.sparse.csr import CSR

LINKS = 100  # the most items that an item, a person or a category points to
LINKS_PER_COUNT = 6  # the rarely rated and the rarely trusted keep fewer
FAINT = 0.003  # features are linear in a sum of links below this, and logarithmic above


class Signal(ABC):
    """One kind of evidence that a user will like an item."""

    name: ClassVar[str]  # stored with the model
    cause: ClassVar[str | None] = None  # the kind of reason that it gives; None counts it under "popularity"
    phrase: ClassVar[str] = ""  # for a new kind of reason, with {user} for the user
    dated: ClassVar[bool] = False  # whether it takes part only where the data has dates
    absent: Floats | float = 0.0  # the value that says nothing
    prior: Floats | None = None  # a factor for each item in the retrieval score, which `factor` finds in its values

    def __init_subclass__(cls) -> None:
        if cls.cause and cls.phrase:
            PHRASES[cls.cause] = cls.phrase

    def __init__(self, data: Corpus, state: State) -> None:
        """The data may be later than the state, with more users and items."""
        self.data, self.state, self.tables = data, state, data.tables

    @classmethod
    def build(cls, data: Corpus, rng: np.random.Generator) -> State:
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

    def factor(self, values: Floats) -> Floats:
        """The candidates' `prior`."""
        return values

    def lift(self, values: Floats) -> Floats | None:
        """A rule's factor on the scores, after the network and unseen by its training."""
        return None

    def explain(self, users: Any, query: UserHistories, item: int) -> list[Contribution]:
        """The terms of the one user's evidence. The cause's part of the score is shared in proportion to them."""
        return [Contribution(str(self.cause), 1.0)]


class LinkSignal(Signal):
    """A signal that also retrieves candidates: x(u,i) = weight · Σ_s users(u,s) · table(s,i).

    The sources s are items, people or categories.
    """

    weight: ClassVar[float]  # in the retrieval score, which ranks alone where there is too little data to learn from
    key: ClassVar[str] = ""  # of the table in the state

    @cached_property
    def table(self) -> CSR:
        return self.stored(self.key)

    def stored(self, key: str) -> CSR:
        """With an empty row for each user or item that is new since the fit."""
        return as_table(CSR.from_named(key, self.state).padded(max(self.data.n_items, len(self.data.influence))))

    def values(self, users: CSR, items: Indices) -> Floats:
        """One user's value for one item. Retrieval adds up the same links for many at once."""
        return np.full((1, 1), self.weight * self.terms(users, items.item()).sum(), np.float32)

    def features(self, values: Floats, items: Indices) -> list[Floats]:
        return [signed_log(values / FAINT)]

    def terms(self, users: CSR, item: int) -> Floats:
        """What each of the one user's sources adds for the item."""
        links = self.table.take(users.indices)
        return np.asarray(users.values * links.sums(links.values * (links.indices == item)))


class PeopleSignal(LinkSignal):
    """Its sources are people, who link to what they like: to what they liked lately, if the signal is dated."""

    @cached_property
    def table(self) -> CSR:
        return self.data.recent_votes if self.dated else self.data.votes

    def explain(self, users: CSR, query: UserHistories, item: int) -> list[Contribution]:
        ratings, terms = self.data.interactions.ratings, self.terms(users, item).tolist()
        return [
            Contribution(str(self.cause), term, (user,), rating=rating_of(ratings, user, item))
            for user, term in zip(users.indices.tolist(), terms, strict=True)
            if term
        ]


def padded(values: Floats, size: int) -> Floats:
    """Of the fit's users or items. Those that are new since then get the last value, which is the unknown one's."""
    return np.pad(values, (0, size - len(values)), "edge")


def link_counts(counts: Floats) -> Indices:
    return np.asarray(np.minimum(np.ceil(LINKS_PER_COUNT * counts), LINKS), np.int64)


def rating_of(ratings: CSR, row: int, item: int) -> float | None:
    items, values = ratings.row(row)
    return next(iter(values[items == item].tolist()), None)


def signed_log(values: Floats) -> Floats:
    return np.asarray(np.copysign(np.log(1 + np.abs(values)), values))  # log1p has no vector form
