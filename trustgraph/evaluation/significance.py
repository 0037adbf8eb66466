"""Paired t-tests between two models' results on the same test."""

from collections.abc import Iterator
from math import nan
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtr, stdtrit

from trustgraph._util.arrays import Floats, Indices
from trustgraph.evaluation.measures import mean
from trustgraph.evaluation.trials import Outcome

CONFIDENCE = 0.95
ROUNDING = 1e-12  # two ways to the same prediction may differ by this much
ALL_PAIRS, BOTH_COVER = "all pairs", "pairs both cover"
COLUMNS = ("measure", "on", "count", "difference", "low", "high", "p", "differing")


class Tested(NamedTuple):
    ratings: Floats
    pairs: Indices  # a number for each (user, item), since windows that overlap test some twice


def paired_test(first: Floats, second: Floats, clusters: Indices | None = None) -> dict[str, float]:
    """The mean of first - second, its 95% interval, the two-sided p, and the share of the pairs that differ.

    Pairs with the same number in `clusters` are one piece of evidence: the standard error is cluster-robust.
    """
    differences, count = first - second, len(first)
    differences[np.abs(differences) <= ROUNDING * (1 + np.abs(first))] = 0
    difference, margin, p = mean(differences), nan, nan
    residuals = differences - difference
    if clusters is not None:
        residuals = np.bincount(clusters, residuals)[np.bincount(clusters) > 0]
    if (freedom := len(residuals) - 1) > 0:
        error = float(np.sum(residuals**2) * len(residuals) / freedom) ** 0.5 / count
        margin = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * error
        p = 2 * float(stdtr(freedom, -abs(difference) / error)) if error else float(difference == 0)
    interval = {"low": difference - margin, "high": difference + margin}
    return {"count": count, "difference": difference, **interval, "p": p, "differing": mean(differences != 0)}


def rmse_test(first: Floats, second: Floats, clusters: Indices | None = None) -> dict[str, float]:
    """The test of two models' squared errors, in units of RMSE: a² - b² = (a - b)(a + b)."""
    test, both = paired_test(first**2, second**2, clusters), mean(first**2) ** 0.5 + mean(second**2) ** 0.5
    return test | {name: test[name] / (both or 1) for name in ("difference", "low", "high")}


def compare(first: Outcome, second: Outcome, tested: Tested | None) -> Iterator[dict[str, object]]:
    """A row for each measure, first less second. With no `tested` ratings, only lists are compared."""
    if tested is not None:
        errors = [outcome.answers["predicted"].to_numpy() - tested.ratings for outcome in (first, second)]
        both = (first.answers["covered"] & second.answers["covered"]).to_numpy()
        for on, kept in (ALL_PAIRS, slice(None)), (BOTH_COVER, both):
            one, other, pairs = errors[0][kept], errors[1][kept], tested.pairs[kept]
            yield {"measure": "rmse", "on": on, **rmse_test(one, other, pairs)}
            yield {"measure": "mae", "on": on, **paired_test(np.abs(one), np.abs(other), pairs)}
    if first.lists is not None and second.lists is not None:
        users = first.lists["user"].factorize()[0]
        test = paired_test(first.lists["ndcg"].to_numpy(), second.lists["ndcg"].to_numpy(), users)
        yield {"measure": "ndcg", "on": "lists", **test}
