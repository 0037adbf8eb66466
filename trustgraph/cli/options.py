"""Options that several commands share."""

from typing import Any
lazy import json

import click

from trustgraph._util import limits


def _value(text: str) -> object:
    """A setting as typed: a JSON number, flag or list, or else a word."""
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        return text


def pairs_of(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, object]:
    """The pairs of --set, or those of --sweep, each of which has a list of values."""
    sweep = parameter.name == "sweep"
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"expected NAME={'VALUE,VALUE,...' if sweep else 'VALUE'}, not {malformed[0]!r}")
    texts = {name.replace("-", "_"): text for name, text in (pair.split("=", 1) for pair in pairs)}
    return {name: [*map(_value, text.split(","))] if sweep else _value(text) for name, text in texts.items()}


def without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


format_option = click.option(
    "--format", "output_format", type=click.Choice(["table", "csv", "json"]), default="table", help="How to print rows."
)
seed_option = click.option("--seed", type=click.IntRange(0, limits.SEED), default=0, help="Fixes every random choice.")
settings_option = click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", callback=pairs_of, help="Change a model's setting."
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Don't ask first.")
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Share the work among a Dask cluster's workers.")
