"""The part of `Graph` that runs on another application's graph, where it is."""

from os import PathLike
from pathlib import Path
from typing import Any

from trustgraph._util.paths import private_folder
from trustgraph._util.progress import task
from trustgraph.service.connection import Connection
from trustgraph.service.model_files import BROWSER_FILES
from trustgraph.store import state as states
from trustgraph.store.state import ATTACH, DETACH
from trustgraph.store.status import status_of
lazy from trustgraph.io.mapping_file import read_mapping
lazy from trustgraph.store.mapping import attachment
lazy from trustgraph.store.mapping.browser_files import browser_files
lazy from trustgraph.store.mapping.checking import checked
lazy from trustgraph.store.mapping.sampling import missing_indexes
lazy from trustgraph.store.mapping.suggestion import suggested_mapping


class Attaching(Connection):
    @property
    def attached(self) -> bool:
        """Whether the graph is read through a mapping."""
        return attachment.stored_state(self._database).schema.attached

    def require_own_data(self) -> None:
        """Raise a ReadOnlyError if the graph is attached, so that its data can't be changed from here."""
        states.require_own_data(attachment.stored_state(self._database))

    def suggest_mapping(self) -> str:
        """A commented mapping for this database, as TOML. Where it can't tell, it lists the choices."""
        with task("Sampling the graph"):
            return suggested_mapping(self._database)

    def attach(self, mapping: str | PathLike[str]) -> dict[str, Any]:
        """Check the `mapping` file against the database and store it there, for every later call and server.

        The result is `status`, with `notes`, and the statements for any `missing_indexes`.
        """
        database, schema = self._database, read_mapping(mapping)
        with task("Checking the mapping"):
            schema, notes = checked(database, schema)
            attachment.require_attachable(database, state := attachment.stored_state(database), schema)
        if state.graph is None:
            states.set_up(database.under(schema))
        with self._exclusive(ATTACH) as lock:
            notes += attachment.attach(lock, schema)
            attachment.drop_data_constraints(database)
        with task("Counting"):
            held = status_of(database, self._home, self._repository.folder(self._read_state(), ""))
        if schema.ratings.value and not schema.ratings.scale:
            low, high = database.read("rating_range")[0]
            notes.append(f"Ratings run from {low:g} to {high:g}. With no `scale` in [ratings], any number counts.")
        elif schema.ratings.types and not schema.ratings.value:
            notes.append("With no `rating` in [ratings], each one counts as a like.")
        return held | {"notes": notes, "missing_indexes": missing_indexes(database, schema.users, schema.items)}

    def browser_files(self) -> Path:
        """The folder of queries and a style sheet for Neo4j Browser, in this graph's names."""
        state = attachment.stored_state(self._database)
        private_folder(self._home / "graphs")
        return browser_files(state.schema, self._repository.folder(state, BROWSER_FILES))

    def detach(self) -> list[str]:
        """Remove all that trustgraph wrote, and its fitted models. The result is notes on what no fit can rebuild."""
        attachment.require_attached(attachment.stored_state(self._database))
        with self._exclusive(DETACH) as lock:
            attachment.require_attached(lock.state)
            notes = attachment.retire(lock)
            self._repository.files.discard(states.read_state(self._database), lock.token)
            attachment.delete_state(lock)
        return notes
