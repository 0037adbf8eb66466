"""The inference experiment: hide graded trust statements, and predict their values from the rest."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import combinations, product
from math import nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trustgraph._util import limits
from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph._util.progress import task
from trustgraph._util.workers import Scheduler, map_tasks
from trustgraph.data.dataset import Dataset, require_dataset
from trustgraph.data.interactions import Interactions
from trustgraph.errors import InputError
from trustgraph.evaluation import significance, splits
from trustgraph.evaluation.measures import mean, rmse
from trustgraph.evaluation.result import DETAILS, Evaluation, digest_of
from trustgraph.evaluation.trials import Outcome
from trustgraph.sparse.csr import CSR
from trustgraph.trust import estimators
from trustgraph.trust.inference import SAMPLES

HIDDEN_SHARE = 0.1  # for the test, and as much again for validation
FEWEST_STATEMENTS, MOST_VALIDATED = 50, 5_000
STRENGTHS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
HORIZONS, THRESHOLDS = (2, 3, 4), (0.0, 0.2, 0.4, 0.6, 0.8)
NEARLY = 0.9
ALL_COVER = "pairs all cover"


class Method(NamedTuple):
    estimator: Callable[..., Floats]
    choices: list[dict[str, Any]]  # of settings


class Hidden(NamedTuple):
    known: Interactions
    trusters: Indices
    trustees: Indices
    values: Floats


def inference(data: Dataset, *, sample: int | None = None, seed: int = 0, scheduler: Scheduler = None) -> Evaluation:
    """DuBois et al. (2009): inferred trust against TidalTrust, MoleTrust and two means, on a tenth of `data`'s trust.

    Settings are chosen on another tenth. `sample` predicts only so many of the hidden statements, `seed` decides the
    split and the sampled graphs, and `scheduler` is a Dask client or address.
    """
    require_dataset(data)
    limits.check_count("seed", seed, limits.SEED, least=0)
    if sample is not None:
        limits.check_count("sample", sample, 2**31)
    _require_grades(data.trust["value"])
    statements = data.trust.sort_values(["truster", "trustee"], ignore_index=True)
    pairs = statements.rename(columns={"truster": "user", "trustee": "item"})
    places, size = np.argsort(np.argsort(splits.draws(pairs, seed))), round(HIDDEN_SHARE * len(statements))
    tested = statements[places < min(size, sample or size)].reset_index(drop=True)
    validated = statements[(size <= places) & (places < size + min(size, MOST_VALIDATED))]
    test = _hidden(data, statements[places >= size], tested)
    validation = _hidden(data, statements[places >= 2 * size], validated)

    chosen, outcomes = {}, {}
    for name, method in _methods(seed).items():
        with task(f"Evaluating {name}"):
            chosen[name] = _best_settings(method, validation, scheduler)
            outcomes[name] = Outcome(_answers(test, method.estimator, chosen[name]), None)
    result = _tables(test, outcomes)
    result["settings"] = pd.Series(list(chosen.values()))
    result.predictions = tested[["truster", "trustee", "value"]].assign(
        **{name: outcome.answers["predicted"] for name, outcome in outcomes.items()}
    )
    result.data, result.notes = data, []
    result.record = {
        "seed": int(seed),
        "split": "hidden trust",
        "test_share": HIDDEN_SHARE,
        "sample": sample and int(sample),
        "validation_pairs": len(validated),
        "data_digest": digest_of(data),
        "test_digest": digest_of(Dataset(trust=tested)),
        "version": version("trustgraph"),
    }
    return result


def _require_grades(values: pd.Series[float]) -> None:
    grades = values[values > 0].unique()
    if len(grades) < 2:
        found = f"every statement of trust here is {grades[0]:g}" if len(grades) else "nobody here trusts anyone"
        raise InputError(
            f"The inference experiment predicts how much people trust each other, but the trust isn't graded: {found}. "
            "Use advogato, bitcoin-otc, or a trust file with a column of values."
        )
    if len(values) < FEWEST_STATEMENTS:
        raise InputError(f"The inference experiment needs {FEWEST_STATEMENTS} trust statements, not {len(values)}.")


def _methods(seed: int) -> dict[str, Method]:
    return {
        "inference": Method(
            partial(estimators.inferred_trust, seed=seed),
            [{"strength": strength, "samples": SAMPLES} for strength in STRENGTHS],
        ),
        "tidaltrust": Method(estimators.tidal_trust, [{}]),
        "moletrust": Method(
            estimators.mole_trust,
            [{"horizon": horizon, "threshold": threshold} for horizon, threshold in product(HORIZONS, THRESHOLDS)],
        ),
        "trustee-mean": Method(estimators.trustee_mean, [{}]),
        "overall-mean": Method(estimators.overall_mean, [{}]),
    }


def _hidden(data: Dataset, known: pd.DataFrame, asked: pd.DataFrame) -> Hidden:
    numbers, rest = data.user_ids.numbers, data.interactions.without_rows()
    trust = CSR.of(numbers(known["truster"]), numbers(known["trustee"]), known["value"], rest.n_users)
    ends = numbers(asked["truster"]), numbers(asked["trustee"])
    return Hidden(replace(rest, trust=trust), *ends, asked["value"].to_numpy())


def _answers(hidden: Hidden, estimator: Callable[..., Floats], settings: dict[str, Any]) -> pd.DataFrame:
    question = hidden.known, hidden.trusters, hidden.trustees
    estimates = estimator(*question, **settings)
    covered = ~np.isnan(estimates)
    predicted = np.where(covered, estimates, estimators.overall_mean(*question))
    return pd.DataFrame({"predicted": predicted, "covered": covered})


def _best_settings(method: Method, validation: Hidden, scheduler: Scheduler) -> dict[str, Any]:
    """Those with the lowest RMSE, of those with nearly the widest coverage: else a method could win by abstaining."""
    tried = [*map_tasks(_answers, validation, ((method.estimator, each) for each in method.choices), scheduler)]
    errors = np.array([rmse(each["predicted"].to_numpy() - validation.values) for each in tried])
    coverages = np.array([each["covered"].mean() for each in tried])
    return method.choices[np.argmin(np.where(coverages >= NEARLY * coverages.max(), errors, np.inf))]


def _tables(test: Hidden, outcomes: dict[str, Outcome]) -> Evaluation:
    common = np.all([outcome.answers["covered"] for outcome in outcomes.values()], axis=0)
    result = Evaluation(
        [
            {"model": name, "label": name, **_measures(test.values, each.answers, common)}
            for name, each in outcomes.items()
        ]
    )
    for name in DETAILS:
        setattr(result, name, pd.DataFrame(columns=["label"]))
    on_common = {name: Outcome(each.answers.assign(covered=common), None) for name, each in outcomes.items()}
    by_truster = significance.Tested(test.values, test.trusters)  # one person's statements share their habits
    result.comparisons = pd.DataFrame(
        {"label": one, "against": other, **row}
        for one, other in combinations(outcomes, 2)
        for row in significance.compare(on_common[one], on_common[other], by_truster)
    ).replace({"on": {significance.BOTH_COVER: ALL_COVER}})
    return result


def _measures(values: Floats, answers: pd.DataFrame, common: Mask) -> dict[str, float]:
    predicted, covered, distrust = answers["predicted"].to_numpy(), answers["covered"].to_numpy(), values <= 0
    errors = predicted - values
    scores = {"pairs": len(values), "rmse": rmse(errors), "mae": mean(np.abs(errors))}
    scores |= {"coverage": mean(covered), "covered_rmse": rmse(errors[covered]), "common_pairs": int(common.sum())}
    scores |= {"common_rmse": rmse(errors[common]), "common_mae": mean(np.abs(errors[common]))}
    varies = common.any() and np.ptp(predicted[common]) > significance.ROUNDING and np.ptp(values[common])
    scores["correlation"] = float(np.corrcoef(predicted[common], values[common])[0, 1]) if varies else nan
    if distrust.any():
        scores |= {"distrust_pairs": int(distrust.sum()), "distrust_auc": _auc(predicted, ~distrust)}
        scores |= {"trust_rmse": rmse(errors[~distrust]), "distrust_rmse": rmse(errors[distrust])}
    return scores


def _auc(scores: Floats, positive: Mask) -> float:
    """The chance that a positive scores above a negative, with a tie as a half: Mann and Whitney's U, scaled."""
    ranks, positives = pd.Series(scores).rank().to_numpy(), int(positive.sum())
    return (mean(ranks[positive]) - (positives + 1) / 2) / (len(scores) - positives)
