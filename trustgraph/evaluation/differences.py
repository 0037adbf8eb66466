"""Reading an evaluation's paired tests: how far one model is from another, and what that shows."""

from math import isnan
from typing import NamedTuple

import pandas as pd

from trustgraph.evaluation.result import Evaluation
from trustgraph.evaluation.significance import ALL_PAIRS, rmse_test
from trustgraph.evaluation.splits import PAIR

BETTER, WORSE, SAME, UNCLEAR = "better", "worse", "same", "can't tell"
SIGNS = {"rmse": 1, "mae": 1, "ndcg": -1}  # times its sign, a measure is better when lower


class Difference(NamedTuple):
    """A model's figure less its rival's, with a 95% interval."""

    measure: str
    difference: float
    low: float
    high: float
    p: float
    differing: float

    @property
    def verdict(self) -> str:
        if self.differing == 0:
            return SAME
        if isnan(self.low) or self.low <= 0 <= self.high:
            return UNCLEAR
        return self.direction

    @property
    def direction(self) -> str:
        return WORSE if SIGNS[self.measure] * self.difference > 0 else BETTER

    def reversed(self) -> Difference:
        return self._replace(difference=-self.difference, low=-self.high, high=-self.low)


def differences_in(tests: pd.DataFrame) -> list[Difference]:
    return [Difference(*row) for row in tests.reindex(columns=Difference._fields).itertuples(index=False)]


def looked_up(tests: pd.DataFrame, label: str, rival: str, measure: str, on: str | None = None) -> Difference | None:
    """From a table of tests. By default it is the one on everything that was tested."""
    wanted = pd.Series({"label": label, "against": rival, "measure": measure, "on": on or _whole(measure)})
    return next(iter(differences_in(tests[(tests.reindex(columns=wanted.index) == wanted).all(axis=1)])), None)


def between(result: Evaluation, label: str, rival: str, measure: str, on: str | None = None) -> Difference | None:
    """`label` less `rival`. An experiment keeps only some comparisons, but its predictions give any of RMSE."""
    if found := looked_up(result.comparisons, label, rival, measure, on):
        return found
    if found := looked_up(result.comparisons, rival, label, measure, on):
        return found.reversed()
    pairs = result.predictions
    if measure != "rmse" or on not in (None, ALL_PAIRS) or not {label, rival, "rating"} <= set(pairs):
        return None
    first, second = ((pairs[each] - pairs["rating"]).to_numpy() for each in (label, rival))
    test = rmse_test(first, second, pairs.groupby(PAIR, sort=False).ngroup().to_numpy())
    return Difference(measure, *(test[name] for name in Difference._fields[1:]))


def _whole(measure: str) -> str:
    return "lists" if measure == "ndcg" else ALL_PAIRS
