"""`trustgraph evaluate` and `trustgraph experiment`."""

from pathlib import Path
from typing import Any
lazy import json

import click

from trustgraph.cli.data import file_options
from trustgraph.cli.options import format_option, pairs_of, scheduler_option, seed_option, settings_option, without_none
from trustgraph.cli.output import note, print_json, print_rows, say
from trustgraph.cli.session import open_graph
from trustgraph.models.registry import MODELS
lazy from trustgraph.data.dataset import Dataset
lazy from trustgraph.evaluation.conclusion import conclusion
lazy from trustgraph.evaluation.evaluate import evaluate as evaluate_models
lazy from trustgraph.evaluation.experiments import EXPERIMENTS
lazy from trustgraph.evaluation.result import Evaluation
lazy from trustgraph.evaluation.sections import sections
lazy from trustgraph.io.public import read_public


def _report_path(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    """A mistyped path should fail before the work, and never cost anyone a data file."""
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{path} should end in .html")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    return path


def _dates(context: click.Context, parameter: click.Parameter, text: str | None) -> int | list[str] | None:
    if text is None:
        return None
    return int(text) if text.isdecimal() else [each.strip() for each in text.split(",")]


report_option = click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE.html",
    callback=_report_path,
    help="Also write the tables and plots as one page.",
)
sample_option = click.option("--sample", type=int, metavar="N", help="Predict only N of the test pairs.")


@click.command()
@click.option("--model", "models", multiple=True, type=click.Choice(list(MODELS)), help="[default: blend, baseline]")
@settings_option
@click.option("--sweep", multiple=True, metavar="NAME=A,B,...", callback=pairs_of, help="Try each value of a setting.")
@click.option(
    "--split",
    type=click.Choice(["rolling", "holdout", "k-fold", "time", "leave-one-out"]),
    help="[default: rolling for dated ratings, or else holdout]",
)
@click.option(
    "--dates", metavar="N|DATE,...", callback=_dates, help="A rolling split's dates, or their number.  [default: 10]"
)
@click.option(
    "--horizon", type=float, metavar="DAYS", help="How long each of its tests runs.  [default: 60, if the data suits]"
)
@click.option("--test-share", type=float, help="The share that a holdout or a split by time hides.  [default: 0.25]")
@click.option("--folds", type=int, help="Use k-fold, with this many folds.  [default: 5]")
@click.option("--test", metavar="FILE", help="Test on the ratings in this file.")
@sample_option
@click.option("--lists/--no-lists", default=True, help="Whether to score top-10 lists too.")
@click.option("--views", is_flag=True, help="Also print each view, such as cold users, each date and comparison.")
@click.option("--trust-effect", is_flag=True, help="Does trust help? Refit with shuffled trust and with none.")
@click.option("--fake-accounts", is_flag=True, help="Refit under rings and bought reviews, and measure their pull.")
@report_option
@scheduler_option
@seed_option
@format_option
def evaluate(models: tuple[str, ...], views: bool, report: Path | None, output_format: str, **options: Any) -> None:
    """Measure models on ratings that they haven't seen. The stored graph is only read.

    With dated ratings, each model is fitted on the past and judged on what came next, beside popular and trending.
    """
    split = options["split"] = options["split"] or (None if options["folds"] is None else "k-fold")
    if options["folds"] is not None and split != "k-fold":
        raise click.UsageError(f"--folds doesn't go with --split {split}.")
    if options["test_share"] is not None and (options["test"] or split not in (None, "holdout", "time")):
        raise click.UsageError("--test-share goes only with --split holdout or --split time.")
    result = evaluate_models(open_graph().dataset(), models or None, **without_none(options))
    present(result, output_format, report, in_full=views)


def present(result: Evaluation, output_format: str, report: Path | None, in_full: bool = False) -> None:
    if output_format == "json":
        print_json(result.as_objects())
    elif output_format == "csv":
        print_rows(result.assign(settings=result["settings"].map(json.dumps), **result.flat_record()), output_format)
    else:
        for headline, details in conclusion(result):
            say("\n  ".join([headline, *details]) + "\n")
        for title, legend, table in sections(result, in_full):
            say(f"{title}\n{legend}")
            print_rows(table, output_format)
            say("")
        for label, settings in zip(result["label"], result["settings"], strict=True):
            say(f"{label}: {json.dumps(settings)}")
        for name, value in without_none(result.flat_record()).items():
            say(f"{name}: {value}")
    for text in result.notes:
        note(text)
    if report:
        result.report(report)
        note(f"Wrote {report}.")


@click.command()
@click.argument("name", type=click.Choice(["walks", "clusters", "leave-one-out", "inference"]))
@click.argument("data_set", required=False)
@click.option("--from", "folder", metavar="FOLDER", help="Where the data set's files are.  [default: download them]")
@click.option("--trust", metavar="FILE", help="For inference: your own graded trust, in place of a public set.")
@click.option("--trust-scale", type=float, help="That file's value for full trust.")
@file_options("trust")
@sample_option
@report_option
@seed_option
@format_option
def experiment(
    name: str,
    data_set: str | None,
    folder: str | None,
    sample: int | None,
    report: Path | None,
    seed: int,
    output_format: str,
    **own: Any,
) -> None:
    """Repeat a paper's experiment on a public data set, by default epinions. It needs no database.

    \b
    walks          Yu and Zhang: crbm-prtw against its rivals, by α, and with parts taken out
    clusters       DuBois et al.: two recommenders with and without trust clusters
    inference      DuBois et al.: predicting hidden values of trust, by default on advogato
    leave-one-out  Massa and Avesani: user CF and MoleTrust
    """
    own = without_none(own)
    if own and (name != "inference" or "trust" not in own or data_set or folder):
        raise click.UsageError(
            "--trust FILE and its options go with the inference experiment, in place of a public set."
        )
    usual = "advogato" if name == "inference" else "epinions"
    data = Dataset.read(**own) if own else read_public(data_set or usual, folder)
    for text in data.notes:
        note(text)
    present(EXPERIMENTS[name](data, seed=seed, sample=sample), output_format, report)
