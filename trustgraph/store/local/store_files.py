"""The local server's files: whether anything was ever written to them, and putting others in their place."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy from filelock import FileLock, Timeout

from trustgraph.errors import StoreError

VERSION = "2026.10.2"
VERSION_FILE = "neo4j-version"  # in the data folder, so that the two move as one. Homes of Neo4j 5.26 have none
DATABASE = "neo4j"
IMPORT_LOCK, SCRATCH = "import.lock", "importing-"


class StoreFiles:
    def __init__(self, folder: Path) -> None:
        self._folder, self._data = folder, folder / "data"
        self._imported = folder / "imported"  # a whole import, which the next start moves in
        self._first_start = folder / "first-start"  # while it exists, no client has ever been given this database
        self._blank = folder / "blank"  # the sizes of the transaction logs when the database was made
        self.upgrade_home = folder / "upgrading"
        self._original = self.upgrade_home / "original"  # the data folder, from when it makes way for its upgraded copy

    def untouched(self) -> bool:
        """Whether no client has written anything. Every commit grows a transaction log before it is acknowledged."""
        if self._first_start.exists() or self._imported.exists() or self._original.exists():
            return False
        return not self._data.exists() or self._is_blank()

    def is_outdated(self) -> bool:
        """Whether the data was last opened by an earlier Neo4j."""
        return self._data.exists() and self._version() < _numbers(VERSION)

    def copy_for_upgrade(self, folder: Path) -> None:
        """Give another server's folder a copy of the data, which it will take for up to date."""
        for parent, _, names in self._data.walk(on_error=_raise, follow_symlinks=True):
            place = folder / parent.relative_to(self._folder)
            place.mkdir(parents=True)
            for name in names:  # copytree would go on after an error, and hide its cause
                shutil.copy(parent / name, place)
        (folder / "data" / VERSION_FILE).write_text(VERSION)

    def adopt_upgraded(self, folder: Path, blank: bool) -> None:
        """Put that copy in the data's place. `discard_upgrade` must follow, however far this got."""
        for path in (folder / "data").rglob("*"):
            _flush(path)
        _flush(folder / "data")
        self._data.rename(self._original)
        (folder / "data").rename(self._data)
        _flush(self._folder)
        if blank:
            self._blank.write_text(self._log_sizes())

    def discard_upgrade(self) -> None:
        """Delete what an upgrade left, once the data is in place: the original, or else the upgraded copy."""
        if self._original.exists() and not self._data.exists():
            self._first_start.unlink(missing_ok=True)  # an earlier release may have begun one meanwhile
            self._original.rename(self._data)
        elif self._original.exists() and self.is_outdated():
            raise StoreError(
                f"An upgrade was cut short, and an earlier release has since made a new database in {self._data}. "
                f"Yours is {self._original}. Move that new one away, and try again."
            )
        shutil.rmtree(self.upgrade_home)

    def accept(self, imported: Path) -> bool:
        """Take an imported data folder, unless that would lose something. Call with the server stopped and locked."""
        if accepted := self.untouched():
            imported.rename(self._imported)
        return accepted

    def sweep(self) -> None:
        """Delete what a killed import left: it is a copy of users' data."""
        if abandoned := [*self._folder.glob(f"{SCRATCH}*")]:
            with suppress(Timeout), FileLock(self._folder / IMPORT_LOCK, blocking=False):
                for folder in abandoned:
                    shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def starting(self) -> Iterator[tuple[bool, bool]]:
        """Around a start, which is told whether it is the first, and whether it opens an import.

        Each step can be repeated if it is cut short.
        """
        if self._version() > _numbers(VERSION):
            raise StoreError(
                f"The database in {self._folder} is from a Neo4j newer than {VERSION}. Upgrade trustgraph."
            )
        if self._first_start.exists():
            for folder in (self._imported, self._data):
                shutil.rmtree(folder, ignore_errors=True)
        elif self._data.exists() and self._blank.exists() and not self._is_blank():
            shutil.rmtree(self._imported, ignore_errors=True)  # an older release has written since it was accepted
        new, importing = not self._data.exists(), self._imported.exists()
        if new:
            self._first_start.touch()
        if new or importing:
            self._blank.unlink(missing_ok=True)
        if importing:
            self._move_in()
        yield new, importing
        if new:
            (self._data / VERSION_FILE).write_text(VERSION)
        if importing:
            shutil.rmtree(self._imported)
        elif new:
            self._blank.write_text(self._log_sizes())
        self._first_start.unlink(missing_ok=True)

    def _version(self) -> tuple[int, ...]:
        try:
            return _numbers((self._data / VERSION_FILE).read_text())
        except FileNotFoundError, ValueError:
            return ()

    def _is_blank(self) -> bool:
        return self._blank.exists() and self._blank.read_text() == self._log_sizes() != ""

    def _move_in(self) -> None:
        for part in ("databases", "transactions"):
            source, place = self._imported / part / DATABASE, self._data / part / DATABASE
            if source.exists():
                shutil.rmtree(place, ignore_errors=True)
                place.parent.mkdir(parents=True, exist_ok=True)
                source.rename(place)

    def _log_sizes(self) -> str:
        logs = sorted((self._data / "transactions" / DATABASE).glob("neostore.transaction.db.*"))
        return "".join(f"{log.name} {log.stat().st_size}\n" for log in logs)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def _flush(path: Path) -> None:
    """Make a file or a folder's entries outlast a power cut. Windows can't open a folder."""
    if path.is_file() or os.name != "nt":
        descriptor = os.open(path, os.O_RDWR if path.is_file() else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _raise(error: OSError) -> None:
    raise error
