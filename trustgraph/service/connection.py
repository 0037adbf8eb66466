"""What the parts of `Graph` share: the database, its last known state, and its models."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

import neo4j

from trustgraph.service.freshness import Snapshots
from trustgraph.service.repository import ModelRepository
from trustgraph.store import state as states
from trustgraph.store.database import Database
from trustgraph.store.edits import Editor
from trustgraph.store.lock import Lock, exclusive
from trustgraph.store.state import ATTACH, FIT, PROMOTE, REPLACE


class Connection:
    def __init__(self, database: Database, home: Path, models: str | None = None) -> None:
        self._database, self._home = database, home
        self._repository, self._editor = ModelRepository(home, models), Editor(database, home)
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
        prune = self._repository.prune if command in (FIT, PROMOTE, REPLACE, ATTACH) else None
        return exclusive(self._database, self._home, command, prune)
