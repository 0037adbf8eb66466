"""An evaluation as titled tables, narrow enough to read, for the terminal and the report alike."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from trustgraph.evaluation.result import Evaluation
from trustgraph.models.registry import algorithm_named

LEGENDS = {
    "Ratings: all pairs": "The baseline answers the pairs for which a model has no estimate.",
    "Ratings: covered pairs": (
        "Each model is judged on the pairs that it can predict itself, so these errors are of different pairs."
    ),
    "Intervals": "The share of test ratings from low to high.",
    "Top 10": "Hits are test items that the user liked. Novelty is in bits: 1 more means items half as well known.",
    "By date": "Each model is fitted on what came before the date, and tested on the days that follow.",
    "Views": "Massa and Avesani's groups of users and items.",
    "Comparisons": (
        "The model less its rival, with a 95% interval and a paired t-test. Below 0 is better, except for nDCG."
    ),
    "Does trust help?": "With real trust, less the same model refitted. An interval that holds 0 shows no effect.",
    "Fake accounts": "How far fakes move the predictions for their items, and the share of top 10s that hold one.",
}


class Section(NamedTuple):
    title: str
    legend: str
    table: pd.DataFrame


def of_rating_models(result: Evaluation, table: pd.DataFrame) -> pd.Series[bool]:
    """Marks a table's rows but for those of models that only rank, whose rating errors just repeat the baseline's."""
    ranking = [not algorithm_named(model).predicts_ratings for model in result["model"]]
    return ~table["label"].isin(result["label"][ranking])


def sections(result: Evaluation, in_full: bool) -> Iterator[Section]:
    """The tables that have something to say. Unless `in_full`, without the views and the lesser comparisons."""
    views, tests, effects = result.views, result.comparisons, result.trust_effect
    rated = result[of_rating_models(result, result)]
    views = views[of_rating_models(result, views) & (views["pairs"] > 0) & in_full]
    dates = result.by_date.assign(rmse=result.by_date[of_rating_models(result, result.by_date)].get("rmse"))
    whole = tests[tests["on"] != "pairs both cover"]
    tested = "difference low high p differing"
    for title, table, columns in (
        ("Ratings: all pairs", rated, "pairs rmse mae user_mae cold_rmse"),
        ("Ratings: covered pairs", rated, "coverage item_coverage covered_rmse covered_mae covered_user_mae f"),
        ("Intervals", result, "in_interval cold_in_interval interval_width"),
        ("Top 10", result, "ndcg cold_ndcg recall catalogue_coverage distinct_items novelty"),
        ("By date", dates if in_full else dates[:0], "date pairs rmse lists ndcg cold_ndcg"),
        ("Views", views, "view pairs rmse mae coverage covered_rmse covered_mae"),
        ("Comparisons", tests if in_full or whole.empty else whole, f"against measure on {tested}"),
        ("Does trust help?", effects[effects["on"] != "pairs both cover"], f"against measure {tested}"),
        ("Fake accounts", result.fake_accounts, "attack direction fooled shift in_top_10_before in_top_10"),
    ):
        shown = table.reindex(columns=columns.split()).dropna(axis="columns", how="all")
        if len(table) and set(shown) - {"pairs"}:
            shown = shown.dropna(how="all")
            yield Section(title, LEGENDS[title], shown.assign(model=table["label"])[["model", *shown]])
