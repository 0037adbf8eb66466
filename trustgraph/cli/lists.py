"""What the commands that print lists share."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click
lazy import pandas as pd

from trustgraph.cli.output import print_rows
from trustgraph.cli.session import open_graph
lazy from trustgraph.io.reading import read_ids
lazy from trustgraph.service.graph import Graph

type Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def _together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


page_options = _together(
    click.option("-n", type=int, default=10, show_default=True, help="The length of each list."),
    click.option("--offset", type=int, default=0, help="Skip this many places, for a later page."),
)
filter_options = _together(
    click.option("--allow", metavar="FILE", help="Only the items in this file, one id a line."),
    click.option("--deny", metavar="FILE", help="None of the items in this file."),
    click.option("--category", multiple=True, help="Only items that have this category, or any of several."),
    click.option("--require-category", multiple=True, help="Only items that have this category, or all of several."),
    click.option("--exclude-category", multiple=True, help="No item that has this category, or any of several."),
    click.option("--encoding", default="utf-8", show_default=True, help="Of those files."),
)


class SeveralValues(click.Command):
    """An option whose metavar ends in `...` takes every word up to the next option, which click's own can't."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        several = {name for each in self.params if (each.metavar or "").endswith("...") for name in each.opts}
        words, option = list[str](), None
        for word in args:
            if word.startswith("-"):
                option = word if word in several else None
            elif option and words[-1] != option:
                words.append(option)
            words.append(word)
        return super().parse_args(ctx, words)


def with_filters(options: dict[str, Any]) -> tuple[Graph, dict[str, Any]]:
    """The graph, and the options with those of `filter_options` as Python takes them."""
    encoding = options.pop("encoding")
    files = {name: read_ids(options[name], encoding) for name in ("allow", "deny") if options[name]}
    graph = open_graph()
    for name, ids in files.items():
        if ids and len(graph.unknown(items=ids)) == len(ids):
            raise click.ClickException(f"No line of the --{name} file, such as {ids[-1]!r}, is the id of an item.")
    return graph, options | {"allow": None, "deny": None} | files | {"category": options["category"] or None}


def print_list(frame: pd.DataFrame, output_format: str) -> None:
    """A reason's kind and data are for programs, so only JSON has them."""
    hidden = [] if output_format == "json" else ["reason_kind", "reason_data"]
    print_rows(frame.drop(columns=hidden, errors="ignore"), output_format)
