"""Fitting models, and choosing which one answers."""

from typing import Any

import click

from trustgraph.cli.options import format_option, seed_option, settings_option
from trustgraph.cli.output import note, print_rows
from trustgraph.cli.session import open_graph
from trustgraph.models.registry import DEFAULT, MODELS
lazy from trustgraph.models.settings import settings_of


@click.command()
@click.option("--model", type=click.Choice(list(MODELS)), default=DEFAULT, show_default=True)
@seed_option
@settings_option
def fit(model: str, seed: int, settings: dict[str, Any]) -> None:
    """Fit a model to the graph. It answers from then on."""
    settings_of(model, settings)
    graph = open_graph()
    before = graph.status()["models"]
    fitted = graph.fit(model, seed=seed, **settings)
    note(f"Fitted {model} on {len(fitted.user_ids):,} users and {len(fitted.item_ids):,} items.")
    if dropped := before.keys() - graph.status()["models"].keys():
        note(f"Deleted the fits of {', '.join(sorted(dropped))}, which held forgotten users.")


@click.group(invoke_without_command=True)
@format_option
def models(output_format: str) -> None:
    """List the fitted models."""
    print_rows(open_graph().models(), output_format)
