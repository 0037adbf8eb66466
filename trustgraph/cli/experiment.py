"""`trustgraph experiment`."""

from pathlib import Path

import click

from trustgraph.cli.evaluate import present, report_option, sample_option
from trustgraph.cli.options import format_option, seed_option
from trustgraph.cli.output import note
lazy from trustgraph.evaluation.experiments import EXPERIMENTS
lazy from trustgraph.io.public import read_public


@click.command()
@click.argument("name", type=click.Choice(["walks", "clusters", "leave-one-out"]))
@click.argument("data_set", default="epinions")
@click.option("--from", "folder", metavar="FOLDER", help="Where the data set's files are.  [default: download them]")
@sample_option
@report_option
@seed_option
@format_option
def experiment(
    name: str, data_set: str, folder: str | None, sample: int | None, report: Path | None, seed: int, output_format: str
) -> None:
    """Repeat a paper's experiment on a public data set, by default epinions. It needs no database.

    \b
    walks          Yu and Zhang: crbm-prtw against its rivals, by α, and with parts taken out
    clusters       DuBois et al.: two recommenders with and without trust clusters
    leave-one-out  Massa and Avesani: user CF and MoleTrust
    """
    data = read_public(data_set, folder)
    for text in data.notes:
        note(text)
    present(EXPERIMENTS[name](data, seed=seed, sample=sample), output_format, report)
