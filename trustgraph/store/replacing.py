"""`load --replace`: export the old data, delete it, and load the new."""

from pathlib import Path

from trustgraph._util.paths import private_folder
from trustgraph._util.progress import task
from trustgraph.data.dataset import Dataset
from trustgraph.data.rescaling import on_scales
from trustgraph.io.sanity_checks import check_ids_match
from trustgraph.store import state as states
from trustgraph.store.batches import delete_all
from trustgraph.store.loading import ANY_LOAD, LoadReport, write_dataset
from trustgraph.store.lock import Lock
from trustgraph.store.reading import read_dataset
from trustgraph.store.state import REPLACE


def replace_all(lock: Lock, data: Dataset, backup: Path) -> LoadReport:
    """Put the data in place of the graph's. That waits in `backup`, or in a cut-short replacement's, until the end."""
    database, state = lock.database, lock.state
    data = on_scales(data)
    check_ids_match(data)
    begun: dict[str, object] = {"replaced": lock.token, "frozen": None}
    if REPLACE not in state.unfinished:
        lock.change_state({"frozen": True})
        states.await_edits(database)
        begun |= {"unfinished": [*state.unfinished, REPLACE], "backup": backup.name}
    held = states.counts(database)
    has_data = held["users"] + held["items"] + held["verdicts"] > 0
    if "backup" in begun and has_data:
        with task("Keeping a copy of the old data"):
            read_dataset(database, state.scales).write(private_folder(backup))
    load = ANY_LOAD + lock.holder
    lock.change_state(begun, along_with="begin_load", load=load)
    if has_data:
        with task("Deleting the old data"):
            for step in ("delete_edges", "delete_nodes", "delete_properties"):
                delete_all(lock, step)
    report = write_dataset(lock, data, load)
    start_afresh(lock, scales=data.scales)
    return report


def start_afresh(lock: Lock, **changes: object) -> None:
    """Retire every fit and end what is unfinished, since the data is now other data. The `changes` come with that."""
    changes |= dict.fromkeys(("strength", "annotated", "loading", "backup"))
    changes |= {"unfinished": [], "fits": [], "spares": [], "history": [], "revision": lock.holder}
    everyone = states.read_state(lock.database).ever_forgotten()
    lock.change_state(changes, erased=everyone, along_with="end_loads", loads=ANY_LOAD)
