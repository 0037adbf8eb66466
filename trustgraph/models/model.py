"""A fitted model as users see it: ids in, frames out."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from trustgraph._util import limits
from trustgraph._util.arrays import Indices, Mask
from trustgraph._util.workers import Scheduler, map_tasks
from trustgraph.data.dataset import Dataset, require_dataset
from trustgraph.data.frames import Columns, frame_of
from trustgraph.data.ids import Id, Ids, as_id, as_ids, listed_ids
from trustgraph.data.interactions import UserHistories
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.errors import InputError
from trustgraph.models.base import Algorithm, Settings
from trustgraph.models.core import LIST_ROWS_PER_BLOCK, owners, ranked
from trustgraph.models.core import Groups as Groups
from trustgraph.models.core import blocks_of as blocks_of
from trustgraph.models.discovery import Discovery
from trustgraph.models.explanations import Explanation, reasons_from
from trustgraph.models.filters import Filters as Filters
from trustgraph.models.following import Following
from trustgraph.models.pages import Page
from trustgraph.models.registry import DEFAULT, FALLBACK, algorithm_named
from trustgraph.models.scorer import Scorer
from trustgraph.models.settings import settings_of
from trustgraph.sparse.csr import CSR
lazy from trustgraph.models.serialization import save_model
lazy from trustgraph.models.suspects import suspects

REMOTE_BLOCKS = 32

type Pairs = pd.DataFrame | Iterable[tuple[Id, Id]]


class Prediction(NamedTuple):
    user: str
    item: str
    rating: float
    basis: str
    low: float | None  # the 80% interval, from the models that give one
    high: float | None

    def __float__(self) -> float:
        return self.rating


@dataclass(frozen=True, eq=False, repr=False)
class Model(Discovery, Following):
    """Made by `fit` or `load_model`. It never changes, so threads may share it."""

    def __repr__(self) -> str:
        return f"<Model {self.name}: {len(self.user_ids):,} users, {len(self.item_ids):,} items>"

    def predict(self, pairs: Pairs, *, scheduler: Scheduler = None) -> pd.DataFrame:
        """A row for each (user, item) of `pairs`, in order: user, item, rating, basis and, from some models, low, high.

        `basis` is the model's name, or "baseline" where that gave the rating instead.
        `scheduler` is a Dask client or address.
        """
        pairs = _pair_frame(pairs)
        users, items = as_ids(pairs["user"], "user"), as_ids(pairs["item"], "item")
        names = Vocabulary.of(users)
        by_user = CSR.of(names.numbers(users), np.arange(len(users)), 0.0, len(names))
        item_numbers, picks = self.item_ids.numbers(items), []

        def tasks() -> Iterator[tuple[UserHistories, Indices, Indices]]:
            size = max(1, len(names) // (1 if scheduler is None else REMOTE_BLOCKS))
            for group, query in self._groups(names.ids, size):
                theirs = by_user.take(names.numbers(group))
                picks.append(theirs.indices)
                yield query, theirs.row_indices().astype(np.int64), item_numbers[theirs.indices]

        blocks = list(map_tasks(Scorer.predict, self.scorer, tasks(), scheduler))
        order = np.argsort(np.concatenate(picks))
        ratings, covered, *interval = (
            np.concatenate(column)[order] for column in zip(*blocks, strict=True) if column[0] is not None
        )
        basis = pd.array([FALLBACK, self.name], dtype="str").take(covered.astype(np.intp))
        columns = {"user": users.array, "item": items.array, "rating": ratings, "basis": basis}
        return pd.DataFrame(columns | dict(zip(("low", "high"), interval, strict=False)), index=pairs.index)

    def recommend(
        self,
        users: Ids | None = None,
        n: int = 10,
        offset: int = 0,
        diversity: float = 0.0,
        explain: bool = False,
        *,
        scheduler: Scheduler = None,
        **filters: Unpack[Filters],
    ) -> pd.DataFrame:
        """The top `n` unseen items for the `users`, by default all, as the columns user, item, rank (from 1) and score.

        `offset` skips that many places of each user's order. `diversity`, from 0 to 1, gives up score for variety.
        `explain` adds reason, a sentence for that user to read, and the reason_kind and reason_data that it is made of.
        `scheduler` is a Dask client or address.
        The `filters` keep only the items in `allow`, none in `deny`, and those with any `category` given, with every
        `require_category` and with no `exclude_category`.
        """
        blocks = self.recommend_in_blocks(users, n, offset, diversity, explain, scheduler=scheduler, **filters)
        return pd.concat(blocks, ignore_index=True)

    def recommend_in_blocks(
        self,
        users: Ids | None = None,
        n: int = 10,
        offset: int = 0,
        diversity: float = 0.0,
        explain: bool = False,
        *,
        scheduler: Scheduler = None,
        **filters: Unpack[Filters],
    ) -> Iterator[pd.DataFrame]:
        """As `Model.recommend`, a block of users at a time, in bounded memory."""
        names = self.user_ids.ids if users is None else list(dict.fromkeys(listed_ids(users, "user")))
        return map(frame_of, item_lists(self, names, Page(n, offset, diversity), explain, filters, scheduler))

    def explain(self, user: Id, item: Id, *, score: float | None = None) -> Explanation:
        """The reasons for the `user`'s predicted rating of `item` or, given any `score`, for its score in lists."""
        user, item = as_id(user, "user"), as_id(item, "item")
        query = self.scorer.interactions.histories(np.array([self.user_ids.number(user)]))
        return explain_one(self, query, user, item, score)

    def suspects(self) -> pd.DataFrame:
        """The accounts that the defence against fakes has discounted: user, influence, group, reason and items.

        A `group` is a campaign, numbered from 1 for the largest, and `items` lists those that the account pushed.
        Last, in group 0, come the accounts that a moderator has discounted.
        """
        return suspects(self.scorer.interactions, self.scorer.influence, self.user_ids, self.item_ids)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write arrays and versioned JSON in `folder`, which `load_model` reads."""
        save_model(self, folder)


def item_lists(
    model: Model, users: list[str], page: Page, explain: bool, filters: Filters, scheduler: Scheduler
) -> Iterator[Columns]:
    """The blocks of `Model.recommend_in_blocks`."""
    allowed, groups = model._allowed(filters), deque[tuple[list[str], UserHistories]]()

    def tasks() -> Iterator[tuple[UserHistories, Mask, Page]]:
        for group, query in model._groups(users, max(1, LIST_ROWS_PER_BLOCK // page.depth)):
            groups.append((group, query))
            yield query, allowed, page

    for lists in map_tasks(Scorer.page, model.scorer, tasks(), scheduler):
        group, query = groups.popleft()
        ids = owners(lists, group) | {"item": model.item_ids.names(lists.indices)}
        yield ids | ranked(lists, page.offset, model._headlines(query, lists) if explain else None)


def predict_one(model: Model, query: UserHistories, user: str, item: str) -> Prediction:
    """One rating by the first user in `query`."""
    answers = model.scorer.predict(query, np.zeros(1, np.int64), np.array([model.item_ids.number(item)], np.int32))
    low, high = (None if end is None else float(end[0]) for end in (answers.low, answers.high))
    return Prediction(user, item, float(answers.ratings[0]), model.name if answers.covered[0] else FALLBACK, low, high)


def explain_one(model: Model, query: UserHistories, user: str, item: str, score: float | None) -> Explanation:
    scorer, index = model.scorer, model.item_ids.number(item)
    parts = [] if score is None else scorer.algorithm.explain_rank(query, index)
    reasons = reasons_from(parts or scorer.explain(query, index), user, model.user_ids, model.item_ids)
    if score is not None:
        basis = model.name if parts else predict_one(model, query, user, item).basis
        return Explanation(user, item, basis, reasons, score=sum(reason.amount for reason in reasons))
    return Explanation(reasons=reasons, **predict_one(model, query, user, item)._asdict())


def _pair_frame(pairs: Pairs) -> pd.DataFrame:
    try:
        if not isinstance(pairs, pd.DataFrame):
            rows = pairs if isinstance(pairs, dict) else list(pairs)
            pairs = pd.DataFrame(rows, columns=["user", "item"], dtype=object)
        return pairs[["user", "item"]]
    except KeyError, TypeError, ValueError:
        raise InputError("Pairs are a DataFrame with the columns user and item, or a list of (user, item).") from None


def fit(
    data: Dataset, model: str = DEFAULT, *, seed: int = 0, scheduler: Scheduler = None, **settings: object
) -> Model:
    """Fit the named `model` to `data`, with any of its `settings` changed. The same `seed` gives the same model.

    `scheduler` is a Dask client or address, whose workers then run the heavy stages.
    """
    kind, chosen = check_fit(data, model, seed, settings)
    scorer = Scorer.fit(kind, data.interactions, chosen, int(seed), scheduler)
    return Model(model, data.user_ids, data.item_ids, data.category_ids, scorer)


def check_fit(
    data: Dataset, model: str, seed: int, settings: dict[str, object]
) -> tuple[type[Algorithm[Any]], Settings]:
    """The algorithm and its settings, unless `fit` would refuse them."""
    require_dataset(data)
    limits.check_count("seed", seed, limits.SEED, least=0)
    kind, chosen = algorithm_named(model), settings_of(model, settings)
    if data.ratings.empty and data.seen.empty:
        raise InputError("There are no ratings to fit. Load some first.")
    kind.check(data.interactions, chosen)
    return kind, chosen
