"""Splitting the data, running the models, and putting the tables together."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib.metadata import version
from itertools import combinations
from numbers import Real

import numpy as np
import pandas as pd

from trustgraph._util import limits
from trustgraph._util.workers import Scheduler, map_tasks
from trustgraph.data.dataset import Dataset, Source, require_dataset
from trustgraph.errors import InputError
from trustgraph.evaluation import significance, splits
from trustgraph.evaluation.attacks import fake_account_rows, plan_campaign
from trustgraph.evaluation.configurations import Changes, Configuration, Models, configurations_of
from trustgraph.evaluation.measures import VIEWS, list_measures, rating_measures, with_views
from trustgraph.evaluation.result import Evaluation, digest_of
from trustgraph.evaluation.splits import PAIR, Fold
from trustgraph.evaluation.trials import Outcome, check_leave_one_out, pooled, run_trial

SPLITS = ("holdout", "k-fold", "time", "leave-one-out")
MOST_FOLDS = 100
ONE_LEVEL = "All the ratings are equal, so rating error means nothing here and is left out. Compare the lists."


def evaluate(
    data: Dataset,
    models: Models = None,
    *,
    settings: Changes | None = None,
    sweep: Mapping[str, Iterable[object]] | None = None,
    split: str = "holdout",
    test_share: float = 0.25,
    folds: int = 5,
    test: Source | Dataset | None = None,
    sample: int | None = None,
    lists: bool = True,
    trust_effect: bool = False,
    fake_accounts: bool = False,
    seed: int = 0,
    scheduler: Scheduler = None,
) -> Evaluation:
    """Fit each model without the test ratings, and score it on them. `data` is only read.

    models: names, or (name, settings) pairs; by default the default model and the baseline.
    settings, sweep: a value, or a list of values to try, for every model that has the named setting.
    split: holdout, k-fold, time or leave-one-out. `test`, a file or frame of ratings, takes its place.
    test_share, folds: the share that holdout and time hide, and the k of k-fold.
    sample: predict only this many of the test pairs, chosen by the seed.
    lists: whether to score top-10 lists too. Leave-one-out has none.
    trust_effect: refit with shuffled trust and with none.
    fake_accounts: refit under a shilling attack.
    seed: decides the split, the sample and every fit.
    scheduler: a Dask client or address, whose workers then run the folds.

    Returns a row for each model and swept setting: model, label, pairs, the measures that `rating_scores` and
    `list_scores` name, and settings. Models with intervals add in_interval, cold_in_interval and interval_width.
    `Evaluation` describes the other tables.
    """
    require_dataset(data)
    limits.check_count("seed", seed, limits.SEED, least=0)
    configs = configurations_of(models, settings or {}, sweep or {})
    parts, how = _folds(data, split, test_share, folds, test, seed)
    if split == "leave-one-out":
        check_leave_one_out(configs)
    if trust_effect and data.trust.empty:
        raise InputError("There is no trust whose effect could be measured. Load some first.")
    campaign = plan_campaign(parts[0].train, seed) if fake_accounts else None

    lists, samples = lists and split != "leave-one-out", _samples(parts, sample, seed)
    networks = {"real trust": data.trust}
    if trust_effect:
        networks |= {"shuffled trust": shuffled(data.trust, seed), "no trust": data.trust[:0]}
    trials = [
        (fold if trust is fold.train.trust else fold._replace(train=replace(fold.train, trust=trust)), pairs)
        for trust in networks.values()
        for fold, pairs in zip(parts, samples, strict=True)
    ]
    done = iter(list(map_tasks(run_trial, (configs, seed, lists), trials, scheduler)))
    outcomes = {name: pooled([next(done) for _ in parts]) for name in networks}

    viewed = [with_views(fold.train.ratings, pairs) for fold, pairs in zip(parts, samples, strict=True)]
    pairs = pd.concat(viewed, ignore_index=True)
    result = _tables(pairs, configs, outcomes, float(np.ptp(data.ratings["rating"].to_numpy())))
    rows = fake_account_rows(parts[0].train, campaign, configs, seed) if campaign else []
    result.fake_accounts = pd.DataFrame(rows, columns=None if campaign else ["label"])
    result.data = data
    result.record = {
        "seed": int(seed),
        **how,
        "sample": sample and int(sample),
        "data_digest": digest_of(data),
        "test_digest": digest_of(Dataset(pairs[[*PAIR, "rating"]])),
        "version": version("trustgraph"),
    }
    if test is not None and (repeated := len(data.ratings) - len(parts[0].train.ratings)):
        result.notes.append(f"{repeated:,} test pairs were also in the data, and were left out of training.")
    return result


def shuffled(trust: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The same network, with its members' places dealt out again at random."""
    members = pd.concat([trust["truster"], trust["trustee"]]).drop_duplicates().sort_values()
    dealt = pd.Series(members.array.take(np.random.default_rng(seed).permutation(len(members))), members.array)
    return trust.assign(truster=trust["truster"].map(dealt), trustee=trust["trustee"].map(dealt))


def _folds(
    data: Dataset, split: str, test_share: float, folds: int, test: Source | Dataset | None, seed: int
) -> tuple[list[Fold], dict[str, object]]:
    """The folds, and how they were made."""
    if split not in SPLITS:
        raise InputError(f"There is no split {split!r}. The splits are {', '.join(SPLITS)}.")
    if not isinstance(test_share, Real) or not 0 < test_share < 1:
        raise InputError(f"test_share must lie between 0 and 1, not {test_share!r}.")
    limits.check_count("folds", folds, MOST_FOLDS, least=2)
    if data.ratings.empty:
        raise InputError("There are no ratings to evaluate on. Load some first.")
    if test is not None:
        if split != "holdout":
            raise InputError(f"Give either test ratings or the split {split}, not both.")
        ratings = (test if isinstance(test, Dataset) else Dataset.read(ratings=test)).ratings
        return [splits.given(data, ratings)], {"split": "given"}
    if split == "k-fold":
        return splits.k_fold(data, folds, seed), {"split": split, "folds": int(folds)}
    if split == "leave-one-out":
        return [splits.leave_one_out(data)], {"split": split}
    fold = splits.by_time(data, test_share) if split == "time" else splits.holdout(data, test_share, seed)
    return [fold], {"split": split, "test_share": float(test_share)}


def _samples(parts: list[Fold], sample: int | None, seed: int) -> list[pd.DataFrame]:
    if sample is None:
        return [fold.test for fold in parts]
    limits.check_count("sample", sample, 2**31)
    draws = [splits.draws(fold.test, f"sample:{seed}") for fold in parts]
    highest = np.sort(np.concatenate(draws))[:sample][-1]
    return [fold.test[drawn <= highest].reset_index(drop=True) for fold, drawn in zip(parts, draws, strict=True)]


def _tables(
    pairs: pd.DataFrame, configs: list[Configuration], outcomes: dict[str, list[Outcome]], span: float
) -> Evaluation:
    labels = [config.label for config in configs]
    (_, by_label), *altered = ((name, dict(zip(labels, found, strict=True))) for name, found in outcomes.items())
    actual = pairs["rating"].to_numpy() if span else None

    def measured(answers: pd.DataFrame, view: str) -> dict[str, float]:
        inside = pairs[view].to_numpy()
        scores = rating_measures(pairs[inside], answers[inside], span)
        meaningful = {name: score if span or "coverage" in name else np.nan for name, score in scores.items()}
        return {"pairs": int(inside.sum()), **meaningful}

    def compared(rivals: Iterable[tuple[str, str, Outcome]]) -> pd.DataFrame:
        rows = [
            {"label": label, "against": against, **row}
            for label, against, outcome in rivals
            for row in significance.compare(by_label[label], outcome, actual)
        ]
        return pd.DataFrame(rows, columns=["label", "against", *significance.COLUMNS])

    views = pd.DataFrame(
        {"label": label, "view": view, **measured(outcome.answers, view)}
        for label, outcome in by_label.items()
        for view in VIEWS
    )
    table = views[views["view"] == "all"].drop(columns="view").reset_index(drop=True)
    listed = pd.DataFrame([{} if each.lists is None else list_measures(each.lists) for each in by_label.values()])
    result = Evaluation(pd.concat([table, listed], axis=1))
    result.insert(0, "model", [config.model for config in configs])
    result["settings"] = pd.Series([config.settings for config in configs])
    result.views = views.drop(columns=[name for name in views if str(name).startswith("cold_")])
    result.comparisons = compared((one, other, by_label[other]) for one, other in combinations(labels, 2))
    result.trust_effect = compared((label, name, found[label]) for label in labels for name, found in altered)
    predicted = {label: outcome.answers["predicted"] for label, outcome in by_label.items()}
    result.predictions = pairs[[*PAIR, "rating"]].assign(**predicted)
    result.notes = [] if span else [ONE_LEVEL]
    return result
