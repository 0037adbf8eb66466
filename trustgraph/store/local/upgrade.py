"""Upgrading a home from an earlier Neo4j.

Neo4j upgrades a store in place and can't go back. So a copy is upgraded, by a server that no client knows of, and takes
the original's place only once it has been opened, written to and closed.
"""

import shutil
from contextlib import closing, suppress

from trustgraph._util.progress import task
from trustgraph.errors import StoreError
from trustgraph.store.database import Database
from trustgraph.store.local.disk import cause_of
from trustgraph.store.local.store_files import DATABASE, VERSION, StoreFiles
from trustgraph.store.managed import ManagedServer


def upgrade(server: ManagedServer, trial: ManagedServer) -> None:
    """Call with the server stopped and the start lock held. `trial` is the server for the copy."""
    store = StoreFiles(server.folder)
    was_blank = store.untouched()
    try:
        with task(f"Upgrading the database to Neo4j {VERSION}, once"):
            store.copy_for_upgrade(trial.folder)
            shutil.copy(server.password_file, trial.password_file)
            running = trial.start()
            if not was_blank:  # a blank one must stay so, or a large first load would lose the importer
                _write_once(Database.at(running.uri, trial.auth(), DATABASE))
            trial.stop()
            store.adopt_upgraded(trial.folder, was_blank)
    except OSError as error:
        raise _failure(f"It works on a copy in {server.folder}: {cause_of(error, server.folder)}.") from error
    except StoreError as error:
        for log in ("console.log", "logs/debug.log"):
            with suppress(OSError):
                (trial.folder / log).replace(server.folder / log)
        raise _failure(str(error).replace(str(trial.folder), str(server.folder))) from error
    finally:
        server.discard_upgrade()


def _write_once(database: Database) -> None:
    """Neo4j upgrades its `system` database at the start, but the data only at the first commit."""
    with closing(database), database.session() as session:
        node = session.run("CREATE (n) RETURN elementId(n)").single(strict=True)[0]
        session.run("MATCH (n) WHERE elementId(n) = $node DELETE n", node=node).consume()


def _failure(cause: str) -> StoreError:
    return StoreError(f"The upgrade to Neo4j {VERSION} failed, and the database is as it was. {cause}")
