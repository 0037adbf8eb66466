"""A `Graph` for a long-lived server, whose questions never wait for a new model."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from os import environ
from threading import Event, Thread
from time import time
from typing import Any, Self, Unpack

import numpy as np

from trustgraph._util.paths import home_folder
from trustgraph.data.frames import Columns, columns_of
from trustgraph.errors import ModelError, NotFoundError, StoreError
from trustgraph.models.filters import Filters
from trustgraph.models.model import Model
from trustgraph.models.pages import Page
from trustgraph.service.fold_in import Row
from trustgraph.service.freshness import Snapshots
from trustgraph.service.graph import Graph
from trustgraph.service.live_lists import LiveLists
from trustgraph.store import reading
from trustgraph.store import state as states
from trustgraph.store.connecting import open_database
from trustgraph.store.item_details import Details
from trustgraph.store.state import Fit, GraphState

WATCH_SECONDS, RETRY_SECONDS = 0.5, 5.0
PATIENCE_SECONDS = 1.0  # for a catch-up with other people's changes

logger = logging.getLogger("trustgraph")


class ServedGraph(Graph):
    """A thread watches the graph. It warms each newly promoted fit, and only then lets that answer."""

    answering: Fit | None = None
    problem: str | None = "No model is warm yet."  # why the graph's current fit isn't the one that answers

    _quiet = False  # whether the last question found the snapshot up to date
    _details: tuple[str | None, Details] = None, {}  # of items, as read since that bookmark

    @classmethod
    def open(cls) -> Self:
        """The graph that the environment names."""
        home = home_folder()
        return cls(open_database(None, None, None, None, home, False), home, environ.get("TRUSTGRAPH_MODELS"))

    def start(self) -> None:
        self.started, self._stopping = time(), Event()
        self._snapshots = Snapshots(self._database, self._repository, PATIENCE_SECONDS)
        self._watcher = Thread(target=self._watch, name="trustgraph watcher", daemon=True)
        self._watcher.start()

    def close(self) -> None:
        self._stopping.set()
        self._snapshots.close()
        self._watcher.join(WATCH_SECONDS)  # it may be compiling, and has nothing to save
        super().close()

    def not_ready(self) -> str | None:
        """In words that anyone may read."""
        if not self._database.answers():
            return "Neo4j can't be reached."
        if self.answering is None:
            return "The model isn't warm yet." if self._state.fits else "No model is fitted. Run `trustgraph fit`."
        return None

    def recommend_columns(
        self,
        users: list[str],
        n: int = 10,
        offset: int = 0,
        diversity: float = 0.0,
        explain: bool = False,
        model: str | None = None,
        **filters: Unpack[Filters],
    ) -> Columns:
        """As `Graph.recommend`, without the cost of a frame."""
        return self._recommend(users, Page(n, offset, diversity), explain, filters, model)

    def people_columns(self, users: list[str], **options: Any) -> Columns:
        return columns_of(self.people(users, **options))

    def counts(self) -> dict[str, int]:
        return states.counts(self._database)

    def titles(self, items: Iterable[str]) -> dict[str, str]:
        return {item: each.title for item, each in reading.item_details(self._database, [*items]).items() if each.title}

    def _lists(self, users: list[str], model: str | None, exact: bool = False) -> tuple[LiveLists, list[Row]]:
        """While nobody writes, one small query shows that the snapshot already has the users' rows."""
        for wanted in ([], users) if self._quiet else (users,):
            fold_in, fetched = self._fold_in(wanted, model, LiveLists.row_parts)
            live = LiveLists.of(fold_in, self._snapshots, fetched.bookmark, exact)
            self._quiet = quiet = self._snapshots.is_at(live.snapshot, fetched.bookmark)
            if quiet:
                bookmark, details = self._details
                if bookmark != fetched.bookmark:
                    self._details = fetched.bookmark, (details := {})
                return replace(live, settled=details), []
        return live, fetched.rows

    def _open(self, state: GraphState, model: str | None) -> Model:
        if model is not None:
            try:
                self._repository.chosen_fit(state, model)
            except ModelError as error:
                raise NotFoundError(str(error)) from None
        elif fit := self.answering:
            with suppress(ModelError):  # the data was replaced, or the fit may hold someone forgotten
                return super()._open(state, fit.id)
        return super()._open(state, model)

    def _watch(self) -> None:
        while not self._stopping.is_set():
            try:
                if self._database.answers():  # so that it never starts a local server that was stopped on purpose
                    self._follow()
                    self.problem = None
            except Exception as error:
                if str(error) != self.problem and not self._stopping.is_set():
                    logger.warning("%s", error, exc_info=not isinstance(error, ModelError | StoreError))
                self.problem = str(error)
            self._stopping.wait(RETRY_SECONDS if self.problem and self._state.fits else WATCH_SECONDS)

    def _follow(self) -> None:
        fetched = reading.fetch_rows(self._database, [])
        if fetched.version is None:  # the graph was emptied or detached, and its state may not be readable
            self.answering, self._state = None, GraphState()
        state = self._state if fetched.version and fetched.version == self._state.version else self._read_state()
        if not state.fits:
            self.answering = None
        fit = self._repository.chosen_fit(state, None)
        if self.answering is None or self.answering.id != fit.id:
            self._warm(fit)
            self.answering = fit
            logger.info("%s is warm, and answers from now on.", fit.label)
        super()._lists([], None)  # so that a question after a quiet time finds everyone's changes already there

    def _warm(self, fit: Fit) -> None:
        """Each kind of question builds its tables, loads its kernels and has its Cypher planned."""
        model = self._lists([], fit.id, exact=True)[0].model
        data = model.scorer.interactions
        user = model.user_ids.ids[np.argmax((data.ratings.sizes() * (1 + data.trust.sizes()))[:-1])]
        live, rows = super()._lists([user], fit.id)  # as when the snapshot lags
        live.over(rows).recommend(user)
        reading.read_edges(self._database, [user], live.state.scales)
        for item in self.recommend_for(n=1, model=fit.id)["item"]:
            self.predict(user, item, model=fit.id)
            self.similar(item, user, explain=True, model=fit.id)
            self.friends_on(user, item)
        self.recommend(user, diversity=0.5, explain=True, model=fit.id)
        self.trending(user, explain=True, model=fit.id)
        self.people(user, explain=True, model=fit.id)
