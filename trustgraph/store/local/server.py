"""The local Neo4j server: a background process for each home, on loopback only."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
lazy from filelock import FileLock

from trustgraph._util.paths import private_folder
from trustgraph.errors import StoreError
from trustgraph.store.local import server_process
from trustgraph.store.local.server_process import Relation
from trustgraph.store.local.store_files import StoreFiles
from trustgraph.store.managed import USERNAME, Running
lazy from trustgraph.store.local.disk import cause_of
lazy from trustgraph.store.local.launch import launch
lazy from trustgraph.store.local.upgrade import upgrade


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
                running = launch(self, lambda: upgrade(self, LocalServer(StoreFiles(self.folder).upgrade_home)))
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
