"""The Python API over a live Neo4j graph."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, Self, Unpack

import neo4j
import pandas as pd

from trustgraph._util.paths import home_folder
from trustgraph.data.dataset import Dataset, require_dataset
from trustgraph.data.ids import Id, Ids, as_id, listed_ids
from trustgraph.errors import InputError, ModelError
from trustgraph.models.explanations import Explanation
from trustgraph.models.filters import Filters
from trustgraph.models.model import Model, Pairs, Prediction, explain_one, predict_one
from trustgraph.models.pages import ListOptions
from trustgraph.models.registry import DEFAULT
from trustgraph.models.settings import settings_of
from trustgraph.service.fold_in import FoldIn, Row
from trustgraph.service.freshness import Snapshots
from trustgraph.service.live_lists import LiveLists
from trustgraph.service.repository import ModelRepository
from trustgraph.store import derived, loading, reading
from trustgraph.store import state as states
from trustgraph.store.connecting import open_database
from trustgraph.store.database import Database
from trustgraph.store.edits import Editor
from trustgraph.store.item_details import ItemDetails
from trustgraph.store.lock import Lock, exclusive
from trustgraph.store.replacing import replace_all
from trustgraph.store.state import CLUSTER, FIT, LISTS, LOAD, REPLACE
from trustgraph.store.status import status_of
lazy from trustgraph._util.workers import Scheduler
lazy from trustgraph.network import InferenceOptions, Sampling, cluster, infer_trust_in_blocks
lazy from trustgraph.service.fitting import fit_graph
lazy from trustgraph.store.local.first_load import route_load

FEW_SOURCES = 10  # more than this, and reading the whole trust network is quicker than following it


def connect(
    uri: str | None = None,
    auth: tuple[str, str] | neo4j.Auth | None = None,
    *,
    database: str | None = None,
    driver: neo4j.Driver | None = None,
    home: str | PathLike[str] | None = None,
    local: bool = False,
) -> Graph:
    """Open the graph behind a `driver`, a `uri` and `auth`, or NEO4J_URI, or else start and open the local server's.

    `home` stands for TRUSTGRAPH_HOME, and `local` ignores the NEO4J_ variables. A given driver is left open.
    A setting that can't take effect, such as `database` for the local server, is an error.
    """
    folder = home_folder(home)
    return Graph(open_database(uri, auth, database, driver, folder, local), folder)


class Graph:
    """Threads and forked processes may share it. Each answer uses the user's current data and the latest whole fit."""

    def __init__(self, database: Database, home: Path) -> None:
        self._database, self._home = database, home
        self._repository, self._editor = ModelRepository(home), Editor(database, home)
        self._state, self._snapshots = states.GraphState(), Snapshots(database, self._repository)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection, unless its driver was given to `connect`."""
        self._snapshots.close()
        self._database.close()

    @property
    def driver(self) -> neo4j.Driver:
        """For Cypher of your own."""
        return self._database.driver

    def load(self, data: Dataset, *, replace: bool = False) -> loading.LoadReport:
        """Merge `data` into the graph or, with `replace`, put it in place of the graph's data and models."""
        require_dataset(data)
        return route_load(self._database.server, data, lambda: self._load_by_cypher(data, replace))

    def _load_by_cypher(self, data: Dataset, replace: bool) -> loading.LoadReport:
        with self._exclusive(REPLACE if replace else LOAD) as lock:
            if replace:
                return replace_all(lock, data, self._repository.new_folder(lock, "before-replace"))
            return loading.add(lock, data)

    def abandon_loads(self) -> bool:
        """Keep what cut-short loads wrote, and stop waiting for the rest. Says whether there was such a load."""
        with self._exclusive("load --abandon") as lock:
            return loading.abandon(lock)

    def dataset(self) -> Dataset:
        """Users' own data, without anything that a fit wrote. Its `notes` name what was left out as invalid."""
        return self._read_whole(lambda state: reading.read_dataset(self._database, state.scales))

    def export(self, folder: str | PathLike[str]) -> list[str]:
        """Write CSV files in `folder` that `load` reads back. The result is notes on what they lack, if anything."""
        data = self.dataset()
        if not len(data.user_ids) and not len(data.item_ids):  # it could overwrite a good backup
            raise InputError("The graph is empty, so nothing was exported. Check NEO4J_URI and TRUSTGRAPH_HOME.")
        data.write(folder)
        partial = "A `load` is under way or was cut short, so the graph, and this export, hold only part of its data."
        return data.notes + [partial] * (LOAD in self._state.unfinished)

    def status(self) -> dict[str, Any]:
        """Counts, scales, fitted models, how far the data has moved since the last fit, and what was cut short."""
        return status_of(self._database, self._home, self._repository.folder(self._read_state(), ""))

    def fit(self, model: str = DEFAULT, *, seed: int = 0, **settings: object) -> Model:
        """As `tg.fit`. The model then answers by default, and writes back what it declares, such as IMPUTED edges."""
        settings_of(model, settings)
        with self._exclusive(FIT) as lock:
            return fit_graph(lock, self._repository, model, seed, settings)

    def rate(self, user: Id, item: Id, rating: float) -> None:
        """Set the `user`'s `rating` of `item`. Either may be new."""
        self._editor.rate(as_id(user, "user"), as_id(item, "item"), rating)

    def unrate(self, user: Id, item: Id) -> bool:
        """Remove the `user`'s rating of `item`, and say whether there was one."""
        return self._editor.remove("unrate", as_id(user, "user"), as_id(item, "item"))

    def trust(self, user: Id, other: Id, value: float = 1.0) -> None:
        """Set the `user`'s trust in `other` to a `value` from -1 to 1; 0 or less is distrust."""
        self._editor.trust(as_id(user, "user"), as_id(other, "user"), value)

    def untrust(self, user: Id, other: Id) -> bool:
        """Remove the `user`'s statement about `other`, and say whether there was one."""
        return self._editor.remove("untrust", as_id(user, "user"), as_id(other, "user"))

    def see(self, user: Id, item: Id) -> None:
        """Record that the `user` has viewed or bought `item`, unless they have rated it. Either may be new."""
        self._editor.mark("see", as_id(user, "user"), as_id(item, "item"))

    def unsee(self, user: Id, item: Id) -> bool:
        """Remove the record that the `user` has seen `item`, and say whether there was one."""
        return self._editor.remove("unsee", as_id(user, "user"), as_id(item, "item"))

    def dismiss(self, user: Id, item: Id) -> None:
        """Record that the `user` isn't interested in `item`, which keeps it out of their lists. Either may be new."""
        self._editor.mark("dismiss", as_id(user, "user"), as_id(item, "item"))

    def undismiss(self, user: Id, item: Id) -> bool:
        """Remove the `user`'s dismissal of `item`, and say whether there was one."""
        return self._editor.remove("undismiss", as_id(user, "user"), as_id(item, "item"))

    def put_item(
        self,
        item: Id,
        title: str | None = None,
        category: str | Iterable[str] | None = None,
        released: date | str | int | None = None,
        hidden: bool | None = None,
    ) -> None:
        """Add `item`, or change its details. None keeps a detail as it is, and "" removes it.

        `title` is text, `category` one name or several, and `released` a date or a year. No list holds a `hidden` item.
        """
        self._editor.put_item(as_id(item, "item"), title, category, released, hidden)

    def delete_item(self, item: Id) -> bool:
        """Remove `item` with everyone's ratings, views and dismissals of it, and say whether the graph had it."""
        return self._editor.delete_item(as_id(item, "item"))

    def forget(self, user: Id) -> None:
        """Remove the `user` from the graph and from answers at once, and from fitted files at the next fit."""
        self._editor.forget(as_id(user, "user"))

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
            raise InputError(f"There is no {what} {name!r} in the graph.")

    def predict(self, user: Id, item: Id, *, model: str | None = None) -> Prediction:
        """The `user`'s predicted rating of `item`: user, item, rating, basis, low, high. `model` names a fit."""
        user, item = as_id(user, "user"), as_id(item, "item")
        fold_in, fetched = self._fold_in([user], model)
        return predict_one(fold_in.model, fold_in.around(fetched.rows[0], item), user, item)

    def predict_pairs(self, pairs: Pairs, *, model: str | None = None, scheduler: Scheduler = None) -> pd.DataFrame:
        """As `Model.predict`, with the users' current data, and title and category. `model` names a fit."""
        return self.with_titles(self._fold_in([], model)[0].predict(pairs, scheduler))

    def explain(self, user: Id, item: Id, *, model: str | None = None, score: float | None = None) -> Explanation:
        """As `Model.explain`, with the user's current data. `model` names a fit."""
        user, item = as_id(user, "user"), as_id(item, "item")
        if score is None:
            fold_in, fetched = self._fold_in([user], model)
            query = fold_in.around(fetched.rows[0], item)
        else:
            fold_in, rows = self._lists([user], model)
            query = fold_in.histories(rows)
        title = reading.item_details(self._database, [item]).get(item, ItemDetails()).title
        return replace(explain_one(fold_in.model, query, user, item, score), title=title)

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
        fold_in, rows = self._lists(list(dict.fromkeys(listed_ids(users, "user"))), model)
        options = ListOptions(**filters, offset=offset, diversity=diversity, explain=explain)
        return fold_in.titled_lists(rows, n, scheduler, options)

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
        titled = reading.has_titles(self._database)
        options = ListOptions(**filters, offset=offset, diversity=diversity, explain=explain)
        for lists in fold_in.all_lists(fold_in.users(), n, scheduler, options):
            yield reading.with_titles(self._database, lists, always=True) if titled else lists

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
        options = ListOptions(**filters, offset=offset, diversity=diversity, explain=False)
        with self._exclusive(LISTS) as lock:
            states.require_finished(lock.state, REPLACE)
            fold_in, _ = self._lists([], model, exact=True)
            users = fold_in.users()
            derived.write_lists(lock, users, fold_in.all_lists(users, n, scheduler, options))
        return states.counts(self._database)["recommended"]

    def infer_trust(self, sources: Ids | None = None, **options: Unpack[InferenceOptions]) -> pd.DataFrame:
        """As `tg.infer_trust`: truster, trustee, probability, standard_error, trust."""
        return pd.concat(self.infer_trust_in_blocks(sources, **options), ignore_index=True)

    def infer_trust_in_blocks(
        self, sources: Ids | None = None, **options: Unpack[InferenceOptions]
    ) -> Iterator[pd.DataFrame]:
        """As `Graph.infer_trust`, in blocks. Once a strength is known, a few sources fetch only what they reach."""
        names = None if sources is None else listed_ids(sources, "user")

        def read(state: states.GraphState) -> tuple[Dataset, float | None]:
            strength = state.strength if options.get("strength") is None else options["strength"]
            nearby = names is not None and len(names) <= FEW_SOURCES and strength is not None
            return reading.read_trust(self._database, names if nearby else None), strength

        data, options["strength"] = self._read_whole(read)
        return infer_trust_in_blocks(data, names, **options)

    def cluster(self, radius: float = 2, seed: int = 0, **options: Unpack[Sampling]) -> pd.DataFrame:
        """As `tg.cluster`, with its `options`: user, cluster. It also stores each user's `cluster` property."""
        with self._exclusive(CLUSTER) as lock:
            states.require_finished(lock.state, REPLACE, LOAD)
            data = reading.read_dataset(self._database, lock.state.scales, times=False)
            labels = cluster(data, radius, seed, **options)
            with lock.marked_unfinished() as outcome:
                derived.write_clusters(lock, labels)
                derived.clear_forgotten(lock, data.user_ids.ids)
                if options.get("strength") is None:
                    outcome["strength"] = labels.attrs["strength"]
        return labels

    def with_titles(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The `frame` with the title and category of each `item`, if any of them has one."""
        return reading.with_titles(self._database, frame)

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
                return FoldIn(self._database, state, self._repository.open(state, model)), fetched
            except ModelError:
                version = states.read_state(self._database).version  # a new fit may just have removed these files
                if version == state.version:
                    raise

    def _read_state(self) -> states.GraphState:
        """Whoever sees that a model is retired deletes it: a copy in this home may hold someone since forgotten."""
        state = self._state = states.read_state(self._database)
        self._repository.prune(state)
        return state

    def _read_whole[T](self, read: Callable[[states.GraphState], T]) -> T:
        """Read without the lock, but never a mixture of the data from before and after a replacement."""
        while True:
            state = self._read_state()
            states.require_finished(state, REPLACE)
            result = read(state)
            if self._read_state().replaced == state.replaced:
                return result

    def _exclusive(self, command: str) -> AbstractContextManager[Lock]:
        prune = self._repository.prune if command in (FIT, REPLACE) else None
        return exclusive(self._database, self._home, command, prune)
