"""A first look, on a generated community in a database of its own."""

import click

from trustgraph.cli.answers import print_explanations
from trustgraph.cli.options import seed_option
from trustgraph.cli.output import note, print_rows, say
from trustgraph.cli.session import open_graph
lazy from trustgraph.data.demo import demo_community

NEXT = """
Try next. --demo keeps a command on the demo's graph:
  trustgraph --demo recommend bo --explain -n 3
  trustgraph --demo trust me ann
  trustgraph --demo recommend me
  trustgraph --demo infer ann
  trustgraph --demo evaluate --model blend --model crbm-prtw
  trustgraph --demo db browser
On your own data:
  trustgraph load --ratings ratings.csv --trust trust.csv
  trustgraph fit
The server stays up until `trustgraph db stop`."""


@click.command()
@seed_option
def demo(seed: int) -> None:
    """Generate a small book club, load it, fit, and explain a recommendation. Your own graph isn't touched."""
    graph = open_graph(demo=True)
    note(str(graph.load(demo_community(seed), replace=True)))
    graph.fit(seed=seed)
    lists = graph.recommend("ann", n=5)
    say("\nIn a generated book club of five circles, the top five for ann:")
    print_rows(lists, "table")
    say("\nThe rating that ann is expected to give the first, and why:")
    print_explanations([graph.explain("ann", lists["item"].iloc[0])], anonymous=False, output_format="table")
    say(NEXT)
