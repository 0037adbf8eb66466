"""Lists from the graph as it is now: the asking users' own rows, beside a snapshot of everyone else's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd

from trustgraph._util.workers import Scheduler
from trustgraph.data.categories import split_categories
from trustgraph.data.frames import Columns, frame_of
from trustgraph.data.ids import listed_ids
from trustgraph.data.interactions import UserHistories
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.models.filters import Filters, allowed_items, missed_categories
from trustgraph.models.model import Model, blocks_of, item_lists
from trustgraph.models.pages import Page
from trustgraph.models.snapshot import Snapshot
from trustgraph.service.fold_in import FoldIn, Row
from trustgraph.service.freshness import Snapshots
from trustgraph.service.titles import details_for, titled
from trustgraph.sparse.csr import CSR
from trustgraph.store import reading
from trustgraph.store.item_details import Details
from trustgraph.store.state import REPLACE, read_state, require_same_data

TRIES = 3  # at a list without wrong items, before the snapshot is made to catch up

type Ask = Callable[[Model, Filters], Columns]


@dataclass(frozen=True)
class LiveLists(FoldIn):
    """Its `model` is the snapshot's, which can't predict ratings."""

    snapshots: Snapshots
    snapshot: Snapshot
    settled: Details | None = None  # where the snapshot is the graph as it is now: the items' details read so far
    row_parts: ClassVar[str] = reading.ROWS_FOR_LISTS

    @classmethod
    def of(cls, fitted: FoldIn, snapshots: Snapshots, bookmark: str | None, exact: bool = False) -> Self:
        snapshot = snapshots.latest(fitted.state, fitted.model, bookmark, exact)
        return cls(fitted.database, fitted.state, snapshot.model, snapshots, snapshot)

    def histories(self, rows: list[Row]) -> UserHistories:
        query = super().histories(rows)
        if not query.fresh:
            return query
        followers, crowded = reading.followers_in(self.database, rows, self.model.user_ids)
        if len(crowded):
            followers = followers.with_rows(crowded, self.model.scorer.interactions.trusters.take(query.users[crowded]))
        return self.snapshot.dated(query._replace(followers=followers))

    def over(self, rows: list[Row]) -> Model:
        """The model, for questions about the users whose rows these are. With none, the snapshot's rows serve."""
        if not rows:
            return self.model
        return replace(self.model, _source=lambda _, size: self._grouped(blocks_of(rows, size)))

    def titled_lists(self, rows: list[Row], ask: Ask, filters: Filters) -> Columns:
        """Lists of items for users whose rows are at hand. The snapshot may lag, so each item is checked."""
        filters, wrong = _reusable(filters), list[str]()
        live, filters = self._with_new_categories(filters)
        for _ in range(TRIES):
            deny = [*_listed(filters, "deny"), *wrong] if wrong else filters.get("deny")
            lists = ask(live.over(rows), filters | {"deny": deny})
            items, details = set(lists["item"]), details_for(self.database, lists, self.settled)
            if REPLACE in self.state.unfinished or not (unfit := items - self._passing(details, filters)):
                return titled(lists, details)
            wrong += unfit
        return self.caught_up().titled_lists(rows, ask, filters)

    def all_lists(
        self, names: list[str], page: Page, explain: bool, filters: Filters, scheduler: Scheduler, titles: bool = False
    ) -> Iterator[pd.DataFrame]:
        """Blocks of lists. That takes long, so each block is checked for who has gone in the meantime."""
        live, filters = self._with_new_categories(_reusable(filters))
        model = replace(live.model, _source=live._groups)
        for block in item_lists(model, names, page, explain, filters, scheduler):
            lists = frame_of(titled(block, details_for(self.database, block), always=True) if titles else block)
            users = [*dict.fromkeys(block["user"])]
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

    def caught_up(self) -> Self:
        fitted = FoldIn(self.database, read_state(self.database), self.snapshot.fitted)  # a replacement may have begun
        return self.of(fitted, self.snapshots, None, exact=True)

    def _with_new_categories(self, filters: Filters) -> tuple[Self, Filters]:
        """A category that the graph has is no mistake. The snapshot lags, or else the model can't list its items."""
        missed = missed_categories(filters, self.model.category_ids)
        if not missed or not (new := missed & reading.categories(self.database)):
            return self, filters
        live = self.caught_up()
        if new & missed_categories(filters, live.model.category_ids):
            filters = filters | {"allow": [], "category": None, "require_category": None}
        return live, filters

    def _passing(self, details: Details, filters: Filters) -> set[str]:
        """Those of the items that aren't hidden, and that the category filters keep, by these details."""
        shown = Vocabulary(sorted(item for item, each in details.items() if not each.hidden))
        wanted = {name: given for name, given in filters.items() if name.endswith("category") and given is not None}
        if not wanted:
            return set(shown.ids)
        names = [split_categories(details[item].category or "") for item in shown.ids]
        flat = [name for each in names for name in each]
        category_ids = self.model.category_ids.with_appended(
            flat + [name for each in wanted for name in _listed(filters, each)]
        )
        rows = np.repeat(np.arange(len(names)), list(map(len, names)))
        categories = CSR.of(rows, category_ids.numbers(flat), 1.0, len(shown) + 1)
        catalogue = replace(self.snapshot.interactions, categories=categories, hidden=np.zeros(len(shown) + 1, bool))
        return set(shown.names(np.flatnonzero(allowed_items(cast(Filters, wanted), catalogue, shown, category_ids))))


def _listed(filters: Filters, name: str) -> list[str]:
    given: Any = filters.get(name)
    return [] if given is None else listed_ids(given, "item" if name == "deny" else "category")


def _reusable(filters: Filters) -> Filters:
    """A filter may be an iterator, which a second try would find empty."""
    listed = {name: list(given) if isinstance(given, Iterator) else given for name, given in filters.items()}
    return cast(Filters, listed)
