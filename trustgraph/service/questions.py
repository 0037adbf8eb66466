"""The part of `Graph` that answers questions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Unpack

import pandas as pd

from trustgraph.data.frames import Columns, by_user, frame_of
from trustgraph.data.ids import Id, Ids, as_id, listed_ids
from trustgraph.errors import ModelError, NotFoundError
from trustgraph.models.explanations import Explanation
from trustgraph.models.filters import Filters
from trustgraph.models.model import Model, Pairs, Prediction, explain_one, item_lists, predict_one
from trustgraph.models.pages import Page
from trustgraph.service.connection import Connection
from trustgraph.service.fold_in import FoldIn, Row
from trustgraph.service.live_lists import LiveLists
from trustgraph.service.titles import with_titles
from trustgraph.store import derived, reading
from trustgraph.store import state as states
from trustgraph.store.item_details import ItemDetails
from trustgraph.store.state import LISTS, REPLACE
lazy from trustgraph._util.workers import Scheduler


class Questions(Connection):
    def unknown(self, users: Iterable[str] = (), items: Iterable[str] = ()) -> list[tuple[str, str]]:
        """("user", id) or ("item", id) for each of the `users` and `items` that the graph doesn't have."""
        if REPLACE in self._read_state().unfinished:
            return []
        unknown = []
        for what, ids, find in (("user", [*users], reading.known_users), ("item", [*items], reading.item_details)):
            known = find(self._database, ids) if ids else ()
            unknown += [(what, name) for name in ids if name not in known]
        return unknown

    def require(self, users: Iterable[str] = (), items: Iterable[str] = ()) -> None:
        """Raise an InputError that names the first of the `users` and `items` that the graph doesn't have."""
        for what, name in self.unknown(users, items):
            raise NotFoundError(f"There is no {what} {name!r} in the graph.")

    def predict(self, user: Id, item: Id, *, model: str | None = None) -> Prediction:
        """The `user`'s predicted rating of `item`: user, item, rating, basis, low, high. `model` names a fit."""
        user, item = as_id(user, "user"), as_id(item, "item")
        fold_in, fetched = self._fold_in([user], model)
        return predict_one(fold_in.model, fold_in.around(fetched.rows[0], item), user, item)

    def predict_pairs(self, pairs: Pairs, *, model: str | None = None, scheduler: Scheduler = None) -> pd.DataFrame:
        """As `Model.predict`, with the users' current data, and title and category. `model` names a fit."""
        return with_titles(self._database, self._fold_in([], model)[0].predict(pairs, scheduler))

    def explain(self, user: Id, item: Id, *, model: str | None = None, score: float | None = None) -> Explanation:
        """As `Model.explain`, with the user's current data. `model` names a fit."""
        user, item = as_id(user, "user"), as_id(item, "item")
        if score is None:
            fold_in, fetched = self._fold_in([user], model)
            query = fold_in.around(fetched.rows[0], item)
        else:
            fold_in, rows = self._lists([user], model)
            query = fold_in.over(rows)._history(user)
        title = reading.item_details(self._database, [item]).get(item, ItemDetails()).title
        return replace(explain_one(fold_in.model, query, user, item, score), title=title, schema=fold_in.state.schema)

    def recommend(
        self,
        users: Ids,
        n: int = 10,
        offset: int = 0,
        diversity: float = 0.0,
        explain: bool = False,
        *,
        model: str | None = None,
        scheduler: Scheduler = None,
        **filters: Unpack[Filters],
    ) -> pd.DataFrame:
        """The top `n` unseen items for the `users`: user, item, rank (from 1), score, and any title and category.

        `model` names a fit other than the last. The other options are those of `Model.recommend`.
        """
        return frame_of(self._recommend(users, Page(n, offset, diversity), explain, filters, model, scheduler))

    def recommend_all(
        self,
        n: int = 10,
        offset: int = 0,
        diversity: float = 0.0,
        explain: bool = False,
        *,
        model: str | None = None,
        scheduler: Scheduler = None,
        **filters: Unpack[Filters],
    ) -> Iterator[pd.DataFrame]:
        """As `Graph.recommend` for every user, a block of users at a time, in bounded memory."""
        fold_in, _ = self._lists([], model, exact=True)
        page, titles = Page(n, offset, diversity), reading.has_titles(self._database)
        yield from fold_in.all_lists(fold_in.users(), page, explain, filters, scheduler, titles)

    def write_recommendations(
        self,
        n: int = 10,
        offset: int = 0,
        diversity: float = 0.0,
        *,
        model: str | None = None,
        scheduler: Scheduler = None,
        **filters: Unpack[Filters],
    ) -> int:
        """As `Graph.recommend_all`, but store the lists in place of the old RECOMMENDED edges, and count the edges."""
        page = Page(n, offset, diversity)
        with self._exclusive(LISTS) as lock:
            states.require_finished(lock.state, REPLACE)
            fold_in, _ = self._lists([], model, exact=True)
            users = fold_in.users()
            derived.write_lists(lock, users, fold_in.all_lists(users, page, False, filters, scheduler))
        return states.counts(self._database)["recommended"]

    def with_titles(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The `frame` with the title and category of each `item`, if any of them has one."""
        self._read_state()  # the graph may have been attached since
        return with_titles(self._database, frame)

    def _recommend(
        self, users: Ids, page: Page, explain: bool, filters: Filters, model: str | None, scheduler: Scheduler = None
    ) -> Columns:
        names = list(dict.fromkeys(listed_ids(users, "user")))

        def ask(live: Model, filters: Filters) -> Columns:  # newcomers are scored apart, so their lists come late
            return by_user(item_lists(live, names, page, explain, filters, scheduler), names)

        live, rows = self._lists(names, model)
        return live.titled_lists(rows, ask, filters)

    def _lists(self, users: list[str], model: str | None, exact: bool = False) -> tuple[LiveLists, list[Row]]:
        """The users' rows, and the current model with everyone's data. `exact` waits for all of that, at any cost."""
        fold_in, fetched = self._fold_in(users, model, LiveLists.row_parts)
        return LiveLists.of(fold_in, self._snapshots, fetched.bookmark, exact), fetched.rows

    def _fold_in(self, users: list[str], model: str | None, what: str = reading.ROWS) -> tuple[FoldIn, reading.Fetched]:
        """The users' rows, and the model that is current. One query does both while nothing has changed."""
        fetched = reading.fetch_rows(self._database, users, what)
        state, version = self._state, fetched.version
        while True:
            if version is None or version != state.version:
                state = self._read_state()
            try:
                opened = self._open(state, model)
                annotated = self._repository.is_of(opened, state.annotated)
                return FoldIn(self._database, state, opened, annotated=annotated), fetched
            except ModelError:
                version = states.read_state(self._database).version  # a new fit may just have removed these files
                if version == state.version:
                    raise

    def _open(self, state: states.GraphState, model: str | None) -> Model:
        opened = self._repository.open(state, model)
        self._snapshots.release()
        return opened
