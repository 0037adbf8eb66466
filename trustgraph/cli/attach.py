"""Running on a graph that another application made."""

import click

from trustgraph.cli.data import count_lines, data_lines
from trustgraph.cli.output import note, say
from trustgraph.cli.session import open_graph

ALWAYS = ("users", "items", "ratings", "trusts")
IF_ANY = ("seen", "dismissed", "invalid", "repeated_ratings")


@click.command()
@click.argument("mapping", required=False)
@click.option("--suggest", is_flag=True, help="Print a mapping for this database, and change nothing.")
def attach(mapping: str | None, suggest: bool) -> None:
    """Answer from your own labels and types, as the MAPPING file names them. Your data is only read."""
    if (mapping is None) != suggest:
        raise click.UsageError("Give a MAPPING file, or --suggest to have one printed.")
    graph = open_graph()
    if mapping is None:
        click.echo(graph.suggest_mapping(), nl=False)
        return
    found = graph.attach(mapping)
    counts = {kind: found[kind] for kind in ALWAYS + IF_ANY if kind in ALWAYS or found[kind]}
    say("\n".join(["Found:", *count_lines(counts), *data_lines(found), *found["notes"]]))
    if found["missing_indexes"]:
        say("\n  ".join(["Each answer scans a whole label until you run:", *found["missing_indexes"]]))
    if not found["model"]:
        say("Next, run `trustgraph fit`.")


@click.command()
def detach() -> None:
    """Remove all that trustgraph wrote in an attached graph, and its fitted models. Your data stays as it is."""
    note("\n".join(["Detached.", *open_graph().detach()]))
