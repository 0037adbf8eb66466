"""Options that several commands share."""

lazy import json

import click

from trustgraph._util import limits
from trustgraph.models.registry import DEFAULT, MODELS


def parse_value(text: str) -> object:
    """A setting as typed: a JSON number, flag or list, or else a word."""
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        return text


def _settings(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, object]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"expected NAME=VALUE, not {malformed[0]!r}")
    return {name.replace("-", "_"): parse_value(value) for name, value in (pair.split("=", 1) for pair in pairs)}


format_option = click.option(
    "--format", "output_format", type=click.Choice(["table", "csv", "json"]), default="table", help="How to print rows."
)
seed_option = click.option("--seed", type=click.IntRange(0, limits.SEED), default=0, help="Fixes every random choice.")
settings_option = click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", callback=_settings, help="Change a model's setting."
)
new_model_option = click.option("--model", type=click.Choice(list(MODELS)), default=DEFAULT, show_default=True)
fitted_model_option = click.option(
    "--model", type=click.Choice(list(MODELS)), help="A fitted model.  [default: the one fitted last]"
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Don't ask first.")
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Share the work among a Dask cluster's workers.")
