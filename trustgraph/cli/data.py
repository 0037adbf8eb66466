"""Data in and out, and what the graph holds."""

import warnings
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click
lazy import pandas as pd

from trustgraph.cli.options import format_option, without_none, yes_option
from trustgraph.cli.output import note, print_json, print_rows, say
from trustgraph.cli.session import confirm, home, in_demo, open_graph
lazy from trustgraph.data.dataset import Dataset
lazy from trustgraph.errors import InvalidDataWarning
lazy from trustgraph.io.public import read_public
lazy from trustgraph.store.connecting import local_server
lazy from trustgraph.store.loading import LoadReport
lazy from trustgraph.store.local.first_load import route_load

TABLES = {
    "ratings": "user, item, rating, and perhaps a date",
    "trust": "truster, trustee, and perhaps a value and a date",
    "items": "item, title, categories joined by |, and perhaps released and hidden",
    "seen": "user, item, and perhaps a date: viewed or bought, but not rated",
    "dismissed": "user, item, and perhaps a date: marked as not interesting",
    "verdicts": "user, and a moderator's verdict: vouched or discounted",
}
type Command = Callable[..., None]


def file_options(*tables: str) -> Callable[[Command], Command]:
    """The options that settle what a file leaves ambiguous."""
    options = [
        click.option("--encoding", help="Of text files.  [default: utf-8]"),
        click.option("--separator", help="Between columns: its characters, 'tab' or 'space'."),
        click.option(
            "--quoting",
            type=click.Choice(["double", "backslash", "none"]),
            help='How a quote within a cell is written: "", \\", or as any other character.',
        ),
        click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
        click.option("--dayfirst/--no-dayfirst", default=None, help="Whether 01/02/2024 is in February."),
        click.option("--sheet", help="The Excel sheet to read."),
        *(
            click.option(f"--{table}-columns", metavar="ROLES", help="Each column's role, in order; _ skips one.")
            for table in tables
        ),
    ]
    return _together(options)


def _together(options: list[Any]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


@click.command()
@click.argument("name", required=False)
@_together([click.option(f"--{name}", metavar="FILE", help=text) for name, text in TABLES.items()])
@click.option("--from", "folder", metavar="FOLDER", help="Where a public set's files are, in place of a download.")
@click.option("--replace", is_flag=True, help="Delete the graph's data and models first.")
@click.option("--abandon", is_flag=True, help="Load nothing: accept what cut-short loads wrote as all there is.")
@yes_option
@click.option("--rating-scale", type=(float, float), metavar="LOW HIGH", help="The lowest and highest rating allowed.")
@click.option("--trust-scale", type=float, help="The file's value for full trust.")
@click.option("--allow-unmatched", is_flag=True, default=None, help="Take trust whose ids match no rater's.")
@click.option("--unrated-as-seen", is_flag=True, default=None, help="Load the rows that have no rating as seen.")
@file_options(*TABLES)
def load(name: str | None, folder: str | None, replace: bool, abandon: bool, yes: bool, **given: Any) -> None:
    """Load your files (- is standard input), or a public data set by NAME.

    The public sets are filmtrust, epinions, ciaodvd, ciao, advogato and bitcoin-otc. Everything is checked before
    the first write, and loading the same data again changes nothing.
    """
    given = without_none(given)
    if abandon:
        if name or folder or replace or given:
            raise click.UsageError("--abandon goes with no other option.")
        note("The graph now counts as whole." if open_graph().abandon_loads() else "No load was cut short.")
        return
    if name and given:
        raise click.UsageError(f"Give a public set's name, or files with options, but not {name!r} and --{min(given)}.")
    if not name and (folder or not given.keys() & TABLES.keys()):
        raise click.UsageError(f"Name a public data set, or give a file with any of --{', --'.join(TABLES)}.")

    data = read_public(name, folder) if name else Dataset.read(**given)
    server = local_server(home(in_demo()), in_demo())  # not yet connected to, so that an import starts it only once
    say(str(route_load(server, data, lambda: _loaded(data, replace, yes))))


def _loaded(data: Dataset, replace: bool, yes: bool) -> LoadReport:
    graph = open_graph()
    graph.require_own_data()
    if replace and not yes:
        held = graph.status()
        if held["backup"]:
            confirm(f"This will also delete the old data that waits in {held['backup']}. Go on?", yes)
        elif held["users"] + held["items"]:
            confirm(f"Delete the graph's {held['ratings']:,} ratings and {held['trusts']:,} trust edges?", yes)
        elif held["verdicts"]:
            confirm(f"Delete the graph's {held['verdicts']:,} verdicts?", yes)
    return graph.load(data, replace=replace)


@click.command()
@click.argument("folder")
def export(folder: str) -> None:
    """Write the graph's data as CSV files that `load` reads back whole."""
    with warnings.catch_warnings(action="ignore", category=InvalidDataWarning):  # the notes say the same
        lacking = (graph := open_graph()).export(folder)
    if lacking:
        note("\n".join(["This export isn't the whole of the data.", *lacking]))
    verdicts = "" if graph.verdicts().empty else ", verdicts.csv"
    note(f"Wrote ratings.csv, trust.csv, seen.csv, dismissed.csv{verdicts} and items.csv in {folder}.")


@click.command()
@format_option
def status(output_format: str) -> None:
    """Say what the graph holds, and how far it has moved since the last fit."""
    held = open_graph().status()
    counts = {kind: count for kind, count in held.items() if isinstance(count, int)}
    if output_format == "json":
        print_json(held)
    elif output_format == "csv":
        print_rows(pd.DataFrame([counts]), output_format)
    else:
        say("\n".join(count_lines(counts) + data_lines(held) + _standing(held)))


def count_lines(counts: dict[str, int]) -> list[str]:
    return [f"{count:>12,} {kind.replace('_', ' ')}" for kind, count in counts.items()]


def data_lines(held: dict[str, Any]) -> list[str]:
    lines = ["Ratings run from {:g} to {:g}.".format(*held["rating_scale"])] if held["rating_scale"] else []
    if held["mapping"]:
        lines += ["The graph is attached:", *(f"  {table:<10}{pattern}" for table, pattern in held["mapping"].items())]
    if held.get("repeated_ratings"):
        lines.append(
            "Of repeated ratings, such as those from {!r} to {!r}, the latest counts.".format(*held["repeated_example"])
        )
    if held["invalid"]:
        lines += ["Answers, fits and exports leave out what is invalid, such as:"]
        lines += [f"  {fault}." for fault in held["invalid_examples"]]
    return lines


def _standing(held: dict[str, Any]) -> list[str]:
    lines = []
    for model, time in held["models"].items():
        lines.append(f"{model} was fitted at {time[:19]} UTC{', and answers by default' * (model == held['model'])}.")
    if held["candidates"]:
        lines.append(f"Waiting for `models promote`: {', '.join(held['candidates'])}.")
    if held["since_fit"] is None:
        lines.append("No model answers yet." if held["candidates"] else "No model is fitted.")
    else:
        events = {"rated": "given or changed ratings", "forgotten": "forgotten users"}
        moves = [
            f"{events[kind]}: {count:,}" if kind in events else f"{kind}: {count:+,}"
            for kind, count in held["since_fit"].items()
            if count and kind != "values_changed"
        ]
        otherwise = "some values have changed" if held["since_fit"]["values_changed"] else "no change shows"
        lines.append(f"Since the last fit, {', '.join(moves) or otherwise}.")
    if held["running"]:
        lines.append(f"A `{held['running']}` is under way.")
    lines += [f"A `{command}` was cut short. Run it again to finish it." for command in held["cut_short"]]
    if held["backup"]:
        files = " ".join(f"--{table} {table}.csv" for table in TABLES if Path(held["backup"], f"{table}.csv").exists())
        lines.append(f"The data from before it is exported in {held['backup']}.")
        lines.append(f"To go back to that, run there: trustgraph load --replace {files}")
    return lines
