"""A fitted model as users see it: ids in, frames out."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trustgraph._util import limits
from trustgraph._util.arrays import Array
from trustgraph._util.workers import Scheduler, map_tasks
from trustgraph.data.dataset import Dataset, require_dataset
from trustgraph.data.ids import as_id, as_ids, listed_ids
from trustgraph.data.interactions import UserHistories
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.errors import InputError
from trustgraph.models.explanations import Explanation, reasons_from
from trustgraph.models.registry import DEFAULT, FALLBACK, algorithm_named
from trustgraph.models.scorer import Scorer
from trustgraph.models.settings import settings_of
from trustgraph.sparse.csr import CSR
lazy from trustgraph.models.serialization import save_model

LIST_ROWS_PER_BLOCK = 50_000
REMOTE_BLOCKS = 32

Pairs = pd.DataFrame | Iterable[tuple[object, object]]
# Users' ids and a size in; groups of at most that many ids out, each with Profiles whose first rows are theirs.
Source = Callable[[list[str], int], Iterator[tuple[list[str], UserHistories]]]


class Prediction(NamedTuple):
    user: str
    item: str
    rating: float
    basis: str
    low: float | None  # the 80% interval, from the models that give one
    high: float | None

    def __float__(self) -> float:
        return self.rating


class Filters(NamedTuple):
    """Which items a list may hold."""

    allow: Iterable[object] | None = None
    deny: Iterable[object] | None = None
    category: str | Iterable[str] | None = None  # an item needs any one of them


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    name: str
    user_ids: Vocabulary
    item_ids: Vocabulary
    category_ids: Vocabulary
    scorer: Scorer

    def __repr__(self) -> str:
        return f"<Model {self.name}: {len(self.user_ids):,} users, {len(self.item_ids):,} items>"

    def predict(self, pairs: Pairs, *, scheduler: Scheduler = None, source: Source | None = None) -> pd.DataFrame:
        """A rating for every (user, item), in order. `basis` is the model's name, or "baseline" for the fallback."""
        pairs = _pair_frame(pairs)
        users, items = as_ids(pairs["user"], "user"), as_ids(pairs["item"], "item")
        names = Vocabulary.of(users)
        by_user = CSR.of(names.numbers(users), np.arange(len(users)), 0.0, len(names))
        item_numbers, picks = self.item_ids.numbers(items), []

        def tasks() -> Iterator[tuple[UserHistories, Array, Array]]:
            size = max(1, len(names) // (1 if scheduler is None else REMOTE_BLOCKS))
            for group, query in (source or self._fitted_groups)(names.ids, size):
                theirs = by_user.take(names.numbers(group))
                picks.append(theirs.indices)
                yield query, theirs.row_indices().astype(np.int64), item_numbers[theirs.indices]

        blocks = list(map_tasks(Scorer.predict, self.scorer, tasks(), scheduler))
        order = np.argsort(np.concatenate(picks))
        ratings, covered, *interval = (
            np.concatenate(parts)[order] for parts in zip(*blocks, strict=True) if parts[0] is not None
        )
        basis = pd.array([FALLBACK, self.name], dtype="str").take(covered.astype(np.intp))
        columns = {"user": users.array, "item": items.array, "rating": ratings, "basis": basis}
        return pd.DataFrame(columns | dict(zip(("low", "high"), interval, strict=False)), index=pairs.index)

    def recommend(self, users: object = None, n: int = 10, **options: Any) -> pd.DataFrame:
        """The top `n` for one user, several, or by default all. `allow`, `deny` and `category` filter the items."""
        return pd.concat(self.recommend_in_blocks(users, n, **options), ignore_index=True)

    def recommend_in_blocks(
        self,
        users: object = None,
        n: int = 10,
        *,
        scheduler: Scheduler = None,
        source: Source | None = None,
        **filters: Any,
    ) -> Iterator[pd.DataFrame]:
        """As `recommend`, a block of users at a time, in bounded memory."""
        limits.check_count("n", n, limits.LIST_LENGTH)
        names = self.user_ids.ids if users is None else list(dict.fromkeys(listed_ids(users, "user")))
        if unknown := filters.keys() - set(Filters._fields):
            raise InputError(f"There is no filter {min(unknown)!r}. The filters are allow, deny and category.")
        allowed, groups = self.allowed(Filters(**filters)), deque[list[str]]()

        def tasks() -> Iterator[tuple[UserHistories, Array, int]]:
            for group, query in (source or self._fitted_groups)(names, max(1, LIST_ROWS_PER_BLOCK // n)):
                groups.append(group)
                yield query, allowed, n

        for lists in map_tasks(Scorer.recommend, self.scorer, tasks(), scheduler):
            yield self._list_frame(groups.popleft(), lists)

    def explain(
        self, user: object, item: object, *, score: float | None = None, query: UserHistories | None = None
    ) -> Explanation:
        """The reasons for a predicted rating or, given the `score` that `recommend` gave the item, for that."""
        user, item = as_id(user, "user"), as_id(item, "item")
        if query is None:
            query = self.scorer.interactions.histories(np.array([self.user_ids.number(user)]))
        number = self.item_ids.number(item)
        parts = self.scorer.explain(query, number) if score is None else self.scorer.explain_rank(query, number, score)
        reasons = reasons_from(parts, user, self.user_ids, self.item_ids)
        if score is not None:
            return Explanation(user, item, self.name, reasons, score=score)
        return Explanation(reasons=reasons, **self.prediction(user, item, query)._asdict())

    def prediction(self, user: str, item: str, query: UserHistories) -> Prediction:
        """One rating by the first user in `asked`."""
        answers = self.scorer.predict(query, np.zeros(1, np.int64), np.array([self.item_ids.number(item)], np.int32))
        low, high = (None if end is None else float(end[0]) for end in (answers.low, answers.high))
        return Prediction(
            user, item, float(answers.ratings[0]), self.name if answers.covered[0] else FALLBACK, low, high
        )

    def _fitted_groups(self, names: list[str], size: int) -> Iterator[tuple[list[str], UserHistories]]:
        for group in blocks_of(names, size):
            yield group, self.scorer.interactions.histories(self.user_ids.numbers(group))

    def _list_frame(self, names: list[str], lists: CSR) -> pd.DataFrame:
        owners = lists.row_indices()
        return pd.DataFrame(
            {
                "user": pd.array(names, dtype="str").take(owners),
                "item": pd.array(self.item_ids.names(lists.indices), dtype="str"),
                "rank": np.arange(len(owners)) - lists.indptr[owners] + 1,
                "score": lists.values,
            },
            copy=False,
        )

    def allowed(self, filters: Filters) -> Array:
        """A mask over the items."""
        allowed = np.full(len(self.item_ids) + 1, filters.allow is None)
        if filters.allow is not None:
            allowed[self.item_ids.numbers(listed_ids(filters.allow, "item"))] = True
        if filters.deny is not None:
            allowed[self.item_ids.numbers(listed_ids(filters.deny, "item"))] = False
        if filters.category is not None:
            wanted = listed_ids(filters.category, "category")
            if wanted and not any(name in self.category_ids for name in wanted):
                raise InputError(
                    f"No item had the category {' or '.join(map(repr, wanted))} when the model was fitted."
                )
            categories = self.scorer.interactions.categories
            allowed &= categories.sums(np.isin(categories.indices, self.category_ids.numbers(wanted))) > 0
        allowed[self.item_ids.unknown_index] = False
        return allowed

    def without_users(self, users: Array) -> Model:
        """The model for which these users' ids are unknown, whether they ask, are trusted or follow."""
        user_ids = Vocabulary(self.user_ids.ids, frozenset(users.tolist()))
        return replace(self, user_ids=user_ids, scorer=self.scorer.without_users(users))

    def save(self, folder: str | PathLike[str]) -> None:
        """Write arrays and versioned JSON, which `load_model` reads."""

        save_model(self, folder)


def _pair_frame(pairs: Pairs) -> pd.DataFrame:
    try:
        if not isinstance(pairs, pd.DataFrame):
            pairs = pd.DataFrame(
                pairs if isinstance(pairs, dict) else list(pairs), columns=["user", "item"], dtype=object
            )
        return pairs[["user", "item"]]
    except KeyError, TypeError, ValueError:
        raise InputError("Pairs are a DataFrame with the columns user and item, or a list of (user, item).") from None


def blocks_of(things: list[Any], size: int) -> Iterator[list[Any]]:
    """There is always a first block, so that no users still give a frame with its columns."""
    return (things[start : start + size] for start in range(0, max(len(things), 1), size))


def fit(data: Dataset, model: str = DEFAULT, *, seed: int = 0, **settings: object) -> Model:
    """Fit the named model. The same data and seed give the same model."""
    require_dataset(data)
    limits.check_count("seed", seed, limits.SEED, least=0)
    kind, chosen = algorithm_named(model), settings_of(model, settings)
    if data.ratings.empty and data.seen.empty:
        raise InputError("There are no ratings to fit. Load some first.")
    scorer = Scorer.fit(kind, data.interactions, chosen, int(seed))
    return Model(model, data.user_ids, data.item_ids, data.category_ids, scorer)
