"""The lock that long commands take turns on: a lease in the graph, with a heartbeat and a fencing token.

Losing it is safe. Each write made through it ends by checking the token, in the same transaction.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from threading import Event, RLock, Thread
from typing import Any
from uuid import uuid4

import neo4j
lazy from filelock import FileLock

from trustgraph._util.paths import private_folder
from trustgraph._util.progress import task
from trustgraph.errors import InputError, LockLostError, StoreError
from trustgraph.store.database import Database, Records, error_code
from trustgraph.store.state import POLL_SECONDS, GraphState, as_properties, claim, followed, state_from

LEASE_SECONDS = 40.0
HEARTBEAT_SECONDS = 5.0


class Lock:
    def __init__(self, database: Database, command: str) -> None:
        self.database, self.command, self.holder = database, command, uuid4().hex
        self.token = 0  # one more than the last holder's
        self.state = GraphState()  # as it was when the lock was taken
        self._steps, self._one_at_a_time = count(1), RLock()
        self._has_written = False  # since the command was marked as begun

    def write(self, names: str, /, **parameters: object) -> Records:
        """Run a statement that is safe to repeat and has a RETURN, and commit it only if the lock is still held.

        Each try has a higher step, so one that a broken connection left running can't land after a later one.
        For the same reason, threads take turns.
        """
        fenced = f"OPTIONAL CALL () {{\n{self.database.statement(names)}\n}}\n{self.database.statement('fence')}"

        def run(session: neo4j.Session) -> Records:
            return list(session.run(fenced, parameters, **self._lease(), step=next(self._steps)))

        try:
            with self._one_at_a_time:
                self._has_written |= names != "nothing"
                return self.database.retrying(run)
        except StoreError as error:
            if error_code(error).endswith("ArithmeticError"):
                raise LockLostError(
                    f"This `{self.command}` was paused or cut off for so long that another command took its turn, "
                    "so it has stopped. `status` says whether it still needs running again."
                ) from None
            raise

    def unique_name(self, kind: str) -> str:
        """For a folder that no other command ever writes in. Pruning goes by its token."""
        return f"{kind}-{self.token}-{self.holder}"

    def check(self) -> None:
        """Fail now if the lock is lost."""
        self.write("nothing")

    def change_state(
        self, changes: dict[str, Any], erased: int = 0, along_with: str = "", **parameters: object
    ) -> None:
        """Set fields of the state, and stop listing the first `erased` users ever forgotten.

        `along_with` names a piece of Cypher for the same transaction, and the parameters are theirs.
        """
        self.write(f"change_state {along_with} nothing", changes=as_properties(changes), erased=erased, **parameters)

    @contextmanager
    def marked_unfinished(self, commit: Callable[[dict[str, Any]], object] | None = None) -> Iterator[dict[str, Any]]:
        """Mark the command as begun. If it ends well, one write clears the mark and makes the dict's changes.

        `commit` makes that write, if it is more than `change_state`.
        """
        others = [each for each in self.state.unfinished if each != self.command]
        self.change_state({"unfinished": [*others, self.command]})
        outcome: dict[str, Any] = {"unfinished": others}
        self._has_written = False
        try:
            yield outcome
        except InputError:
            if not self._has_written:  # so nothing is half done
                self.change_state({"unfinished": self.state.unfinished})
            raise
        (commit or self.change_state)(outcome)

    def take(self, home: Path) -> bool:
        """One try. The state comes from the same statement, so never from a cluster member that lags."""
        held_by = self.database.read("lock_holder")[0][0]  # the holder and its command, while the lease lasts
        dead = held_by["holder"] if held_by and has_died(held_by["holder"], home) else None
        if held_by and not dead and held_by["holder"] != self.holder:
            return False
        for token, node in self.database.write("take_lock", **self._lease(), command=self.command, dead=dead):
            self.token, self.state = token, followed(self.database, state_from(node))
            if dead:
                _holder_file(home, dead).unlink(missing_ok=True)
            return True
        return False

    def beat(self, ended: Event) -> None:
        """Renew the lease until told to stop. A missed beat needs no retry, and starts no server."""
        while not ended.wait(HEARTBEAT_SECONDS):
            with suppress(StoreError), self.database.session() as session:
                session.run(self.database.statement("renew_lock"), self._lease()).consume()

    def release(self) -> GraphState | None:
        """The state once no write of this holder's can land any more, or None if the server is out of reach."""
        with suppress(StoreError), self.database.session() as session:
            result = session.run(self.database.statement("release_lock"), self._lease())
            return state_from(result.single(strict=True)[0])
        return None

    def _lease(self) -> dict[str, Any]:
        return {"holder": self.holder, "token": self.token, "lease": int(LEASE_SECONDS * 1000)}


@contextmanager
def exclusive(
    database: Database, home: Path, command: str, then: Callable[[GraphState, int], None] | None = None
) -> Iterator[Lock]:
    """Wait for the lock, and hold it. `then` gets the state as the holder leaves it, and the holder's token."""
    claim(database)  # before anything is made on disk
    lock, ended = Lock(database, command), Event()
    holder_file = _holder_file(home, lock.holder)
    with ExitStack() as stack:
        with suppress(OSError):  # without the file, a death is noticed when the lease ends
            private_folder(holder_file.parent)
            stack.enter_context(FileLock(holder_file))
        try:
            if not lock.take(home):
                with task("Waiting for another command to end"):
                    while not lock.take(home):
                        time.sleep(POLL_SECONDS)
                        claim(database)  # it may have been wiped meanwhile
            Thread(target=lock.beat, args=(ended,), daemon=True).start()
            yield lock
        finally:
            ended.set()
            if (state := lock.release()) is not None:
                stack.close()
                with suppress(OSError):
                    holder_file.unlink()
                if then and lock.token and state.graph == lock.state.graph:
                    then(state, lock.token)


def has_died(holder: str, home: Path) -> bool:
    """A holder keeps a file in its home locked, so others there needn't wait for a dead one's lease to end."""
    if (path := _holder_file(home, holder)).exists():
        with suppress(OSError), FileLock(path, blocking=False):
            return True
    return False


def _holder_file(home: Path, holder: str) -> Path:
    return home / "holders" / Path(holder).name
