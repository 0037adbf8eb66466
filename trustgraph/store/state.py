"""The node that marks a database as trustgraph's, and records its format, scales, fits and unfinished commands."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph.data.scales import Scales
from trustgraph.data.schema import DEFAULT_SCHEMA, Schema, schema_from
from trustgraph.data.vocabulary import stable_keys
from trustgraph.errors import ReadOnlyError, StoreError
from trustgraph.store.database import Database, View, error_code

FORMAT = 2
LOAD, REPLACE, FIT, LISTS, CLUSTER = "load", "load --replace", "fit", "recommend --all --write", "cluster"
PROMOTE, ATTACH, DETACH = "models promote", "attach", "detach"
POLL_SECONDS = 0.2
STATE_CONSTRAINT = {"trustgraph_state": "Trustgraph.key"}
DATA_CONSTRAINTS = {"trustgraph_user": "User.id", "trustgraph_item": "Item.id"}


class Fit(NamedTuple):
    id: str  # also the name of its folder
    at: str
    counts: dict[str, int]
    totals: list[float]  # of the ratings and of the trust values
    model: str
    erased: int = 0  # it holds none of the first so many users ever forgotten

    @property
    def label(self) -> str:
        """The id that people type, such as `blend-7`: the model, and the lock's token or the start of format 1's id."""
        number = self.id.removeprefix(f"{self.model}-").partition("-")[0]
        return f"{self.model}-{number[:8] if len(number) == 32 else number}"


class GraphState(NamedTuple):
    graph: str | None = None  # a random id that ties fitted models to this data; None before the first write
    version: str | None = None  # changes whenever anything here does
    format: int = FORMAT
    scales: Scales = Scales()
    unfinished: tuple[str, ...] = ()  # commands that are running, or were cut short
    fits: tuple[tuple[str, Fit], ...] = ()  # each model's current fit; the last of them answers by default
    spares: tuple[Fit, ...] = ()  # the other fits that are kept: earlier ones, and candidates
    history: tuple[str, ...] = ()  # the labels of the fits that answered before; a rollback goes to the last
    revision: str = ""  # changes whenever those three do
    forgotten: tuple[int, ...] = ()  # keys of the users whom fitted files still hold
    erased: int = 0  # how many keys have left the front of `forgotten`
    strength: float | None = None  # the default for trust inference, as the last fit or clustering found it
    annotated: str | None = None  # the id of the fit whose IMPUTED edges the graph holds
    token: int = 0  # the lock's, when its holder last changed the fits
    replaced: int = 0  # the lock's token at the last `attach` of other data, or `load --replace` that came to deleting
    backup: str | None = None  # the folder that holds the data from before an unfinished replacement
    frozen: bool = False  # whether edits must wait, since that backup is being made
    loading: tuple[int, ...] = ()  # the rows in each table of a load that was cut short in format 1
    schema: Schema = DEFAULT_SCHEMA
    excluded: frozenset[int] = frozenset()  # the keys of all the users ever forgotten in an attached graph

    def ever_forgotten(self) -> int:
        return self.erased + len(self.forgotten)

    def all_fits(self) -> tuple[Fit, ...]:
        return (*self.spares, *(fit for _, fit in self.fits))

    def labelled(self, label: str) -> Fit | None:
        return next((fit for fit in self.all_fits() if label in (fit.label, fit.id)), None)

    def forgotten_after(self, count: int) -> tuple[int, ...]:
        """The keys that are still listed, less those among the first `count` users ever forgotten."""
        return self.forgotten[max(0, count - self.erased) :]

    def forgotten_since(self, earlier: GraphState, users: Sequence[str]) -> list[str]:
        """Those of the users whom this state lists as forgotten, and the earlier one didn't yet."""
        keys = self.forgotten_after(earlier.ever_forgotten())
        return list(compress(users, np.isin(keys_of(users), keys))) if keys else []


def read_state(database: Database) -> GraphState:
    node, populated = database.under(DEFAULT_SCHEMA).read("read_state")[0]
    if node is None and populated:
        raise StoreError(
            f"The database {database.name!r} at {database.address} has User or Item nodes that trustgraph didn't "
            "make, so it is left alone. To answer from them, run `trustgraph attach --suggest`. Otherwise use another "
            "database, or unset NEO4J_URI for the local server."
        )
    return followed(database, state_from(node))


def followed(database: Database, state: GraphState) -> GraphState:
    """The state, after making the database's statements and reads keep to it."""
    database.view = View(state.version, state.schema, state.excluded)
    return state


def state_from(node: dict[str, Any] | None) -> GraphState:
    """The state that a node's properties describe, in any format up to this release's."""
    if node is None:
        return GraphState()
    try:
        if node["format"] > FORMAT:
            raise StoreError(
                f"This graph has format {node['format']}, and this release reads up to {FORMAT}. Upgrade trustgraph."
            )
        claimed = "graph" in node or "version" in node  # the importer leaves both, and the constraints, to `set_up`
        rating_scale, unfinished = node.get("rating_scale"), tuple(node.get("unfinished", ()))
        stored = json.loads(node.get("fits", "{}"))
        fits = tuple((model, Fit(**fit | {"model": model})) for model, fit in stored.items())
        return GraphState(
            graph=node["graph"] if claimed else None,
            version=node["version"] if claimed else None,
            format=node["format"],
            scales=Scales(tuple(rating_scale) if rating_scale else None, node.get("trust_scale")),
            unfinished=unfinished,
            fits=fits,
            spares=tuple(Fit(**fit) for fit in json.loads(node.get("spares", "[]"))),
            history=tuple(node.get("history", (fit.label for _, fit in fits[:-1]))),
            revision=node.get("revision", ""),
            forgotten=tuple(node.get("forgotten", ())),
            backup=node.get("backup", "before-replace") if REPLACE in unfinished else None,  # format 1 had one name
            loading=tuple(node.get("loading", ())),
            schema=schema_from(node.get("mapping", "")),
            excluded=frozenset(node.get("excluded", ())),
            **{
                name: node[name]
                for name in ("erased", "strength", "annotated", "token", "replaced", "frozen")
                if name in node
            },
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise StoreError(f"The (:Trustgraph) node was edited, and can't be read: {error!r}. Undo the edit.") from error


def as_properties(changes: dict[str, Any]) -> dict[str, Any]:
    """Fields of `GraphState` as the node stores them."""
    properties = dict(changes)
    if "fits" in properties:
        properties["fits"] = json.dumps({model: fit._asdict() for model, fit in properties["fits"]})
        properties["spares"] = json.dumps([fit._asdict() for fit in properties["spares"]])
    if "scales" in properties:
        properties["rating_scale"], properties["trust_scale"] = properties.pop("scales")
    return properties


def claim(database: Database) -> GraphState:
    """The state, after making an unused database trustgraph's, or migrating an older one. Writes start here."""
    state = read_state(database)
    if state.graph is None or state.format < FORMAT:
        set_up(database)
        state = read_state(database)
    return state


def set_up(database: Database) -> None:
    """Add what is missing of the constraints and the state. An attached graph's own labels get no constraint."""
    constraints = STATE_CONSTRAINT | ({} if database.schema.attached else DATA_CONSTRAINTS)
    present = {unique for (unique,) in database.read("unique_properties")}
    missing = [name for name, unique in constraints.items() if unique not in present]
    try:
        for name in missing:
            _constrain(database, name)
    except StoreError as error:
        if not error_code(error).endswith("Forbidden"):
            raise
        wanted = " ".join(f"{database.statement(name)};" for name in missing)
        raise StoreError(f"This login may not create constraints. Have an administrator run: {wanted}") from error
    schema = database.schema
    database.write("create_state", format=FORMAT, mapping=schema.mapping or None, scale=schema.ratings.scale)


def _constrain(database: Database, name: str, tries: int = 3) -> None:
    try:
        database.write(name)
    except StoreError as error:
        if not error_code(error).endswith("AlreadyExists") or not tries:
            raise
        if error_code(error).endswith("IndexWithNameAlreadyExists"):  # being filled, or its server died meanwhile
            while database.read("constraints_under_way"):
                time.sleep(POLL_SECONDS)
            with suppress(StoreError):  # it is refused once the index has its constraint
                database.write("drop_index", name=name)
            _constrain(database, name, tries - 1)


def await_edits(database: Database) -> None:
    """Wait for the edits that checked the state before its last change. Only the leader of a cluster knows them."""
    waiting = {edit for (edit,) in database.write("edits_in_flight")}
    while waiting:
        time.sleep(POLL_SECONDS)
        waiting &= {edit for (edit,) in database.write("edits_in_flight")}


def counts(database: Database) -> dict[str, int]:
    return dict(database.read("counts")[0])


def require_finished(state: GraphState, *commands: str) -> None:
    for command in commands:
        if command in state.unfinished:
            accept = "keep what it wrote with `load --abandon`, " * (command == LOAD)
            raise StoreError(
                f"A `{command}` is under way or was cut short, so the graph holds only part of the data. "
                f"Let it end, run it again, {accept}or start afresh with `load --replace`."
            )


def require_own_data(state: GraphState) -> None:
    if state.schema.attached:
        raise ReadOnlyError(
            "This graph is attached: its data belongs to your application, and trustgraph only reads it. "
            "Make the change there, and it counts in the next answer."
        )


def require_same_data(state: GraphState, earlier: GraphState) -> None:
    if state.schema.attached != earlier.schema.attached or (
        state.schema.attached and state.replaced != earlier.replaced
    ):
        raise StoreError("The graph was attached or detached while the lists were being made. Ask for them again.")
    if state.replaced != earlier.replaced:
        raise StoreError("A `load --replace` began while the lists were being made. Ask for them again.")


def keys_of(ids: Sequence[str]) -> Array:
    """Hashes by which the graph remembers who was removed, without keeping any id. Signed, as Neo4j's integers are."""
    return stable_keys(ids).view(np.int64)


def edge_keys(table: str, users: Array, ends: Array) -> Array:
    """From the keys of the edges' two ends. The odd factor tells an edge from its reverse."""
    keys: Array = (users * 0x2545F4914F6CDD1D) ^ ends ^ keys_of([table])
    return keys
