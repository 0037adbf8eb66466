"""The local Neo4j server: a background process for each home, on loopback only."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from trustgraph.errors import StoreError
from trustgraph.home import private_folder
from trustgraph.store.store_files import StoreFiles

MAIN_CLASS = "org.neo4j.server.Neo4jCommunity"
USERNAME = "neo4j"
STOP_SECONDS = 120


class Running(NamedTuple):
    pid: int
    bolt: int
    http: int

    @property
    def uri(self) -> str:
        return f"bolt://127.0.0.1:{self.bolt}"

    @property
    def browser(self) -> str:
        return f"http://127.0.0.1:{self.http}/browser/?dbms=bolt://{USERNAME}@127.0.0.1:{self.bolt}"


class LocalServer:
    def __init__(self, home: Path) -> None:
        self.folder = home / "neo4j"
        self.password_file = self.folder / "password"
        self.record = self.folder / "running.json"  # written only once the server answers
        self.signature = [MAIN_CLASS, f"--home-dir={self.folder}"]

    def auth(self) -> tuple[str, str]:
        try:
            return USERNAME, self.password_file.read_text().strip()
        except OSError as error:
            raise StoreError(
                f"Can't read the local server's password, {self.password_file}: {error.strerror}."
            ) from None

    def running(self) -> Running | None:
        with suppress(OSError, TypeError, ValueError, psutil.Error):
            recorded = Running(**json.loads(self.record.read_text()))
            if self._is_ours(psutil.Process(recorded.pid)):
                return recorded
        return None

    def process(self) -> psutil.Process | None:
        """Found by its command line, so that a recycled process id is never mistaken for it, and no start is lost."""
        return next(filter(self._is_ours, psutil.process_iter()), None)

    def start(self) -> Running:
        """Start the server unless it is up. Of two callers at once, the second waits for the first."""
        StoreFiles(self.folder).sweep()
        if running := self.running():
            return running
        from filelock import FileLock

        from trustgraph.store.launch import launch

        try:
            with FileLock(private_folder(self.folder) / "start.lock"):
                if not (running := self.running()):
                    running = launch(self)
                    self.record.write_text(json.dumps(running._asdict()))
                return running
        except OSError as error:
            raise StoreError(f"Can't start the local server in {self.folder}: {error.strerror}.") from error

    def stop(self) -> bool:
        """Whether there was a server to stop."""
        if not self.folder.exists():
            return False
        with self.stopped() as was_running:
            return was_running

    @contextmanager
    def stopped(self) -> Iterator[bool]:
        """Stop the server, say whether there was one, and hold off anyone who would start it."""
        from filelock import FileLock

        with FileLock(self.folder / "start.lock"):
            self.record.unlink(missing_ok=True)
            if process := self.process():
                self.end(process)
            yield process is not None

    def end(self, process: psutil.Process) -> None:
        from time import monotonic, sleep

        with suppress(psutil.NoSuchProcess):
            process.terminate()
            deadline = monotonic() + STOP_SECONDS
            while not has_ended(process):
                if monotonic() > deadline:
                    raise StoreError(f"The local server, process {process.pid}, didn't stop in {STOP_SECONDS} s.")
                sleep(0.02)

    def _is_ours(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            arguments = process.cmdline()
            return arguments[-4:-2] == self.signature and process.username() == psutil.Process(os.getpid()).username()
        return False


def has_ended(process: psutil.Process) -> bool:
    """In a container with no init, nothing reaps an orphan, so a zombie counts once its last thread is gone."""
    try:
        return not process.is_running() or (process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1)
    except psutil.NoSuchProcess:
        return True
