"""Configuring and launching the local server's Java process."""

import re
import secrets
import socket
import time
from contextlib import ExitStack, closing
from importlib.resources import files
from pathlib import Path
from subprocess import Popen
from threading import Thread

import neo4j

from trustgraph.errors import StoreError
from trustgraph.progress import task
from trustgraph.store import java
from trustgraph.store.database import Database
from trustgraph.store.server import LocalServer, Running
from trustgraph.store.state import set_up
from trustgraph.store.store_files import DATABASE, StoreFiles

START_SECONDS = 600  # recovery after a crash replays the transaction log


def launch(server: LocalServer) -> Running:
    """Call with the start lock held."""
    if stray := server.process():  # its starter was interrupted, and nobody knows whether it is coming or going
        server.end(stray)
    folder, store = server.folder, StoreFiles(server.folder)
    java.prepare(folder)
    with task("Starting Neo4j"):
        bolt, http = _configure(folder)
        with store.starting() as (new, imported):
            if new:
                _set_password(server)
            heap = f"-Xmx{java.megabytes(share=4, most=4096)}m"
            arguments = *server.signature, f"--config-dir={folder / 'conf'}", "--console-mode"
            child = java.start(folder, heap, *arguments, detached=True)
            Thread(target=child.wait, daemon=True).start()  # reaps it, should it end before this process does
            running = Running(child.pid, bolt, http)
            _await_line(folder, child, "Bolt enabled")  # only then is the port known to be this server's
            _check_database(server, running)  # the first query is slow, and the web server starts meanwhile
            if imported:  # open clients wait until it has had as many commits as the database that it replaces
                with closing(Database.at(running.uri, server.auth(), DATABASE)) as database:
                    set_up(database)
            _await_line(folder, child, "Started.")
    return running


def _configure(folder: Path) -> tuple[int, int]:
    """Write the settings. The last ports are kept while they are free, so that open clients and tabs keep working."""
    settings = folder / "conf" / "neo4j.conf"
    last = re.findall(r"listen_address=127\.0\.0\.1:(\d+)", settings.read_text()) if settings.exists() else []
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
    template = files("trustgraph.store").joinpath("neo4j.conf").read_text()
    settings.write_text(template.format(bolt=bolt, http=http, page_cache=java.megabytes(share=8, most=2048)))
    return bolt, http


def _set_password(server: LocalServer) -> None:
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
    deadline = time.monotonic() + START_SECONDS
    while line not in java.output(folder):
        if child.returncode is not None:
            raise _failure(folder, "stopped while starting")
        if time.monotonic() > deadline:
            raise _failure(folder, f"gave no answer in {START_SECONDS} s")
        time.sleep(0.02)


def _check_database(server: LocalServer, running: Running) -> None:
    try:
        with neo4j.GraphDatabase.driver(running.uri, auth=server.auth()) as driver, driver.session() as session:
            session.run("RETURN 1").consume()
    except neo4j.exceptions.AuthError:
        raise StoreError(
            f"The local server refuses the password in {server.password_file}. Put its own there."
        ) from None
    except (neo4j.exceptions.Neo4jError, neo4j.exceptions.DriverError) as error:
        raise _failure(server.folder, "started without its database; check that the disk has room") from error


def _failure(folder: Path, what: str) -> StoreError:
    causes = re.findall(r"(?:Caused by:|ERROR|Error:?) (.*)", java.output(folder))
    return StoreError(f"The local server {what}{f' ({causes[-1]})' if causes else ''}. Its logs are in {folder}.")
