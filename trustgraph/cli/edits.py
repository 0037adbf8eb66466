"""Single changes to users' data."""

import click

from trustgraph.cli.options import yes_option
from trustgraph.cli.output import note
from trustgraph.cli.session import confirm, open_graph

NEGATIVE_NUMBERS = {"ignore_unknown_options": True}  # or click takes -1 for an option


@click.command(context_settings=NEGATIVE_NUMBERS)
@click.argument("user")
@click.argument("item")
@click.argument("rating", type=float)
def rate(user: str, item: str, rating: float) -> None:
    """Record USER's rating of ITEM. Either may be new."""
    graph = open_graph()
    new = _newcomers(graph.unknown([user], [item]))
    graph.rate(user, item, rating)
    note(f"{user} rates {item} {rating:g}.{new}")


@click.command()
@click.argument("user")
@click.argument("item")
def unrate(user: str, item: str) -> None:
    """Remove USER's rating of ITEM."""
    if not open_graph().unrate(user, item):
        raise click.ClickException(f"{user!r} hasn't rated {item!r}.")
    note("Removed the rating.")


@click.command(context_settings=NEGATIVE_NUMBERS)
@click.argument("user")
@click.argument("other")
@click.argument("value", type=float, default=1.0)
def trust(user: str, other: str, value: float) -> None:
    """Record that USER trusts OTHER. VALUE runs from -1 (distrust) to 1, the default."""
    graph = open_graph()
    new = _newcomers(graph.unknown([user, other]))
    graph.trust(user, other, value)
    note(f"{user} {'trusts' if value > 0 else 'distrusts'} {other} at {value:g}.{new}")


@click.command()
@click.argument("user")
@click.argument("other")
def untrust(user: str, other: str) -> None:
    """Remove USER's trust, or distrust, in OTHER."""
    if not open_graph().untrust(user, other):
        raise click.ClickException(f"{user!r} has stated no trust in {other!r}.")
    note("Removed the statement.")


@click.command()
@click.argument("user")
@yes_option
def forget(user: str, yes: bool) -> None:
    """Remove USER from the graph and from all answers now, and from fitted files at the next fit."""
    graph = open_graph()
    if graph.unknown([user]) and "load" not in [*(held := graph.status())["cut_short"], held["running"]]:
        graph.require([user])  # or else that load may have yet to write them
    confirm(f"Delete {user!r}, with their ratings and all trust to and from them?", yes)
    graph.forget(user)
    note(f"Forgot {user}. Run `trustgraph fit` to remove them from the fitted files too.")


def _newcomers(unknown: list[tuple[str, str]]) -> str:
    """A sentence for each id that is about to be made. A mistyped option or a stray value must not become one."""
    for what, name in unknown:
        if name.startswith("-"):
            raise click.UsageError(f"{name!r} is neither an option nor a known {what}. Is an argument missing?")
    return "".join(f" {name} is a new {what}." for what, name in unknown)
