"""The HTTP service."""

import os

import click

from trustgraph.cli.output import note
from trustgraph.cli.session import home, in_demo, open_graph
lazy from trustgraph.web.keys import API_KEY, Keys
lazy from trustgraph.web.server import run


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--workers", type=click.IntRange(1, 256), default=1, show_default=True, help="Processes.")
def serve(host: str, port: int, workers: int) -> None:
    """Answer over HTTP, until interrupted. The operator's page is at /.

    Requests need the key in TRUSTGRAPH_API_KEY, or else one that is generated into a file in the home.
    A key in TRUSTGRAPH_READ_KEY may only ask for answers.
    """
    keys = Keys.of(folder := home(in_demo()))
    with open_graph() as graph:  # so that a wrong address or login fails here, and not in each worker
        graph.models()
    if in_demo():  # workers find their graph through the environment
        for name in [name for name in os.environ if name.startswith(("NEO4J_", "TRUSTGRAPH_MODELS"))]:
            del os.environ[name]
    os.environ["TRUSTGRAPH_HOME"] = str(folder)
    note(f"The key is in {keys.file or API_KEY}.")
    run(host, port, workers)
