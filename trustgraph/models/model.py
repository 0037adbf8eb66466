"""A fitted model as users see it: ids in, frames out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trustgraph import limits
from trustgraph.data.community import Profiles
from trustgraph.data.dataset import Dataset
from trustgraph.data.ids import as_ids
from trustgraph.data.rows import Array
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.errors import InputError
from trustgraph.models.registry import DEFAULT, FALLBACK, algorithm_named
from trustgraph.models.scorer import Scorer
from trustgraph.models.settings import settings_of

LIST_ROWS_PER_BLOCK = 50_000


class Filters(NamedTuple):
    """Which items a list may hold."""

    allow: Iterable[object] | None = None
    deny: Iterable[object] | None = None
    category: str | Iterable[str] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    name: str
    user_ids: Vocabulary
    item_ids: Vocabulary
    category_ids: Vocabulary
    scorer: Scorer

    def __repr__(self) -> str:
        return f"<Model {self.name}: {len(self.user_ids):,} users, {len(self.item_ids):,} items>"

    def predict(self, pairs: pd.DataFrame | Iterable[tuple[object, object]]) -> pd.DataFrame:
        """A rating for every (user, item), in order. `basis` is the model's name, or "baseline" for the fallback."""
        if not isinstance(pairs, pd.DataFrame):
            pairs = pd.DataFrame(list(pairs), columns=["user", "item"], dtype=object)
        if not {"user", "item"} <= set(pairs.columns):
            raise InputError(f"Pairs need the columns user and item, but have {list(pairs.columns)}.")
        users, items = as_ids(pairs["user"], "user"), as_ids(pairs["item"], "item")
        distinct, rows = np.unique(self.user_ids.numbers(users), return_inverse=True)
        answers = self.scorer.predict(self.scorer.community.profiles(distinct), rows, self.item_ids.numbers(items))
        basis = pd.array([FALLBACK, self.name], dtype="str").take(answers.covered.astype(np.intp))
        columns = {"user": users.array, "item": items.array, "rating": answers.ratings, "basis": basis}
        interval = {} if answers.low is None else {"low": answers.low, "high": answers.high}
        return pd.DataFrame(columns | interval, index=pairs.index)

    def recommend(self, users: object = None, n: int = 10, **filters: Any) -> pd.DataFrame:
        """The top `n` for one user, several, or by default all. `allow`, `deny` and `category` filter the items."""
        return pd.concat(self.recommend_in_blocks(users, n, **filters), ignore_index=True)

    def recommend_in_blocks(self, users: object = None, n: int = 10, **filters: Any) -> Iterator[pd.DataFrame]:
        """As `recommend`, a block of users at a time, in bounded memory."""
        limits.check_count("n", n, limits.LIST_LENGTH)
        names = self.user_ids.ids if users is None else list(dict.fromkeys(listed_ids(users, "user")))
        allowed, size = self.allowed(Filters(**filters)), max(1, LIST_ROWS_PER_BLOCK // n)
        for start in range(0, max(len(names), 1), size):
            block = names[start : start + size]
            yield self.lists(block, self.scorer.community.profiles(self.user_ids.numbers(block)), allowed, n)

    def lists(self, names: list[str], asked: Profiles, allowed: Array, n: int) -> pd.DataFrame:
        """The lists of the users in `asked`, whose ids are `names`."""
        lists = self.scorer.recommend(asked, allowed, n) if names else asked.ratings
        owners = lists.owners()
        return pd.DataFrame(
            {
                "user": pd.array(names, dtype="str").take(owners),
                "item": pd.array(self.item_ids.names(lists.columns), dtype="str"),
                "rank": np.arange(len(owners)) - lists.starts[owners] + 1,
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
            if unknown := [name for name in wanted if name not in self.category_ids]:
                raise InputError(f"No item had the category {unknown[0]!r} when the model was fitted.")
            allowed &= np.isin(self.scorer.community.categories, self.category_ids.numbers(wanted))
        allowed[self.item_ids.stranger] = False
        return allowed

    def without_users(self, users: Array) -> Model:
        return replace(self, scorer=self.scorer.without_users(users))

    def save(self, folder: str | PathLike[str]) -> None:
        """Write arrays and versioned JSON, which `load_model` reads."""
        from trustgraph.models.files import save_model

        save_model(self, folder)


def listed_ids(ids: object, what: str) -> list[str]:
    """One id or many, as a list of text."""
    return as_ids(ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids], what).tolist()


def fit(data: Dataset, model: str = DEFAULT, *, seed: int = 0, **settings: object) -> Model:
    """Fit the named model. The same data and seed give the same model."""
    limits.check_count("seed", seed, limits.SEED, least=0)
    kind, chosen = algorithm_named(model), settings_of(model, settings)
    if data.ratings.empty and data.seen.empty:
        raise InputError("There are no ratings to fit. Load some first.")
    scorer = Scorer.fit(kind, data.community, chosen, int(seed))
    return Model(model, data.user_ids, data.item_ids, data.category_ids, scorer)
