"""The local Neo4j server: a background process for each home, on loopback only."""

import json
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
lazy from filelock import FileLock

from trustgraph._util.paths import private_folder
from trustgraph.errors import StoreError
from trustgraph.store.local import server_process
from trustgraph.store.local.server_process import Relation
from trustgraph.store.local.store_files import DATABASE, VERSION, StoreFiles
from trustgraph.store.managed import USERNAME, Running
lazy from trustgraph._util.progress import task
lazy from trustgraph.store.database import Database
lazy from trustgraph.store.local.disk import cause_of
lazy from trustgraph.store.local.launch import launch


class LocalServer:
    def __init__(self, home: Path) -> None:
        self.folder = home / "neo4j"
        self.password_file = self.folder / "password"
        self.record = self.folder / "running.json"  # written only once the server answers

    def auth(self) -> tuple[str, str]:
        try:
            return USERNAME, self.password_file.read_text().strip()
        except OSError as error:
            raise StoreError(
                f"Can't read the local server's password, {self.password_file}: {error.strerror}."
            ) from None

    def running(self) -> Running | None:
        """The server, if it is ready for clients. One from an earlier release isn't: `start` upgrades it."""
        with suppress(OSError, TypeError, ValueError, psutil.Error):
            recorded = Running(**json.loads(self.record.read_text()))
            serves = server_process.relation(psutil.Process(recorded.pid), self.folder) is Relation.SERVES
            if serves and not StoreFiles(self.folder).is_outdated():
                return recorded
        return None

    def process(self) -> psutil.Process | None:
        """Its process, ready or not, and of whichever release."""
        return server_process.find(self.folder)

    def start(self) -> Running:
        """Start the server unless it is up. Of two callers at once, the second waits for the first."""
        StoreFiles(self.folder).sweep()
        if running := self.running():
            return running
        with self._explained("start"), FileLock(private_folder(self.folder) / "start.lock"):
            if not (running := self.running()):
                self._end()  # if there is one, it is outdated, or its starter was interrupted
                running = launch(self, lambda: upgrade(self))
                self.record.write_text(json.dumps(running._asdict()))
            return running

    def stop(self) -> bool:
        """Whether there was a server to stop."""
        if not self.folder.exists():
            return False
        with self._explained("stop"), self.stopped() as was_running:
            return was_running

    @contextmanager
    def stopped(self) -> Iterator[bool]:
        """Stop the server, say whether there was one, and hold off anyone who would start it."""
        with FileLock(self.folder / "start.lock"):
            yield self._end()

    def discard_upgrade(self) -> None:
        """End an upgrade's own server, and delete its copy of users' data. Call with the start lock held."""
        store = StoreFiles(self.folder)
        if store.upgrade_home.exists():
            if trial := LocalServer(store.upgrade_home).process():
                server_process.kill(trial)
            store.discard_upgrade()

    def _end(self) -> bool:
        self.record.unlink(missing_ok=True)
        self.discard_upgrade()
        found = False
        while process := self.process():
            server_process.stop(process, self.folder)
            found = True
        return found

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = cause_of(error, self.folder)
            raise StoreError(f"Can't {action} the local server in {self.folder}: {cause}.") from error


def upgrade(server: LocalServer) -> None:
    """Upgrade a home from an earlier Neo4j. Call with the server stopped and the start lock held.

    Neo4j upgrades a store in place and can't go back. So a copy is upgraded, by a server that no client knows of, and
    takes the original's place only once it has been opened, written to and closed.
    """
    store = StoreFiles(server.folder)
    trial, was_blank = LocalServer(store.upgrade_home), store.untouched()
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
