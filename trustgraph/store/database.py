"""A connection to one Neo4j database, with quiet retries and errors that name the fix."""

import os
import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from typing import Any, NamedTuple, Self

import neo4j
from neo4j.exceptions import (
    AuthError,
    ConfigurationError,
    ConnectionPoolError,
    DriverError,
    IncompleteCommit,
    Neo4jError,
    ServiceUnavailable,
    SessionExpired,
)

from trustgraph.data.schema import DEFAULT_SCHEMA, Schema
from trustgraph.errors import StoreError
from trustgraph.store.managed import ManagedServer
from trustgraph.store.statements import statement

OLDEST_SERVER = (5, 26)
CONNECT_SECONDS = 4.0
IDLE_SECONDS = 2.0  # a connection that has rested longer is tested first: its server may have restarted
RETRY_SECONDS = 10.0  # enough for a cluster's change of leader
CONFLICT_RETRIES = 50
RESTARTS = 2  # of the local server for one statement, which may be what brings it down
EDIT_SECONDS = 30.0  # the server then frees the nodes that a paused client has locked
EDIT = {"trustgraph": "edit"}  # metadata by which `load --replace` finds the edits in flight
# Another transaction got in the way, and this one was rolled back.
CONFLICTS = ("DeadlockDetected", "EntityNotFound", "ConstraintValidationFailed", "Transaction.Outdated")
OUT_OF_MEMORY = ("MemoryPoolOutOfMemoryError", "TransactionMemoryLimit", "TransactionOutOfMemoryError")

type Records = list[neo4j.Record]


class BookmarkedRecords(list[neo4j.Record]):
    """Even a read's bookmark names the database's last commit, so two that are equal show that nobody has written."""

    bookmark: str | None = None


class View(NamedTuple):
    """How to read the graph, as the state with this version has it. `state.read_state` keeps it up to date."""

    version: str | None = None
    schema: Schema = DEFAULT_SCHEMA
    excluded: frozenset[int] = frozenset()  # the keys of an attached graph's forgotten users


class Database:
    """Threads and forked processes may share it. Each call has its own session, and sees the writes before it."""

    def __init__(
        self,
        driver: neo4j.Driver | Callable[[], neo4j.Driver],
        name: str | None,
        address: str,
        server: ManagedServer | None = None,
    ) -> None:
        """A driver is borrowed and left open. A function opens one for each process that needs it."""
        self.name, self.address, self.server, self.view = name, address, server, View()
        self._open = None if isinstance(driver, neo4j.Driver) else driver
        self._drivers = {os.getpid(): driver if isinstance(driver, neo4j.Driver) else driver()}
        try:
            self._check()
        except BaseException:
            self.close()
            raise

    @classmethod
    def at(cls, uri: str, auth: Any, name: str | None) -> Self:
        return cls(partial(_driver, uri, auth), name, uri)

    @classmethod
    def local(cls, server: ManagedServer, name: str) -> Self:
        """Each new connection asks the home where its server is: another home's may have taken over the port."""

        def resolve(_: object) -> list[tuple[str, int]]:
            if running := server.running():
                return [("127.0.0.1", running.bolt)]
            raise ServiceUnavailable("The local server is stopped.")

        uri = server.start().uri
        return cls(partial(_driver, uri, server.auth(), resolver=resolve), name, str(server.folder), server)

    @property
    def driver(self) -> neo4j.Driver:
        """This process's own. A forked child shares its parent's sockets, so it neither uses nor closes those."""
        if (process := os.getpid()) not in self._drivers:
            if self._open is None:
                raise StoreError("A driver can't be used after a fork. Connect in each process, or connect by URI.")
            driver, parents = self._open(), [*self._drivers.values()][-1]
            bookmarks = parents.execute_query_bookmark_manager.get_bookmarks()
            driver.execute_query_bookmark_manager.update_bookmarks((), bookmarks)
            if self._drivers.setdefault(process, driver) is not driver:
                driver.close()
        return self._drivers[process]

    def close(self) -> None:
        if self._open and (driver := self._drivers.get(os.getpid())):
            driver.close()

    @property
    def schema(self) -> Schema:
        return self.view.schema

    def under(self, schema: Schema) -> Self:
        """The same connection, for statements in that schema whatever the graph's is or becomes."""
        other = copy(self)
        other.view = self.view._replace(schema=schema)
        return other

    def statement(self, names: str) -> str:
        return statement(names, self.schema)

    def read(self, names: str, /, **parameters: object) -> BookmarkedRecords:
        def run(session: neo4j.Session) -> BookmarkedRecords:
            records = BookmarkedRecords(session.run(self.statement(names), parameters))
            records.bookmark = _bookmark_of(session)
            return records

        return self.retrying(run, neo4j.READ_ACCESS)

    def bookmark(self) -> str | None:
        """That of the last commit, once reads see it: the server names a commit a moment before it applies it."""

        def run(session: neo4j.Session) -> str | None:
            session.run(self.statement("nothing")).consume()
            bookmark = _bookmark_of(session)
            session.run(self.statement("nothing")).consume()  # a session's next statement waits for its bookmark
            return bookmark

        return self.retrying(run, neo4j.READ_ACCESS)

    def answers(self) -> bool:
        """One try, which starts no server."""
        with suppress(StoreError), self.session(neo4j.READ_ACCESS) as session:
            return bool(session.run("RETURN 1").single())
        return False

    def write(self, names: str, /, **parameters: object) -> Records:
        """For statements that are safe to repeat. The server commits by itself, so a paused client blocks nobody."""
        return self.retrying(lambda session: list(session.run(self.statement(names), parameters)))

    def edit(self, names: str, /, **parameters: object) -> Records:
        """For statements that must run at most once: one that may have been committed is never sent again."""

        def commit(session: neo4j.Session) -> Records:
            with session.begin_transaction(EDIT, EDIT_SECONDS) as transaction:
                return list(transaction.run(self.statement(names), parameters))

        return self.retrying(commit)

    def retrying[T](self, work: Callable[[neo4j.Session], T], access: str = neo4j.WRITE_ACCESS) -> T:
        """Do the work, again if it meets a conflict or a lost connection. A stopped local server is started."""
        conflicts, restarts, deadline = 0, 0, None
        while True:
            try:
                with self.session(access) as session:
                    return work(session)
            except StoreError as error:
                cause, code = error.__cause__, error_code(error)
                if isinstance(cause, IncompleteCommit):
                    raise
                if code.endswith(CONFLICTS) and conflicts < CONFLICT_RETRIES:
                    conflicts += 1
                    time.sleep(random.uniform(0, 0.005 * conflicts))
                elif self.server and restarts < RESTARTS and not self.server.running():
                    self.server.start()
                    restarts, deadline = restarts + 1, None
                elif _may_pass(cause, code) and time.monotonic() < (
                    deadline := deadline or time.monotonic() + RETRY_SECONDS
                ):
                    time.sleep(random.uniform(0.05, 0.2))
                else:
                    raise

    @contextmanager
    def session(self, access: str = neo4j.WRITE_ACCESS) -> Iterator[neo4j.Session]:
        driver = self.driver
        try:
            with driver.session(
                database=self.name,
                default_access_mode=access,
                fetch_size=-1,
                # The local server has no followers to wait for, and an import starts its count of commits afresh.
                bookmark_manager=None if self.server else driver.execute_query_bookmark_manager,
                notifications_min_severity="OFF",
            ) as session:
                yield session
        except (Neo4jError, DriverError) as error:
            raise StoreError(self._diagnosis(error)) from error

    def _check(self) -> None:
        """A wrong address or name should fail at once, so only the local server gets more than one try."""
        if self.server:
            summary = self.retrying(lambda session: session.run("RETURN 1").consume())
        else:
            with self.session(neo4j.READ_ACCESS) as session:
                summary = session.run("RETURN 1").consume()
        self.name = summary.database
        version = tuple(map(int, re.findall(r"\d+", summary.server.agent)[1:3]))  # as in Neo4j/5.26.30
        if version < OLDEST_SERVER:
            raise StoreError(f"The server at {self.address} is {summary.server.agent}; trustgraph needs 5.26 or later.")

    def _diagnosis(self, error: Exception) -> str:
        code = getattr(error, "code", None) or ""
        text = " ".join((getattr(error, "message", None) or str(error)).split())
        neo = f"Neo4j at {self.address}"
        if isinstance(error, AuthError) or code.endswith(("AuthenticationRateLimit", "CredentialsExpired")):
            if self.server:
                return f"{neo} refused the login: it isn't the database that was opened. Connect again."
            return f"{neo} refused the login. Check NEO4J_USERNAME and NEO4J_PASSWORD."
        if code.endswith("DatabaseNotFound"):
            return f"{neo} has no database {self.name!r}. Check NEO4J_DATABASE."
        if isinstance(error, IncompleteCommit):
            return f"The connection to {neo} broke at the last moment, so the change may or may not be stored."
        if isinstance(error, ServiceUnavailable | SessionExpired | ConnectionPoolError):
            check = "the logs there" if self.server else "NEO4J_URI and that the server is up"
            return f"Can't reach {neo}. Check {check}, then try again."
        if code.startswith("Neo.DatabaseError") or code.endswith("DatabaseUnavailable"):
            return f"{neo} failed: {text} Check that its disk isn't full, then restart it."
        return f"{neo} reports: {text}"


def error_code(error: StoreError) -> str:
    """Neo4j's own name for the cause, or nothing."""
    return getattr(error.__cause__, "code", None) or ""


def _bookmark_of(session: neo4j.Session) -> str | None:
    return " ".join(sorted(session.last_bookmarks().raw_values)) or None


def _may_pass(error: BaseException | None, code: str) -> bool:
    if code.endswith(OUT_OF_MEMORY):
        return False
    ended_by_server = code.endswith(("Terminated", "LockClientStopped", "TransactionTimedOutClientConfiguration"))
    return ended_by_server or (isinstance(error, Neo4jError | DriverError) and error.is_retryable())


def _driver(uri: str, auth: Any, **options: Any) -> neo4j.Driver:
    try:
        return neo4j.GraphDatabase.driver(
            uri,
            auth=auth,
            connection_timeout=CONNECT_SECONDS,
            connection_acquisition_timeout=2 * CONNECT_SECONDS,
            liveness_check_timeout=IDLE_SECONDS,
            telemetry_disabled=True,
            **options,
        )
    except ConfigurationError, ValueError:
        raise StoreError("Can't use that Neo4j URI. NEO4J_URI looks like bolt://host:7687 or neo4j+s://host.") from None
