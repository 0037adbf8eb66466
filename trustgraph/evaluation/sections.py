"""An evaluation as titled tables, narrow enough to read, for the terminal and the report alike."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from trustgraph.evaluation.result import Evaluation


class Section(NamedTuple):
    title: str
    legend: str
    table: pd.DataFrame


def sections(result: Evaluation, in_full: bool) -> Iterator[Section]:
    """The tables that have something to say. Unless `in_full`, without the views and the lesser comparisons."""
    for title, legend, table, columns in (
        (
            "Ratings: all pairs",
            "The baseline answers the pairs that a model doesn't cover.",
            result,
            "pairs rmse mae user_mae cold_rmse",
        ),
        (
            "Ratings: covered pairs",
            "Each model is judged on the pairs that it can predict itself, so these errors are of different pairs.",
            result,
            "coverage item_coverage covered_rmse covered_mae covered_user_mae f",
        ),
        (
            "Intervals",
            "The share of test ratings from low to high.",
            result,
            "in_interval cold_in_interval interval_width",
        ),
        ("Top 10", "Hits are test items that the user liked.", result, "ndcg cold_ndcg recall catalogue_coverage"),
        (
            "Views",
            "Massa and Avesani's groups of users and items.",
            result.views[result.views["pairs"] > 0] if in_full else result.views[:0],
            "view pairs rmse mae coverage covered_rmse covered_mae",
        ),
        (
            "Comparisons",
            "The model less its rival, with a 95% interval and a paired t-test. Below 0 is better, except for nDCG.",
            result.comparisons if in_full else _main_comparisons(result),
            "against measure on difference low high p differing",
        ),
        (
            "Does trust help?",
            "With real trust, less the same model refitted. An interval that holds 0 shows no effect.",
            result.trust_effect[result.trust_effect["on"] != "pairs both cover"],
            "against measure difference low high p differing",
        ),
        (
            "Fake accounts",
            "How far fakes raise the predictions for their items, and the share of top 10s that hold one.",
            result.fake_accounts,
            "ring fooled shift in_top_10_before in_top_10",
        ),
    ):
        shown = table.reindex(columns=columns.split()).dropna(axis="columns", how="all")
        if len(table) and set(shown) - {"pairs"}:
            shown = shown.dropna(how="all")
            yield Section(title, legend, shown.assign(model=table["label"])[["model", *shown]])


def _main_comparisons(result: Evaluation) -> pd.DataFrame:
    """Those on all pairs, if there are any."""
    tests = result.comparisons
    whole = tests[tests["on"] != "pairs both cover"]
    return whole if len(whole) else tests
