"""Predicting and recommending."""

from typing import Any

import click
lazy import pandas as pd

from trustgraph.cli.data import file_options
from trustgraph.cli.lists import SeveralValues, filter_options, page_options, print_list, with_filters
from trustgraph.cli.options import format_option, scheduler_option, without_none
from trustgraph.cli.output import note, plain, print_blocks, print_json, print_rows
from trustgraph.cli.session import open_graph
lazy from trustgraph.io.reading import read_pairs
lazy from trustgraph.models.explanations import Explanation

fitted_model_option = click.option(
    "--model", metavar="NAME|ID", help="A fitted model's name, or a fit's id.  [default: the one that answers]"
)
explain_option = click.option("--explain", is_flag=True, help="Give the reasons.")
anonymous_option = click.option("--anonymous", is_flag=True, help="Give the reasons with no names, for end users.")


@click.command()
@click.argument("user", required=False)
@click.argument("item", required=False)
@click.option("--pairs", metavar="FILE", help="Predict each user and item in this file.")
@fitted_model_option
@explain_option
@anonymous_option
@format_option
@scheduler_option
@file_options("pairs")
def predict(
    user: str | None,
    item: str | None,
    pairs: str | None,
    model: str | None,
    explain: bool,
    anonymous: bool,
    output_format: str,
    scheduler: str | None,
    **reading: Any,
) -> None:
    """Predict the rating that USER would give ITEM."""
    if pairs is not None:
        if user is not None or explain or anonymous:
            raise click.UsageError("--pairs goes with neither USER ITEM nor --explain.")

        wanted = read_pairs(pairs, **reading)
        print_rows(open_graph().predict_pairs(wanted, model=model, scheduler=scheduler), output_format)
        return
    if user is None or item is None:
        raise click.UsageError("Give USER and ITEM, or --pairs FILE.")

    graph = open_graph()
    graph.require([user], [item])
    if explain or anonymous:
        print_explanations([graph.explain(user, item, model=model)], anonymous, output_format)
    else:
        answer = without_none(graph.predict(user, item, model=model)._asdict())
        print_rows(graph.with_titles(pd.DataFrame([answer])), output_format)


@click.command(cls=SeveralValues)
@click.argument("users", nargs=-1, metavar="[USER]...")
@click.option("--all", "everyone", is_flag=True, help="A list for every user.")
@click.option("--write", is_flag=True, help="With --all: store the lists as RECOMMENDED edges, and print none.")
@click.option("--liked", multiple=True, metavar="ITEM...", help="In place of USER: what an anonymous visitor likes.")
@click.option("--follows", multiple=True, metavar="USER...", help="Whom that visitor follows.")
@click.option("--diversity", type=float, default=0.0, help="From 0 to 1: how much score to give up for variety.")
@page_options
@filter_options
@fitted_model_option
@explain_option
@anonymous_option
@format_option
@scheduler_option
def recommend(
    users: tuple[str, ...],
    everyone: bool,
    write: bool,
    liked: tuple[str, ...],
    follows: tuple[str, ...],
    explain: bool,
    anonymous: bool,
    output_format: str,
    **options: Any,
) -> None:
    """List the best items that each USER hasn't rated, seen or dismissed."""
    visitor = bool(liked or follows)
    if bool(users) + everyone + visitor != 1:
        raise click.UsageError("Give one or more users, or --all, or a visitor's --liked and --follows.")
    if visitor and (anonymous or options.pop("scheduler")):
        raise click.UsageError("--liked and --follows go with neither --anonymous nor --scheduler.")
    if write and not everyone:
        raise click.UsageError("--write goes with --all.")
    if everyone and (explain or anonymous):
        raise click.UsageError("--explain goes with named users, not with --all.")
    if anonymous and len(set(users)) > 1:
        raise click.UsageError("--anonymous names nobody, so it goes with one user at a time.")

    graph, options = with_filters(options)
    if visitor:
        graph.require(follows, liked)
        print_list(graph.recommend_for(liked=liked, trusts=follows, explain=explain, **options), output_format)
    elif write:
        note(f"Stored {graph.write_recommendations(**options):,} RECOMMENDED edges.")
    elif everyone:
        print_blocks(graph.recommend_all(**options), output_format)
    else:
        graph.require(users)
        lists = graph.recommend(users, **options)
        if not (explain or anonymous):
            print_rows(lists, output_format)
            return
        rows = zip(lists["user"], lists["item"], lists["score"], strict=True)
        reasons = [graph.explain(user, item, model=options["model"], score=score) for user, item, score in rows]
        print_explanations(reasons, anonymous, output_format, lists["rank"].tolist())


def print_explanations(
    explanations: list[Explanation], anonymous: bool, output_format: str, ranks: list[int] | None = None
) -> None:
    shown = [explanation.anonymous() if anonymous else explanation for explanation in explanations]
    if output_format == "table":
        click.echo("\n\n".join("\n".join(map(plain, explanation.lines())) for explanation in shown))
        return
    rows = [explanation.as_dict() for explanation in shown]
    for row, rank in zip(rows, ranks or (), strict=False):
        row["rank"] = rank
    if output_format == "json":
        print_json(rows)
        return

    reasons = [(each.user, each.item, r.kind, r.amount, r.share, r.text) for each in shown for r in each.reasons]
    print_rows(pd.DataFrame(reasons, columns=["user", "item", "kind", "amount", "share", "text"]), output_format)
