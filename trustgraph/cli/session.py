"""Which graph a command works on."""

lazy from pathlib import Path

import click

lazy from trustgraph._util.paths import home_folder
lazy from trustgraph.service.graph import Graph, connect


def in_demo() -> bool:
    return bool(click.get_current_context().find_root().params.get("in_demo"))


def home(demo: bool) -> Path:
    return home_folder() / "demo" if demo else home_folder()


def open_graph(demo: bool = False) -> Graph:
    """The graph, closed when the command ends. The demo keeps to its own server and home, whatever is set."""
    demo = demo or in_demo()
    graph = connect(home=home(demo), models=home(demo) if demo else None, local=demo)
    return click.get_current_context().with_resource(graph)


def confirm(question: str, yes: bool) -> None:
    """Ask before destroying data."""
    try:
        if yes or click.confirm(question, err=True):
            return
    except click.Abort:
        click.echo(err=True)
    raise click.ClickException("Nothing was changed. To go ahead without being asked, add --yes.")
