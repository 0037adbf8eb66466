"""What an evaluation shows, in plain words: which model is best, by how much, how surely, and whether trust helps."""

from collections.abc import Iterator, Sequence
from math import floor, isnan, log10
from typing import NamedTuple

import pandas as pd

from trustgraph.evaluation.differences import BETTER, SAME, SIGNS, UNCLEAR, WORSE, Difference, between, looked_up
from trustgraph.evaluation.result import Evaluation
from trustgraph.evaluation.sections import of_rating_models

MOST_NAMED = 4
YARDSTICKS = ("baseline", "popular", "trending", "overall-mean")


class Finding(NamedTuple):
    headline: str
    details: list[str]


class Goal(NamedTuple):
    measure: str
    name: str
    thing: str  # what is measured
    claim: str  # what the best model does


RATINGS = Goal("rmse", "error (RMSE)", "predicted ratings", "predicts ratings best")
LISTS = Goal("ndcg", "list score (nDCG)", "lists", "makes the best lists")
TRUST = Goal("rmse", "error (RMSE)", "predicted trust", "predicts trust best")


def conclusion(result: Evaluation) -> Iterator[Finding]:
    goals = [TRUST] if result.predicts_trust else [RATINGS, LISTS]
    ranked = {goal: rows for goal in goals if len(rows := _ranked(result, goal.measure))}
    for goal, rows in ranked.items():
        yield _best_model(result, goal, rows)
    if result.predicts_trust:
        return
    if result.data.trust.empty:
        yield Finding("Trust played no part.", ["The data has none."])
    elif result.trust_effect.empty:
        how = "To find out, run evaluate with --trust-effect, which refits each model without trust."
        yield Finding("Whether trust helps wasn't tested.", [how])
    else:
        for goal, rows in ranked.items():
            yield _trust_finding(result, goal, rows.drop_duplicates("model")["label"].tolist())


def _ranked(result: Evaluation, measure: str) -> pd.DataFrame:
    """The model, label and score of each row that has the measure, best first."""
    rows = result[of_rating_models(result, result) | (measure == "ndcg")]
    rows = rows.reindex(columns=["model", "label", measure]).rename(columns={measure: "score"}).dropna()
    return rows.sort_values("score", ascending=SIGNS[measure] > 0, kind="stable")


def _best_model(result: Evaluation, goal: Goal, rows: pd.DataFrame) -> Finding:
    (model, best, score), scores = rows.iloc[0], dict(zip(rows["label"], rows["score"], strict=True))
    standing = (
        f"The {goal.name} of {best} is {score:.4f}. {'Lower' if SIGNS[goal.measure] > 0 else 'Higher'} is better."
    )
    if len(rows) == 1:
        return Finding(f"Only {best} was tested on {goal.thing}.", [standing])
    tests = {rival: between(result, best, rival, goal.measure) for rival in rows["label"][1:]}
    close = [rival for rival, test in tests.items() if not test or test.verdict != BETTER]
    variants = rows["label"][rows["model"] == model].tolist()[1:]
    rivals = [label for label in tests if label not in variants] or variants
    if tied := [rival for rival in rivals if rival in close]:
        headline = f"No clear winner on {goal.thing}: the data can't tell {best} from {_listed(tied, 'or')}."
    else:
        headline = f"{best} {goal.claim}."
    sentences = [standing]
    for rival in dict.fromkeys([rivals[0], next((label for label in rivals if label in YARDSTICKS), rivals[0])]):
        sentences.append(_lead(rival, scores[rival], tests[rival]))
    if rivals is not variants and (alike := [label for label in variants if label in close]):
        sentences.append(f"Of its other settings, {_listed(alike, 'and')} may be as good.")
    if variants:
        sentences.append("The best of several settings is picked by the test itself, which flatters it a little.")
    return Finding(headline, sentences)


def _lead(rival: str, score: float, test: Difference | None) -> str:
    if test is None:
        return f"{rival} has {score:.4f}, and the gap wasn't tested."
    if test.verdict == SAME:
        return f"{rival} scores the same in every case."
    share = f" ({abs(test.difference) / score:.1%})" if score else ""
    gap = f"It is ahead of {rival} by {_figure(abs(test.difference))}{share}"
    if isnan(test.low):
        return f"{gap}, on too little data to say how surely."
    return f"{gap}, which {'is unlikely to' if test.verdict == BETTER else 'may'} be chance{_gain(test)}."


def _trust_finding(result: Evaluation, goal: Goal, labels: list[str]) -> Finding:
    """It speaks first of the best model that trust changes."""
    findings, unmoved = [], []
    for label in labels:
        none, shuffled = (
            looked_up(result.trust_effect, label, network, goal.measure) for network in ("no trust", "shuffled trust")
        )
        if none and shuffled and none.verdict == SAME:
            unmoved.append(label)
        elif none and shuffled:
            findings.append(_effect(f"the {goal.thing} of {label}", goal, none, shuffled))
    rest = [f"Trust changes nothing for {_listed(unmoved, 'and')}."] if unmoved else []
    if not findings:
        return Finding(f"Trust makes no difference to these models' {goal.thing}.", rest)
    first, *others = findings
    return Finding(first.headline, [*first.details, *(each.headline for each in others), *rest])


def _effect(subject: str, goal: Goal, none: Difference, shuffled: Difference) -> Finding:
    if none.verdict == UNCLEAR:
        headline = f"The data can't tell whether trust helps {subject}."
    elif none.verdict == WORSE:
        headline = f"Trust hurts {subject}."
    elif shuffled.verdict == BETTER:
        headline = f"Trust helps {subject}."
    else:
        headline = f"Trust helps {subject}, but a shuffled network may do as well."

    details = [
        f"The {goal.name} is {_figure(abs(test.difference))} {test.direction} than with {network}{_gain(test)}."
        for network, test in (("no trust", none), ("trust shuffled among the users", shuffled))
    ]
    return Finding(headline, details)


def _gain(test: Difference) -> str:
    if isnan(test.low):
        return ""
    low, high = sorted(-SIGNS[test.measure] * end for end in (test.low, test.high))
    chance = "p < 0.001" if test.p < 0.001 else f"p = {test.p:.2g}"
    return f" (95% interval of the gain: {_figure(low)} to {_figure(high)}; {chance})"


def _figure(value: float) -> str:
    """Four decimals, or as many as show two digits."""
    return f"{value:.{min(max(4, 1 - floor(log10(abs(value)))), 10)}f}" if value else "0"


def _listed(names: Sequence[str], conjunction: str) -> str:
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
