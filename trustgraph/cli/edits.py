"""Single changes to users' data, and to moderators' verdicts on users."""

from collections.abc import Sequence

import click

from trustgraph.cli.options import yes_option
from trustgraph.cli.output import note
from trustgraph.cli.session import confirm, open_graph
lazy from trustgraph.service.graph import Graph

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
@click.argument("item")
def see(user: str, item: str) -> None:
    """Record that USER has viewed or bought ITEM. Either may be new."""
    graph = open_graph()
    new = _newcomers(graph.unknown([user], [item]))
    graph.see(user, item)
    note(f"{user} has seen {item}.{new}")


@click.command()
@click.argument("user")
@click.argument("item")
def unsee(user: str, item: str) -> None:
    """Remove the record that USER has seen ITEM."""
    if not open_graph().unsee(user, item):
        raise click.ClickException(f"{item!r} isn't marked as seen by {user!r}. For a rating, use `unrate`.")
    note("Removed the view.")


@click.command()
@click.argument("user")
@click.argument("item")
def dismiss(user: str, item: str) -> None:
    """Record that USER isn't interested in ITEM. Either may be new."""
    graph = open_graph()
    new = _newcomers(graph.unknown([user], [item]))
    graph.dismiss(user, item)
    note(f"{user} dismisses {item}.{new}")


@click.command()
@click.argument("user")
@click.argument("item")
def undismiss(user: str, item: str) -> None:
    """Remove USER's dismissal of ITEM."""
    if not open_graph().undismiss(user, item):
        raise click.ClickException(f"{user!r} hasn't dismissed {item!r}.")
    note("Removed the dismissal.")


@click.command("put-item")
@click.argument("item")
@click.option("--title", help="What lists show beside the id.")
@click.option("--category", multiple=True, help="Repeat it, or join several with |. They replace the old ones.")
@click.option("--released", metavar="DATE", help="Such as 2024-03-31, or a year.")
@click.option("--hidden/--no-hidden", default=None, help="Whether to keep it out of every list.")
def put_item(
    item: str, title: str | None, category: tuple[str, ...], released: str | None, hidden: bool | None
) -> None:
    """Add ITEM, or change its details. One that isn't given stays as it is, and '' removes one."""
    graph = open_graph()
    new = _newcomers(graph.unknown(items=[item]))
    graph.put_item(item, title, category or None, released, hidden)
    note(f"Stored {item}.{new}")


@click.command("delete-item")
@click.argument("item")
@yes_option
def delete_item(item: str, yes: bool) -> None:
    """Remove ITEM, with everyone's ratings of it. To keep those, use `put-item ITEM --hidden`."""
    graph = open_graph()
    graph.require_own_data()
    _require_unless_loading(graph, items=[item])
    confirm(f"Delete {item!r}, with all ratings, views and dismissals of it?", yes)
    graph.delete_item(item)
    note(f"Deleted {item}.")


@click.command()
@click.argument("user")
@yes_option
def forget(user: str, yes: bool) -> None:
    """Remove USER from the graph and from all answers now, and from fitted files at the next fit.

    In an attached graph their node stays, and trustgraph never reads it again.
    """
    graph = open_graph()
    if user not in graph.verdicts()["user"].tolist():  # a verdict may be all that the graph has of them
        _require_unless_loading(graph, [user])
    if graph.attached:
        confirm(f"Leave {user!r} out of all models and answers from now on? Their nodes and edges stay.", yes)
    else:
        confirm(f"Delete {user!r}, with their ratings and all trust to and from them?", yes)
    graph.forget(user)
    note(f"Forgot {user}. Run `trustgraph fit` to remove them from the fitted files too.")


@click.command()
@click.argument("user")
def vouch(user: str) -> None:
    """Record that USER is genuine, however suspect they look."""
    open_graph().vouch(user)
    note(f"Vouched for {user}.")


@click.command()
@click.argument("user")
def discount(user: str) -> None:
    """Record that USER is not to sway others' answers."""
    open_graph().discount(user)
    note(f"Discounted {user}.")


@click.command("clear-verdict")
@click.argument("user")
def clear_verdict(user: str) -> None:
    """Take back a `vouch` or a `discount` of USER."""
    if not open_graph().clear_verdict(user):
        raise click.ClickException(f"There is no verdict on {user!r}.")
    note("Removed the verdict.")


def _require_unless_loading(graph: Graph, users: Sequence[str] = (), items: Sequence[str] = ()) -> None:
    """An unfinished load may have yet to write them."""
    if graph.unknown(users, items) and "load" not in [*(held := graph.status())["cut_short"], held["running"]]:
        graph.require(users, items)


def _newcomers(unknown: list[tuple[str, str]]) -> str:
    """A sentence for each id that is about to be made. A mistyped option or a stray value must not become one."""
    for what, name in unknown:
        if name.startswith("-"):
            raise click.UsageError(f"{name!r} is neither an option nor a known {what}. Is an argument missing?")
    return "".join(f" {name} is a new {what}." for what, name in unknown)
