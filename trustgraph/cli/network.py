"""Trust inference and trust clusters."""

from typing import Any

import click

from trustgraph.cli.options import format_option, scheduler_option, seed_option, without_none
from trustgraph.cli.output import note, print_blocks, print_rows
from trustgraph.cli.session import open_graph

CLUSTERS_SHOWN = 20
strength_option = click.option(
    "--strength", type=float, help="The chance that an edge of full trust holds.  [default: from the graph]"
)
samples_option = click.option("--samples", type=int, help="How many random graphs to draw.")


@click.command()
@click.argument("user", required=False)
@click.argument("other", required=False)
@click.option("--all", "everyone", is_flag=True, help="Infer from every user.")
@click.option("-n", type=int, default=20, show_default=True, help="How many of the most trusted to list.")
@strength_option
@samples_option
@seed_option
@format_option
@scheduler_option
def infer(user: str | None, other: str | None, everyone: bool, output_format: str, **options: Any) -> None:
    """Infer how much USER should trust OTHER, or whom USER should trust most."""
    if (user is not None) == everyone:
        raise click.UsageError("Give USER, or --all.")
    graph = open_graph()
    graph.require(name for name in (user, other) if name is not None)
    print_blocks(graph.infer_trust_in_blocks(user, targets=other, **without_none(options)), output_format)


@click.command()
@click.option("--radius", type=float, default=2, show_default=True, help="How far from its centre a cluster reaches.")
@strength_option
@samples_option
@seed_option
@format_option
def cluster(output_format: str, **options: Any) -> None:
    """Cluster users by inferred trust, store each one's label, and print the clusters' sizes."""
    labels = open_graph().cluster(**without_none(options))
    sizes = labels.groupby("cluster").size().reset_index(name="size")
    print_rows(sizes.head(CLUSTERS_SHOWN) if output_format == "table" else sizes, output_format)
    alone = (sizes["size"] == 1).sum()
    note(f"{len(sizes):,} clusters, {alone:,} of them of one user, at strength {labels.attrs['strength']:.3g}.")
