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
    """The graph, closed when the command ends. The demo has a local server of its own, whatever NEO4J_URI says."""
    demo = demo or in_demo()
    return click.get_current_context().with_resource(connect(home=home(demo), local=demo))


def confirm(question: str, yes: bool) -> None:
    """Ask before destroying data."""
    try:
        if yes or click.confirm(question, err=True):
            return
    except click.Abort:
        click.echo(err=True)
    raise click.ClickException("Nothing was changed. To go ahead without being asked, add --yes.")
