"""Fitting the configurations on one fold, and collecting their answers. Models see test pairs, never test ratings."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Floats
from trustgraph._util.progress import task
from trustgraph.data.dataset import Dataset
from trustgraph.data.interactions import Interactions
from trustgraph.errors import InputError
from trustgraph.evaluation.configurations import Configuration
from trustgraph.evaluation.measures import LIST_LENGTH, judged_lists, ranked_users
from trustgraph.evaluation.splits import PAIR, Fold
from trustgraph.models.base import Algorithm
from trustgraph.models.baseline import Baseline, BaselineSettings
from trustgraph.models.model import Model, fit
from trustgraph.models.registry import FALLBACK, MODELS, algorithm_named
from trustgraph.models.settings import settings_of

FALLBACK_FOLDS = 10


class Outcome(NamedTuple):
    answers: pd.DataFrame  # for each pair: predicted, covered, and low and high if the model gives them
    lists: pd.DataFrame | None  # from `judged_lists`


def run_trial(trial: tuple[list[Configuration], int, bool], fold: Fold, pairs: pd.DataFrame) -> list[Outcome]:
    """Each configuration's outcome on `pairs`, which are the fold's test pairs or a sample of them."""
    (configs, seed, with_lists), (train, test, one_at_a_time) = trial, fold
    models, outcomes = fitted(train, configs, seed), []
    for config in configs:
        with task(f"Evaluating {config.label}"):
            model, judged = next(models), None
            answers = _left_out(model, pairs) if one_at_a_time else _answers(model, pairs)
            if with_lists:
                lists = model.recommend(ranked_users(train.ratings, test), LIST_LENGTH)
                judged = judged_lists(train.ratings, test, lists)
            outcomes.append(Outcome(answers, judged))
    return outcomes


def pooled(folds: list[list[Outcome]]) -> list[Outcome]:
    """Each configuration's outcomes on all the folds, end to end."""
    outcomes = []
    for by_fold in zip(*folds, strict=True):
        lists = [each.lists.assign(fold=fold) for fold, each in enumerate(by_fold) if each.lists is not None]
        answers = pd.concat([each.answers for each in by_fold], ignore_index=True)
        outcomes.append(Outcome(answers, pd.concat(lists, ignore_index=True) if lists else None))
    return outcomes


def fitted(train: Dataset, configs: list[Configuration], seed: int) -> Iterator[Model]:
    model, last = None, None
    for config in configs:
        late = algorithm_named(config.model).late_settings
        learned = config.model, {name: value for name, value in config.settings.items() if name not in late}
        if model is None or learned != last:
            model, last = fit(train, config.model, seed=seed, scheduler=None, **config.changes), learned
        else:
            old = model.scorer.algorithm
            new = type(old)(old.interactions, settings_of(*config), seed, old.state)
            model = replace(model, scorer=replace(model.scorer, algorithm=new))
        yield model


def check_leave_one_out(configs: list[Configuration]) -> None:
    def able(name: str) -> bool:
        return algorithm_named(name).leave_one_out is not Algorithm.leave_one_out

    for config in configs:
        if not config.predicts_ratings:
            raise InputError(f"{config.model} only makes lists, and leave-one-out scores none. Use another split.")
        if not able(config.model):
            raise InputError(
                f"Leave-one-out would refit {config.model} for every rating. Use k-fold, "
                f"or one of {', '.join(filter(able, MODELS))}."
            )


def _answers(model: Model, pairs: pd.DataFrame) -> pd.DataFrame:
    answers = model.predict(pairs[PAIR]).rename(columns={"rating": "predicted"})
    covered = answers["basis"] == model.name
    if model.name != FALLBACK:  # a guess for an unknown id covers nothing, whichever model made it
        for side, ids in zip(PAIR, (model.user_ids, model.item_ids), strict=True):
            covered &= ids.numbers(answers[side]) != ids.unknown_index
    return answers.assign(covered=covered).drop(columns=[*PAIR, "basis"])


def _left_out(model: Model, pairs: pd.DataFrame) -> pd.DataFrame:
    interactions, estimates = model.scorer.interactions, model.scorer.algorithm.leave_one_out()
    assert estimates is not None  # see `check_leave_one_out`
    cells = model.user_ids.numbers(pairs["user"]), model.item_ids.numbers(pairs["item"])
    own = interactions.ratings.with_values(estimates).at(*cells)
    fallback = interactions.ratings.with_values(_unseen_baseline(interactions, model.scorer.algorithm.seed)).at(*cells)
    predicted = np.clip(np.where(np.isnan(own), fallback, own), *model.scorer.scale)
    return pd.DataFrame({"predicted": predicted, "covered": ~np.isnan(own)})


def _unseen_baseline(interactions: Interactions, seed: int) -> Floats:
    """Each rating, by a baseline that was fitted without the tenth of the ratings that holds it."""
    ratings = interactions.ratings
    folds, estimates = np.random.default_rng(seed).permutation(len(ratings.values)) % FALLBACK_FOLDS, ratings.values * 0
    for fold in range(FALLBACK_FOLDS):
        hidden = folds == fold
        rest = interactions.holding_out(hidden)
        baseline = Baseline.fitted(rest, BaselineSettings(), seed)
        everyone = rest.histories(np.arange(rest.n_users))
        estimates[hidden] = baseline.predict(everyone, ratings.row_indices()[hidden], ratings.indices[hidden]).ratings
    return estimates
