"""The interface behind every model. Ids, clipping, the fallback and filters live around it, in `model`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

from trustgraph._util.arrays import Array, Floats, Indices, Mask
from trustgraph.data.annotations import Annotations
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.errors import InputError
from trustgraph.sparse.csr import CSR
lazy from trustgraph.trust.shilling.influence import Influence, influence

type State = dict[str, Array]  # its keys are a stored format, so they are spelled out and never taken from a field
type Stage = Callable[[Interactions], State]  # it may run on a Dask worker, and more than once


def prefixed(prefix: str, state: State) -> State:
    return {f"{prefix}/{key}": array for key, array in state.items()}


def unprefixed(prefix: str, state: State) -> State:
    return {key.removeprefix(f"{prefix}/"): array for key, array in state.items() if key.startswith(f"{prefix}/")}


@dataclass(frozen=True)
class Settings:
    """A model's settings: numbers, flags and words, checked in `__post_init__` with `require`."""

    def __post_init__(self) -> None:
        """Each subclass calls its parent's first, so one with two parents has the checks of both."""


def require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message)


class Estimates(NamedTuple):
    ratings: Floats  # NaN where the algorithm doesn't cover the pair
    low: Floats | None = None
    high: Floats | None = None


class Contribution(NamedTuple):
    """One reason behind an answer. An answer's amounts add up to it."""

    kind: str  # a key of `explanations.PHRASES`
    amount: float
    path: tuple[int, ...] = ()  # the users after the query's own; the last of them gave the rating
    item: int | None = None  # the similar item that was used, if not the one in question
    rating: float | None = None  # the rating that was used


class Algorithm[S: Settings](ABC):
    """A new model needs `predict`, and `learn` if it has anything to fit.

    An instance is a function of its four arguments: it caches what it derives from them, and never changes,
    so threads can share it and saving the arguments saves the model.
    """

    defaults: ClassVar[Settings] = Settings()
    predicts_ratings: ClassVar[bool] = True  # False where it only ranks, and leaves every rating to the fallback
    reads_others: ClassVar[bool] = False  # whether fold-in wants other users' fresh rows: see `needs`
    writes_clusters: ClassVar[bool] = False  # whether a fit on the graph also labels each user's trust cluster
    writes_default_annotations: ClassVar[bool] = False  # whether it writes CRBM-PrTW's, having no `annotations`
    personal: ClassVar[bool] = True  # False where everybody gets one order, so that no reason is about the user
    late_settings: ClassVar[frozenset[str]] = frozenset()  # predictions need no refit when these change
    earlier_settings: ClassVar[Mapping[str, object]] = frozendict()  # of models stored before these settings existed
    tables: State | None = None  # of a model that was opened: what `built_tables` gave when it was saved

    def __init__(self, interactions: Interactions, settings: S, seed: int, state: State) -> None:
        self.interactions, self.settings, self.seed, self.state = interactions, settings, seed, state

    @classmethod
    def check(cls, interactions: Interactions, settings: S) -> None:
        """Refuse settings that don't suit this data, before a fit on the graph has written anything."""
        return

    @classmethod
    def learn(cls, interactions: Interactions, settings: S, seed: int) -> State:
        return {}

    @classmethod
    def fitted(cls, interactions: Interactions, settings: S, seed: int) -> Self:
        """With what `learn` gives. `Scorer.fit` adds the rest, where there are `stages`."""
        cls.check(interactions, settings)
        return cls(interactions, settings, seed, cls.learn(interactions, settings, seed))

    def stages(self) -> list[Stage]:
        """The heavy parts of a fit, which follow `learn` and need nothing of one another. Each adds to the state."""
        return []

    @abstractmethod
    def predict(self, query: UserHistories, rows: Indices, items: Indices) -> Estimates:
        """The rating of each `items[k]` by the user in row `rows[k]` of `query`."""

    def needs(self, query: UserHistories, item: int) -> Indices:
        """The users whose fresh rows a prediction for the first user in `query` wants beside those already there."""
        return query.users[:0]

    @property
    def reads_imputed(self) -> bool:
        """Whether fold-in should put users' IMPUTED edges in the query."""
        return False

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        """The contributions to one covered prediction, for the first user in `query`."""
        return []

    def rank(self, query: UserHistories, allowed: Mask, n: int) -> CSR | None:
        """For each user, scores of the best items that are allowed and untouched: `n` or more where possible.

        None, the default, ranks candidates by predicted rating.
        """
        return None

    @property
    def ranks_new_data(self) -> bool:
        """Whether `rank` and `explain_rank` work with the same state over later interactions, and gain from them.

        In those, new users, items and categories take the indices from the fit's unknown one onwards.
        """
        return False

    @cached_property
    def influence(self) -> Influence:
        """How much each account and rating counts in trending lists, similar items and whom to follow."""
        return influence(self.interactions)

    def built_tables(self) -> State:
        """What is slow to derive from the interactions for a first answer, and so is saved with them."""
        return {}

    def explain_rank(self, query: UserHistories, item: int) -> list[Contribution]:
        """The contributions to one score from `rank`, for the one user in `query`."""
        return []

    def leave_one_out(self) -> Floats | None:
        """Each of the fitted ratings, predicted with that rating hidden. None where that would need a refit."""
        return None

    def annotations(self) -> Annotations | None:
        """The IMPUTED edges and trust weights that a fit on the graph writes back. None leaves the old ones."""
        return None
