"""Managing the local server."""

import os
lazy import webbrowser

import click

from trustgraph.cli.output import note, say
from trustgraph.cli.session import home, in_demo, open_graph
lazy from trustgraph.store.local.server import LocalServer
lazy from trustgraph.store.local.store_files import VERSION, StoreFiles
lazy from trustgraph.store.managed import Running


@click.group()
def db() -> None:
    """Manage the local Neo4j server."""
    if os.environ.get("NEO4J_URI") and not in_demo():
        note("NEO4J_URI is set, so the other commands use that server and not the local one.")


@db.command()
def start() -> None:
    """Start it, if it isn't running."""
    server = _server(in_demo())
    _describe(server, server.start())


@db.command()
def stop() -> None:
    """Stop it, and the demo's too. Their data stays."""
    try:
        stopped = _server(in_demo()).stop()
    finally:  # a full disk mustn't leave the other one running
        demo_stopped = _server(demo=True).stop()
    say("Stopped." if stopped or demo_stopped else "It wasn't running.")


@db.command()
def status() -> None:
    """Say whether it is running, and where."""
    server = _server(in_demo())
    if running := server.running():
        _describe(server, running)
    elif process := server.process():
        say(f"Running, as process {process.pid}, but not ready for this release. Its folder is {server.folder}.")
    else:
        say(f"Stopped. Its folder is {server.folder}.")
    if StoreFiles(server.folder).is_outdated():
        note(f"Its database is from an earlier Neo4j. The next command that needs it upgrades it to {VERSION}.")
    if not in_demo() and _server(demo=True).process():
        note("The demo's server is running: see `trustgraph --demo db status`.")


@db.command()
@click.option("--open/--no-open", "open_it", default=True, help="Whether to open a web browser.")
def browser(open_it: bool) -> None:
    """Open Neo4j Browser on it, say how to log in, and where to find queries in the graph's names.

    With NEO4J_URI set, it only says where the queries are: that server has a Browser of its own.
    """
    queries = f"Queries and a style sheet to drop on the page: {open_graph().browser_files()}"
    if os.environ.get("NEO4J_URI") and not in_demo():
        say(queries)
        return
    server = _server(in_demo())
    running = server.start()
    _describe(server, running)
    say(queries)
    if open_it:
        webbrowser.open(running.browser)


def _server(demo: bool) -> LocalServer:
    return LocalServer(home(demo))


def _describe(server: LocalServer, running: Running) -> None:
    say(f"Running, as process {running.pid}.\nBolt:     {running.uri}\nBrowser:  {running.browser}")
    say(f"Log in as neo4j, with the password in {server.password_file}")
