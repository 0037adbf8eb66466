"""Fitting models, and choosing which one answers."""

from typing import Any

import click

from trustgraph.cli.options import format_option, scheduler_option, seed_option, settings_option
from trustgraph.cli.output import note, print_rows
from trustgraph.cli.session import open_graph
from trustgraph.models.registry import DEFAULT, MODELS
lazy from trustgraph.models.settings import settings_of


@click.command()
@click.option("--model", type=click.Choice(list(MODELS)), default=DEFAULT, show_default=True)
@click.option("--promote/--no-promote", default=True, help="Whether it answers at once, or waits as a candidate.")
@seed_option
@settings_option
@scheduler_option
def fit(model: str, promote: bool, seed: int, settings: dict[str, Any], scheduler: str | None) -> None:
    """Fit a model to the graph. It answers from then on, unless you say --no-promote."""
    settings_of(model, settings)
    graph = open_graph()
    fitted = graph.fit(model, seed=seed, promote=promote, scheduler=scheduler, **settings)
    label = graph.models()["id"][0]
    note(f"Fitted {model} on {len(fitted.user_ids):,} users and {len(fitted.item_ids):,} items. Its id is {label}.")
    if not promote:
        note(f"It doesn't answer yet. Try it with `--model {label}`, then run `trustgraph models promote {label}`.")


@click.group(invoke_without_command=True)
@format_option
def models(output_format: str) -> None:
    """List the fitted models, newest first, or choose which one answers."""
    if click.get_current_context().invoked_subcommand is None:
        print_rows(open_graph().models(), output_format)


@models.command()
@click.argument("id")
def promote(id: str) -> None:
    """Have the fit with this ID answer, on every server."""
    note(f"{open_graph().promote(id)} answers now.")


@models.command()
def rollback() -> None:
    """Go back to the fit that answered before this one. Run it again to go further back."""
    note(f"{open_graph().rollback()} answers now.")
