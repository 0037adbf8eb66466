"""Lists from the graph as it is now: the asking users' own rows, beside a snapshot of everyone else's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd

from trustgraph._util.workers import Scheduler
from trustgraph.data.categories import split_categories
from trustgraph.data.ids import listed_ids
from trustgraph.data.interactions import UserHistories
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.models.filters import Filters, allowed_items, missed_categories
from trustgraph.models.model import blocks_of
from trustgraph.models.pages import ListOptions
from trustgraph.models.snapshot import Snapshot
from trustgraph.service.fold_in import FoldIn, Row, user_of
from trustgraph.service.freshness import Snapshots
from trustgraph.sparse.csr import CSR
from trustgraph.store import reading
from trustgraph.store.item_details import Details
from trustgraph.store.state import REPLACE, read_state, require_same_data

TRIES = 3  # at a list without wrong items, before the snapshot is made to catch up


@dataclass(frozen=True)
class LiveLists(FoldIn):
    """Its `model` is the snapshot's, which can't predict ratings."""

    snapshots: Snapshots
    snapshot: Snapshot
    row_parts: ClassVar[str] = reading.ROWS_FOR_LISTS

    @classmethod
    def of(cls, fitted: FoldIn, snapshots: Snapshots, bookmark: str | None, exact: bool = False) -> Self:
        snapshot = snapshots.latest(fitted.state, fitted.model, bookmark, exact)

        def title(item: str) -> str:
            details = reading.item_details(fitted.database, [item]).get(item)
            return details.title if details and details.title else item

        return cls(fitted.database, fitted.state, replace(snapshot.model, _title=title), snapshots, snapshot)

    def histories(self, rows: list[Row]) -> UserHistories:
        query = super().histories(rows)
        if not query.fresh:
            return query
        followers, crowded = reading.followers_in(self.database, rows, self.model.user_ids)
        if len(crowded):
            followers = followers.with_rows(crowded, self.model.scorer.interactions.trusters.take(query.users[crowded]))
        return self.snapshot.dated(query._replace(followers=followers))

    def titled_lists(self, rows: list[Row], n: int, scheduler: Scheduler, options: ListOptions) -> pd.DataFrame:
        """The lists of users whose rows are at hand, in their order. The snapshot may lag, so each item is checked."""
        options, wrong = _reusable(options), list[str]()
        live, options = self._with_new_categories(options)
        for _ in range(TRIES):
            deny = [*_listed(options, "deny"), *wrong] if wrong else options.get("deny")
            lists = live._lists(rows, n, scheduler, options | {"deny": deny})
            items = set(lists["item"].tolist())
            details = reading.item_details(self.database, list(items))
            if REPLACE in self.state.unfinished or not (unfit := items - self._passing(details, options)):
                return reading.titled(lists, details)
            wrong += unfit
        return self._caught_up().titled_lists(rows, n, scheduler, options)

    def all_lists(self, names: list[str], n: int, scheduler: Scheduler, options: ListOptions) -> Iterator[pd.DataFrame]:
        """Blocks of lists. That takes long, so each block is checked for who has gone in the meantime."""
        live, options = self._with_new_categories(_reusable(options))
        model = replace(live.model, _source=live._groups)
        for lists in model.recommend_in_blocks(names, n, scheduler=scheduler, **options):
            users = lists["user"].unique().tolist()
            present = set(users) if REPLACE in self.state.unfinished else reading.known_users(self.database, users)
            state = read_state(self.database)
            if REPLACE not in self.state.unfinished:
                require_same_data(state, self.state)
            present.difference_update(state.forgotten_since(self.state, users))
            yield lists if len(present) == len(users) else lists[lists["user"].isin(present)].reset_index(drop=True)

    def users(self) -> list[str]:
        if REPLACE in self.state.unfinished:
            return self.model.user_ids.unmasked()
        return sorted(reading.user_ids(self.database))

    def _caught_up(self) -> Self:
        fitted = FoldIn(self.database, read_state(self.database), self.snapshot.fitted)  # a replacement may have begun
        return self.of(fitted, self.snapshots, None, exact=True)

    def _with_new_categories(self, options: ListOptions) -> tuple[Self, ListOptions]:
        """A category that the graph has is no mistake. The snapshot lags, or else the model can't list its items."""
        missed = missed_categories(options, self.model.category_ids)
        if not missed or not (new := missed & reading.categories(self.database)):
            return self, options
        live = self._caught_up()
        if new & missed_categories(options, live.model.category_ids):
            options = options | {"allow": [], "category": None, "require_category": None}
        return live, options

    def _lists(self, rows: list[Row], n: int, scheduler: Scheduler, options: ListOptions) -> pd.DataFrame:
        names = list(map(user_of, rows))
        model = replace(self.model, _source=lambda _, size: self._grouped(blocks_of(rows, size)))
        blocks = list(model.recommend_in_blocks(names, n, scheduler=scheduler, **options))
        if len(blocks) == 1:
            return blocks[0]
        lists = pd.concat(blocks, ignore_index=True)
        places = pd.Index(names).get_indexer(pd.Index(lists["user"]))
        return lists.take(places.argsort(kind="stable")).reset_index(drop=True)

    def _passing(self, details: Details, options: ListOptions) -> set[str]:
        """Those of the items that aren't hidden, and that the category filters keep, by these details."""
        shown = Vocabulary(sorted(item for item, each in details.items() if not each.hidden))
        filters = {name: given for name, given in options.items() if name.endswith("category") and given is not None}
        if not filters:
            return set(shown.ids)
        names = [split_categories(details[item].category or "") for item in shown.ids]
        flat = [name for each in names for name in each]
        category_ids = self.model.category_ids.with_appended(
            flat + [name for each in filters for name in _listed(options, each)]
        )
        rows = np.repeat(np.arange(len(names)), list(map(len, names)))
        categories = CSR.of(rows, category_ids.numbers(flat), 1.0, len(shown) + 1)
        catalogue = replace(self.snapshot.interactions, categories=categories, hidden=np.zeros(len(shown) + 1, bool))
        return set(shown.names(np.flatnonzero(allowed_items(cast(Filters, filters), catalogue, shown, category_ids))))


def _listed(options: ListOptions, name: str) -> list[str]:
    given: Any = options.get(name)
    return [] if given is None else listed_ids(given, "item" if name == "deny" else "category")


def _reusable(options: ListOptions) -> ListOptions:
    """A filter may be an iterator, which a second try would find empty."""
    listed = {name: list(given) if isinstance(given, Iterator) else given for name, given in options.items()}
    return cast(ListOptions, listed)
