"""Similar items, trending, whom to follow, what friends said, and suspect accounts."""

from typing import Any
lazy from textwrap import fill

import click

from trustgraph.cli.answers import explain_option, fitted_model_option
from trustgraph.cli.lists import filter_options, page_options, print_list, with_filters
from trustgraph.cli.options import format_option
from trustgraph.cli.output import note, plain, print_rows
from trustgraph.cli.session import open_graph


@click.command()
@click.argument("item")
@click.option("--user", help="Leave out what this user has rated, seen or dismissed.")
@page_options
@filter_options
@fitted_model_option
@explain_option
@format_option
def similar(item: str, user: str | None, output_format: str, **options: Any) -> None:
    """List the items most like ITEM."""
    graph, options = with_filters(options)
    graph.require([] if user is None else [user])
    print_list(graph.similar(item, user, **options), output_format)


@click.command()
@click.option("--user", help="Within this user's web of trust.")
@page_options
@filter_options
@fitted_model_option
@explain_option
@format_option
def trending(user: str | None, output_format: str, **options: Any) -> None:
    """List what people have liked lately."""
    graph, options = with_filters(options)
    graph.require([] if user is None else [user])
    print_list(graph.trending(user, **options), output_format)


@click.command()
@click.argument("users", nargs=-1, required=True, metavar="USER...")
@page_options
@fitted_model_option
@explain_option
@format_option
def people(users: tuple[str, ...], output_format: str, **options: Any) -> None:
    """List whom each USER might follow."""
    graph = open_graph()
    graph.require(users)
    print_list(graph.people(users, **options), output_format)


@click.command()
@click.argument("user")
@click.argument("item")
@format_option
def friends(user: str, item: str, output_format: str) -> None:
    """List the ratings of ITEM by the people whom USER trusts."""
    graph = open_graph()
    graph.require([user], [item])
    print_rows(graph.friends_on(user, item), output_format)


@click.command()
@fitted_model_option
@format_option
def suspects(model: str | None, output_format: str) -> None:
    """List the accounts that count for less, by campaign. `vouch` and `discount` overrule that."""
    found = open_graph().suspects(model=model)
    if output_format != "table":
        print_rows(
            found if output_format == "json" else found.assign(items=found["items"].map("|".join)), output_format
        )
        return
    if found.empty:
        note("No account is under suspicion.")
    for (group, reason), accounts in found.groupby(["group", "reason"], sort=False):
        click.echo(fill(plain(f"Campaign {group}. {reason}" if group else str(reason)), 100))
        print_rows(accounts[["user", "influence"]].assign(items=accounts["items"].map(", ".join)), output_format)
        click.echo()
