"""Configuring and launching the local server's Java process."""

import errno
import os
import re
import secrets
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from importlib.resources import files
from itertools import count
from pathlib import Path
from subprocess import Popen
from threading import Thread

import neo4j
import psutil

from trustgraph._util.progress import task
from trustgraph.errors import StoreError
from trustgraph.store.database import Database
from trustgraph.store.local import java, server_process
from trustgraph.store.local.disk import is_full
from trustgraph.store.local.store_files import DATABASE, StoreFiles
from trustgraph.store.managed import ManagedServer, Running
from trustgraph.store.state import set_up

START_SECONDS = 600  # recovery after a crash replays the transaction log


def launch(server: ManagedServer, upgrade: Callable[[], None]) -> Running:
    """Call with the server stopped and the start lock held."""
    folder, store = server.folder, StoreFiles(server.folder)
    _require_room(folder)
    java.prepare(folder)
    with store.starting() as (new, imported):
        if not new and store.is_outdated():
            upgrade()
        with task("Starting Neo4j"):
            bolt, http = _configure(folder)
            if new:
                _set_password(server)
            heap = f"-Xmx{java.megabytes(share=4, most=4096)}m"
            child = java.start(folder, heap, *server_process.server_arguments(folder), detached=True)
            Thread(target=child.wait, daemon=True).start()  # reaps it, should it end before this process does
            running = Running(child.pid, bolt, http)
            try:
                _await_line(folder, child, "Bolt enabled")  # only then is the port known to be this server's
                _check_database(server, running)  # the first query is slow, and the web server starts meanwhile
                if imported:  # open clients wait until it has had as many commits as the database that it replaces
                    with closing(Database.at(running.uri, server.auth(), DATABASE)) as database:
                        set_up(database)
                _await_line(folder, child, "Started.")
            except BaseException:
                with suppress(psutil.NoSuchProcess):
                    server_process.kill(psutil.Process(child.pid))
                raise
    return running


def _configure(folder: Path) -> tuple[int, int]:
    """Write the settings. The last ports are kept while they are free, so that open clients and tabs keep working.

    A copy of the folder doesn't inherit them: the original's clients would reach it, with the same password.
    """
    settings, owner = folder / "conf" / "neo4j.conf", f"# {server_process.inode_option(folder)}\n"
    before = settings.read_text() if settings.exists() else ""
    last = re.findall(r"listen_address=127\.0\.0\.1:(\d+)", before) if before.endswith(owner) else []
    with ExitStack() as stack:

        def free_port(wanted: int) -> int:
            try:
                return int(stack.enter_context(socket.create_server(("127.0.0.1", wanted))).getsockname()[1])
            except OSError:
                if not wanted:
                    raise
                return free_port(0)

        bolt, http = (free_port(int(port)) for port in [*last, 0, 0][:2])
    (folder / "import").mkdir(exist_ok=True)
    template = files("trustgraph.store.local").joinpath("neo4j.conf").read_text()
    settings.write_text(template.format(bolt=bolt, http=http, page_cache=java.megabytes(share=8, most=2048)) + owner)
    return bolt, http


def _set_password(server: ManagedServer) -> None:
    """The password travels in a file: an argument would show in the process list."""
    password, arguments = secrets.token_hex(16), server.folder / "password.args"
    for path in (server.password_file, arguments):
        path.touch(mode=0o600)
    server.password_file.write_text(password)
    java.write_arguments(arguments, [java.ADMIN_TOOL, "dbms", "set-initial-password", password])
    try:
        if not java.succeeds(server.folder, java.SHORT_LIVED, f"@{arguments.name}"):
            raise _failure(server.folder, "couldn't be given its password")
    finally:
        arguments.unlink()


def _await_line(folder: Path, child: Popen[bytes], line: str) -> None:
    deadline, polls = time.monotonic() + START_SECONDS, count(1)
    while line not in java.output(folder):
        if next(polls) % 50 == 0:
            _require_room(folder)  # without it, the server can't even log that it has none
        if child.returncode is not None:
            raise _failure(folder, "stopped while starting")
        if time.monotonic() > deadline:
            raise _failure(folder, f"gave no answer in {START_SECONDS} s")
        time.sleep(0.02)


def _check_database(server: ManagedServer, running: Running) -> None:
    try:
        with neo4j.GraphDatabase.driver(running.uri, auth=server.auth()) as driver, driver.session() as session:
            session.run("RETURN 1").consume()
    except neo4j.exceptions.AuthError:
        raise StoreError(
            f"The local server refuses the password in {server.password_file}. Put its own there."
        ) from None
    except (neo4j.exceptions.Neo4jError, neo4j.exceptions.DriverError) as error:
        raise _failure(server.folder, "started without its database") from error


def _require_room(folder: Path) -> None:
    if is_full(folder):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _failure(folder: Path, what: str) -> StoreError:
    _require_room(folder)
    causes = re.findall(r"(?:Caused by:|ERROR|Error:?) (.*)", java.output(folder))
    return StoreError(f"The local server {what}{f' ({causes[-1]})' if causes else ''}. Its logs are in {folder}.")
