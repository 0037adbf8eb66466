"""Storing a mapping in the graph's state, and taking back all that trustgraph wrote."""

from typing import Any

from trustgraph._util.progress import task
from trustgraph.data.scales import Scales
from trustgraph.data.schema import DEFAULT_SCHEMA, Schema
from trustgraph.data.table import counted
from trustgraph.errors import InputError
from trustgraph.store import state as states
from trustgraph.store.batches import delete_all
from trustgraph.store.database import Database
from trustgraph.store.lock import Lock
from trustgraph.store.mapping.checking import require_free_names
from trustgraph.store.reading import read_verdicts
from trustgraph.store.replacing import start_afresh
from trustgraph.store.state import DATA_CONSTRAINTS, REPLACE, STATE_CONSTRAINT, GraphState, state_from


def stored_state(database: Database) -> GraphState:
    """Unlike `read_state`, it doesn't mind whose User and Item nodes the database has."""
    return state_from(_state_node(database))


def require_attachable(database: Database, state: GraphState, schema: Schema) -> None:
    """Refuse a mapping that would lose something."""
    old = state.schema
    if not old.attached and _state_node(database):  # after an import, it has no graph id yet
        states.require_finished(state, REPLACE)
        held = states.counts(database.under(DEFAULT_SCHEMA))
        if held["users"] + held["items"]:
            raise InputError(
                f"This database holds {held['users']:,} users and {held['items']:,} items that trustgraph loaded, and "
                "a graph has one source. Keep that data with `trustgraph export FOLDER`, delete its User and Item "
                "nodes, and attach again. If those are your application's, delete the Trustgraph nodes instead."
            )
    other_users = old.attached and (old.users.label, old.users.id) != (schema.users.label, schema.users.id)
    if other_users and (state.excluded or states.counts(database.under(old))["verdicts"]):
        raise InputError(
            f"Forgotten users and verdicts are known by their {old.users.label} `{old.users.id}`, and this mapping "
            "has other ids. Run `trustgraph detach` first, then forget, vouch for and discount them again."
        )
    if schema.derived:
        require_free_names(database, schema, old)


def attach(lock: Lock, schema: Schema) -> list[str]:
    """The result is notes on what had to go."""
    state, old, notes = lock.state, lock.state.schema, list[str]()
    if old == schema:
        return notes
    require_attachable(lock.database, state, schema)
    same_data = old.attached and old.reads_as(schema)
    if old.attached and old.derived and not (same_data and schema.derived):
        lock.change_state({"annotated": None})
        _delete_derived(lock)
        notes.append("Removed the IMPUTED, RECOMMENDED, tw and cluster data that the earlier mapping allowed.")
    if same_data:
        lock.change_state({"mapping": schema.mapping, "unfinished": []})
        return notes
    start_afresh(lock, mapping=schema.mapping, scales=Scales(schema.ratings.scale), replaced=lock.token)
    if state.all_fits():
        notes.append("Deleted the fitted models, which were made from other data.")
    return notes


def drop_data_constraints(database: Database) -> None:
    """Those that an earlier use of this database left: User and Item are now the application's labels, if anyone's."""
    present = {unique for (unique,) in database.read("unique_properties")}
    for name, unique in DATA_CONSTRAINTS.items():
        if unique in present:
            database.write("drop_constraint", name=name)


def require_attached(state: GraphState) -> None:
    if not state.schema.attached:
        raise InputError("This graph isn't attached, so there is nothing to detach.")


def retire(lock: Lock) -> list[str]:
    """The first half of `detach`. If that is cut short, the graph is still attached, and it can run again."""
    start_afresh(lock, replaced=lock.token)
    if lock.state.schema.derived:
        _delete_derived(lock)
    notes = []
    if verdicts := len(read_verdicts(lock.database)):
        notes.append(f"Dropped {counted(verdicts, 'verdict')}.")
    if forgotten := len(lock.database.view.excluded):
        notes.append(
            f"Dropped the list of {counted(forgotten, 'forgotten user')}. After another `attach`, forget them again."
        )
    return notes


def delete_state(lock: Lock) -> None:
    lock.check()
    for name in STATE_CONSTRAINT:
        lock.database.write("drop_constraint", name=name)
    lock.database.write("delete_own_nodes", holder=lock.holder)
    if states.followed(lock.database, stored_state(lock.database)).graph == lock.state.graph:
        lock.check()  # it says that the turn was lost


def _state_node(database: Database) -> Any:
    return database.read("state_and_holder")[0][0]


def _delete_derived(lock: Lock) -> None:
    with task("Removing derived data"):
        for step in ("delete_derived_edges", "delete_weights", "delete_clusters"):
            delete_all(lock, step)
