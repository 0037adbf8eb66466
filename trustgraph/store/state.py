"""The node that marks a database as trustgraph's, and the lock that long writes take turns on."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, NamedTuple

from neo4j.exceptions import DriverError, Neo4jError

from trustgraph.data.scales import Scales
from trustgraph.errors import InputError, StoreError
from trustgraph.progress import task
from trustgraph.store.database import Database
from trustgraph.store.statements import statement

FORMAT = 1
LOAD, REPLACE, FIT, LISTS, CLUSTER = "load", "load --replace", "fit", "recommend --all --write", "cluster"
PEEK_SECONDS = 0.5


class Fit(NamedTuple):
    id: str  # also the name of its folder
    at: str
    counts: dict[str, int]
    totals: list[float]  # of the ratings and of the trust values


class GraphState(NamedTuple):
    graph: str | None = None  # a random id that ties fitted models to this data; None before the first write
    version: str | None = None  # changes whenever anything here does
    scales: Scales = Scales()
    unfinished: tuple[str, ...] = ()  # commands that are running, or were cut short
    fits: tuple[tuple[str, Fit], ...] = ()  # by model, the latest last
    forgotten: tuple[int, ...] = ()  # keys of the users whom fitted files still hold
    strength: float | None = None  # the default for trust inference, as the last fit or clustering found it
    loading: tuple[int, ...] = ()  # the rows in each table of an unfinished load


def read_state(database: Database) -> GraphState:
    node, populated = database.read("read_state")[0]
    if node is None:
        if populated:
            raise StoreError(
                f"The database {database.name!r} at {database.address} has User or Item nodes that trustgraph didn't "
                "make, so it is left alone. Use another database, or unset NEO4J_URI for the local server."
            )
        return GraphState()
    try:
        if node["format"] > FORMAT:
            raise StoreError(
                f"This graph has format {node['format']}, and this release reads up to {FORMAT}. Upgrade trustgraph."
            )
        claimed = "graph" in node or "version" in node  # the importer leaves both, and the constraints, to `set_up`
        rating_scale = node.get("rating_scale")
        return GraphState(
            node["graph"] if claimed else None,
            node["version"] if claimed else None,
            Scales(tuple(rating_scale) if rating_scale else None, node.get("trust_scale")),
            tuple(node.get("unfinished", ())),
            tuple((model, Fit(**fit)) for model, fit in json.loads(node.get("fits", "{}")).items()),
            tuple(node.get("forgotten", ())),
            node.get("strength"),
            tuple(node.get("loading", ())),
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise StoreError(f"The (:Trustgraph) node was edited, and can't be read: {error!r}. Undo the edit.") from error


def claim(database: Database) -> GraphState:
    """The state, after making an unused database trustgraph's. Every write starts here."""
    state = read_state(database)
    if state.graph is None:
        set_up(database)
        state = read_state(database)
    return state


def set_up(database: Database) -> None:
    """Add the constraints and the graph's id, where they are missing, to a database that holds no one else's data."""
    for subject in ("state", "user", "item"):
        _constrain(database, f"trustgraph_{subject}")
    database.write("create_state", format=FORMAT)


def _constrain(database: Database, name: str, tries: int = 3) -> None:
    try:
        database.write(name)
    except StoreError as error:
        code = getattr(error.__cause__, "code", "")
        if not code.endswith("AlreadyExists") or not tries:
            raise
        if code.endswith("IndexWithNameAlreadyExists"):  # another client is filling it, or the server died meanwhile
            while database.read("constraints_under_way"):
                time.sleep(PEEK_SECONDS)
            with suppress(StoreError):  # it is refused once the index has its constraint
                database.write("drop_index", name=name)
            _constrain(database, name, tries - 1)


def change_state(database: Database, erased: int = 0, **changes: Any) -> None:
    """Set properties, and stop listing the first `erased` forgotten users. Call with the lock held."""
    if "fits" in changes:
        changes["fits"] = json.dumps({model: fit._asdict() for model, fit in changes["fits"]})
    if "scales" in changes:
        changes["rating_scale"], changes["trust_scale"] = changes.pop("scales")
    database.write("change_state", changes=changes, erased=erased)


def counts(database: Database) -> dict[str, int]:
    return dict(database.read("counts")[0])


@contextmanager
def exclusive(database: Database) -> Iterator[GraphState]:
    """Wait for the one lock, and give the state as it is then. The server frees the lock if its holder dies."""
    with database.session() as session:
        claim(database)
        transaction = session.begin_transaction(timeout=0)
        try:
            with task("Waiting for another command to end") if is_locked(database) else nullcontext():
                transaction.run(statement("lock")).consume()
            yield read_state(database)
        finally:
            with suppress(DriverError, Neo4jError):
                transaction.close()


def is_locked(database: Database) -> bool:
    with database.session() as session:
        transaction = session.begin_transaction(timeout=PEEK_SECONDS)
        try:
            transaction.run(statement("lock")).consume()
        except Neo4jError as error:
            return not (error.code or "").startswith("Neo.ClientError.Security")  # a read-only login can't tell
        finally:
            with suppress(DriverError, Neo4jError):
                transaction.close()
    return False


@contextmanager
def marked_unfinished(database: Database, state: GraphState, command: str, **changes: Any) -> Iterator[dict[str, Any]]:
    """Mark a command as begun. If it ends well, one write clears the mark and makes the changes put in the dict."""
    others = [each for each in state.unfinished if each != command]
    change_state(database, unfinished=[*others, command], **changes)
    outcome: dict[str, Any] = {"unfinished": others}
    try:
        yield outcome
    except InputError:  # refused before its first write, so nothing is half done
        change_state(database, unfinished=state.unfinished)
        raise
    change_state(database, **outcome)


def require_finished(state: GraphState, *commands: str) -> None:
    for command in commands:
        if command in state.unfinished:
            raise StoreError(
                f"A `{command}` is under way or was cut short, so the graph holds only part of the data. "
                "Let it end, run it again, or start afresh with `load --replace`."
            )
