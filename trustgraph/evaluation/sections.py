"""An evaluation as titled tables, narrow enough to read, for the terminal and the report alike."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from trustgraph.evaluation.differences import differences_in
from trustgraph.evaluation.result import Evaluation
from trustgraph.evaluation.significance import BOTH_COVER
from trustgraph.models.registry import MODELS, algorithm_named

TESTED = "verdict difference low high p differing"
LEGENDS = {
    "Ratings: all pairs": "The baseline answers the pairs for which a model has no estimate.",
    "Ratings: covered pairs": (
        "Each model is judged on the pairs that it can predict itself, so these errors are of different pairs."
    ),
    "Intervals": "The share of test ratings from low to high.",
    "Top 10": "Hits are test items that the user liked.",
    "By date": "Each model is fitted on what came before the date, and tested on the days that follow.",
    "Views": "Massa and Avesani's groups of users and items.",
    "Comparisons": (
        "The model less its rival, with a 95% interval and a paired t-test. Below 0 is better, except for nDCG."
    ),
    "Does trust help?": (
        "Each model with real trust, less the same model refitted with shuffled trust or with none. "
        "Below 0 means that trust helps, except for nDCG."
    ),
    "Trust: all statements": "The mean of all known statements answers those for which a method has no estimate.",
    "Trust: common statements": "Every method is judged on the same statements: those that all of them cover.",
    "Distrust": "Paths use only trust, so the methods that follow them never predict less than 0.",
    "Fake accounts": "How far fakes move the predictions for their items, and the share of top 10s that hold one.",
}


class Section(NamedTuple):
    title: str
    legend: str
    table: pd.DataFrame


def of_rating_models(result: Evaluation, table: pd.DataFrame) -> pd.Series[bool]:
    """Marks a table's rows but for those of models that only rank, whose rating errors just repeat the baseline's."""
    ranking = [model in MODELS and not algorithm_named(model).predicts_ratings for model in result["model"]]
    return ~table["label"].isin(result["label"][ranking])


def sections(result: Evaluation, in_full: bool) -> Iterator[Section]:
    """The tables that have something to say. Unless `in_full`, without the views and the lesser comparisons."""
    for title, table, columns in (_of_trust if result.predicts_trust else _of_ratings)(result, in_full):
        shown = table.reindex(columns=columns.split()).dropna(axis="columns", how="all")
        if len(table) and set(shown) - {"pairs"}:
            shown = shown.dropna(how="all")
            yield Section(title, LEGENDS[title], shown.assign(model=table["label"])[["model", *shown]])


def _of_ratings(result: Evaluation, in_full: bool) -> list[tuple[str, pd.DataFrame, str]]:
    views, tests, effects = result.views, _judged(result.comparisons), _judged(result.trust_effect)
    rated = result[of_rating_models(result, result)]
    views = views[of_rating_models(result, views) & (views["pairs"] > 0) & in_full]
    dates = result.by_date.assign(rmse=result.by_date[of_rating_models(result, result.by_date)].get("rmse"))
    whole = tests[tests["on"] != BOTH_COVER]
    return [
        ("Ratings: all pairs", rated, "pairs rmse mae user_mae cold_rmse"),
        ("Ratings: covered pairs", rated, "coverage item_coverage covered_rmse covered_mae covered_user_mae f"),
        ("Intervals", result, "in_interval cold_in_interval interval_width"),
        ("Top 10", result, "ndcg cold_ndcg recall catalogue_coverage distinct_items novelty"),
        ("By date", dates if in_full else dates[:0], "date pairs rmse lists ndcg cold_ndcg"),
        ("Views", views, "view pairs rmse mae coverage covered_rmse covered_mae"),
        ("Comparisons", tests if in_full or whole.empty else whole, f"against measure on {TESTED}"),
        ("Does trust help?", effects[effects["on"] != BOTH_COVER], f"against measure {TESTED}"),
        ("Fake accounts", result.fake_accounts, "attack direction fooled shift in_top_10_before in_top_10"),
    ]


def _of_trust(result: Evaluation, in_full: bool) -> list[tuple[str, pd.DataFrame, str]]:
    tests = _judged(result.comparisons)
    return [
        ("Trust: all statements", result, "pairs rmse mae coverage covered_rmse"),
        ("Trust: common statements", result, "common_pairs common_rmse common_mae correlation"),
        ("Distrust", result, "distrust_pairs trust_rmse distrust_rmse distrust_auc"),
        ("Comparisons", tests[(tests["measure"] == "rmse") | in_full], f"against measure on {TESTED}"),
    ]


def _judged(tests: pd.DataFrame) -> pd.DataFrame:
    return tests.assign(verdict=[each.verdict for each in differences_in(tests)])
