"""The first load into a local server, if it is large: all of it at once through the importer, or none."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from trustgraph._util.paths import private_folder
from trustgraph._util.progress import task
from trustgraph.data.dataset import Dataset
from trustgraph.data.rescaling import on_scales
from trustgraph.errors import StoreError
from trustgraph.io.sanity_checks import check_ids_match
from trustgraph.store.loading import KINDS, LoadReport, sizes_of
from trustgraph.store.local.importer import build_database
from trustgraph.store.local.store_files import IMPORT_LOCK, SCRATCH, StoreFiles
from trustgraph.store.managed import ManagedServer
from trustgraph.store.moderation import unmatched_notes

LEAST_ROWS = 300_000  # transactions write fewer sooner than the importer starts and the server restarts


def route_load(server: ManagedServer | None, data: Dataset, by_cypher: Callable[[], LoadReport]) -> LoadReport:
    """Load through the bulk importer where it applies, and otherwise call `by_cypher`."""
    return (server and _bulk_import(server, data)) or by_cypher()


def _bulk_import(server: ManagedServer, data: Dataset) -> LoadReport | None:
    """None, with nothing changed, for small data, data that the importer refuses, or a database ever written to."""
    if sum(map(len, (data.ratings, data.trust, data.seen, data.dismissed, data.items))) < LEAST_ROWS:
        return None
    store = StoreFiles(server.folder)
    try:
        with FileLock(private_folder(server.folder) / IMPORT_LOCK):
            if not store.untouched():
                return None
            data = on_scales(data)
            check_ids_match(data)
            with task("Importing"), TemporaryDirectory(prefix=SCRATCH, dir=server.folder) as scratch:
                imported = build_database(data, Path(scratch))
                if not imported or not store.untouched():  # a client that has begun to write is spared a restart
                    return None
                with server.stopped():
                    accepted = store.accept(imported)
            server.start()
    except OSError as error:
        raise StoreError(f"Can't load into the local server in {server.folder}: {error.strerror}.") from error
    notes = data.notes + unmatched_notes(sum(user not in data.user_ids for user in data.verdicts["user"]))
    return LoadReport(sizes_of(data), sizes_of(data), dict.fromkeys(KINDS, 0), notes) if accepted else None
