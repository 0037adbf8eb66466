"""Splitting the data, running the models, and putting the tables together."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import combinations

import numpy as np
import pandas as pd

from trustgraph._util import limits
from trustgraph._util.progress import task
from trustgraph._util.workers import Scheduler, map_tasks
from trustgraph.data.dataset import Dataset, Source, require_dataset
from trustgraph.errors import InputError
from trustgraph.evaluation import significance, splits
from trustgraph.evaluation.attacks import fake_account_rows, possible_profiles
from trustgraph.evaluation.configurations import UNPERSONALISED, Changes, Configuration, Models, configurations_of
from trustgraph.evaluation.measures import VIEWS, list_measures, rating_measures, with_views
from trustgraph.evaluation.plans import plan_of
from trustgraph.evaluation.result import Evaluation, digest_of
from trustgraph.evaluation.rolling import Dates
from trustgraph.evaluation.splits import PAIR, Fold
from trustgraph.evaluation.trials import Outcome, check_leave_one_out, pooled, run_trial

ONE_LEVEL = "All the ratings are equal, so rating error means nothing here and is left out. Compare the lists."


def evaluate(
    data: Dataset,
    models: Models = None,
    *,
    settings: Changes | None = None,
    sweep: Mapping[str, Iterable[object]] | None = None,
    split: str | None = None,
    dates: Dates | None = None,
    horizon: float | None = None,
    test_share: float | None = None,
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

    models: names, or (name, settings) pairs; by default the default model and the baseline. A rolling split adds
        popular and trending, unless there are no lists.
    settings, sweep: a value, or a list of values to try, for every model that has the named setting.
    split: rolling, holdout, k-fold, time or leave-one-out. `test`, a file or frame of ratings, takes its place.
        The default is rolling if at least half of the ratings are dated and no `test_share` is given, else holdout.
    dates, horizon: a rolling split's dates or their number (10), and the days after each that are its test (about 60).
    test_share, folds: the share that holdout and time hide (0.25), and the k of k-fold.
    sample: predict only this many of the test pairs, chosen by the seed.
    lists: whether to score top-10 lists too. Leave-one-out has none.
    trust_effect: refit with shuffled trust and with none.
    fake_accounts: refit under each of some shilling attacks, up and down.
    seed: decides the split, the sample and every fit.
    scheduler: a Dask client or address, whose workers then run the folds.

    Returns a row for each model and swept setting: model, label, pairs, the measures that `rating_scores` and
    `list_scores` name, and settings. Models with intervals add in_interval, cold_in_interval and interval_width.
    `Evaluation` describes the other tables.
    """
    require_dataset(data)
    limits.check_count("seed", seed, limits.SEED, least=0)
    plan = plan_of(data, split, test_share, folds, dates, horizon, test, seed)
    configs = configurations_of(models, settings or {}, sweep or {}, UNPERSONALISED if plan.dates and lists else ())
    if split == "leave-one-out":
        check_leave_one_out(configs)
    if not lists and not any(config.predicts_ratings for config in configs):
        raise InputError(f"{configs[0].model} only makes lists, so without them there is nothing to score.")
    if trust_effect and data.trust.empty:
        raise InputError("There is no trust whose effect could be measured. Load some first.")
    attacked = plan.folds[-1 if plan.dates else 0].train
    profiles = possible_profiles(attacked) if fake_accounts else []

    lists, samples = lists and split != "leave-one-out", _samples(plan.folds, sample, seed)
    networks: dict[str, Callable[[Dataset], Dataset]] = {"real trust": lambda train: train}
    if trust_effect:
        networks["shuffled trust"] = lambda train: replace(train, trust=shuffled(train.trust, seed))
        networks["no trust"] = lambda train: replace(train, trust=train.trust[:0])
    trials = (
        (fold._replace(train=rewired(fold.train)), pairs)
        for rewired in networks.values()
        for fold, pairs in zip(plan.folds, samples, strict=True)
    )
    done, count = [], len(plan.folds)
    with task(f"Evaluating {', '.join(dict.fromkeys(c.model for c in configs))}", len(networks) * count) as advance:
        for outcome in map_tasks(run_trial, (configs, seed, lists), trials, scheduler):
            done.append(outcome)
            advance(1)
    outcomes = {name: pooled(done[place * count : (place + 1) * count]) for place, name in enumerate(networks)}

    viewed = [with_views(fold.train.ratings, pairs) for fold, pairs in zip(plan.folds, samples, strict=True)]
    pairs = pd.concat(viewed, ignore_index=True)
    if plan.dates:
        pairs["date"] = np.repeat(plan.dates, list(map(len, samples)))
    result = _tables(pairs, configs, outcomes, plan.dates, float(np.ptp(data.ratings["rating"].to_numpy())))
    rows = fake_account_rows(attacked, profiles, configs, seed) if profiles else []
    result.fake_accounts = pd.DataFrame(rows, columns=None if profiles else ["label"])
    result.data = data
    result.record = {
        "seed": int(seed),
        **plan.record,
        "sample": sample and int(sample),
        "data_digest": digest_of(data),
        "test_digest": digest_of(Dataset(pairs[[*PAIR, "rating"]].drop_duplicates())),
        "version": version("trustgraph"),
    }
    result.notes += plan.notes
    return result


def shuffled(trust: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The same network, with its members' places dealt out again at random."""
    members = pd.concat([trust["truster"], trust["trustee"]]).drop_duplicates().sort_values()
    dealt = pd.Series(members.array.take(np.random.default_rng(seed).permutation(len(members))), members.array)
    return trust.assign(truster=trust["truster"].map(dealt), trustee=trust["trustee"].map(dealt))


def _samples(parts: list[Fold], sample: int | None, seed: int) -> list[pd.DataFrame]:
    if sample is None:
        return [fold.test for fold in parts]
    limits.check_count("sample", sample, 2**31)
    draws = [splits.draws(fold.test, f"sample:{seed}") for fold in parts]
    chosen = np.argsort(np.argsort(np.concatenate(draws), kind="stable")) < sample
    by_fold = np.split(chosen, np.cumsum(list(map(len, draws)))[:-1])
    return [fold.test[kept].reset_index(drop=True) for fold, kept in zip(parts, by_fold, strict=True)]


def _tables(
    pairs: pd.DataFrame,
    configs: list[Configuration],
    outcomes: dict[str, list[Outcome]],
    dates: Sequence[str],
    span: float,
) -> Evaluation:
    labels = [config.label for config in configs]
    (_, by_label), *altered = ((name, dict(zip(labels, found, strict=True))) for name, found in outcomes.items())
    tested = significance.Tested(pairs["rating"].to_numpy(), pairs.groupby(PAIR, sort=False).ngroup().to_numpy())
    ranking = {config.label for config in configs if not config.predicts_ratings}

    def measured(answers: pd.DataFrame, inside: pd.Series[bool]) -> dict[str, float]:
        scores = rating_measures(pairs[inside], answers[inside], span)
        meaningful = {name: score if span or "coverage" in name else np.nan for name, score in scores.items()}
        return {"pairs": int(inside.sum()), **meaningful}

    def at_date(outcome: Outcome, fold: int) -> dict[str, float]:
        scores = measured(outcome.answers, pairs["date"] == dates[fold])
        scores = {name: scores[name] for name in ("pairs", "rmse", "mae")}
        if outcome.lists is None:
            return scores
        lists = outcome.lists[outcome.lists["fold"] == fold]
        return scores | {"lists": len(lists)} | list_measures(lists)

    def compared(rivals: Iterable[tuple[str, str, Outcome]]) -> pd.DataFrame:
        rows = [
            {"label": label, "against": against, **row}
            for label, against, outcome in rivals
            for row in significance.compare(
                by_label[label], outcome, tested if span and not ranking & {label, against} else None
            )
        ]
        return pd.DataFrame(rows, columns=["label", "against", *significance.COLUMNS])

    views = pd.DataFrame(
        {"label": label, "view": view, **measured(outcome.answers, pairs[view])}
        for label, outcome in by_label.items()
        for view in VIEWS
    )
    table = views[views["view"] == "all"].drop(columns="view").reset_index(drop=True)
    listed = pd.DataFrame([{} if each.lists is None else list_measures(each.lists) for each in by_label.values()])
    result = Evaluation(pd.concat([table, listed], axis=1))
    result.insert(0, "model", [config.model for config in configs])
    result["settings"] = pd.Series([config.settings for config in configs])
    result.views = views.drop(columns=[name for name in views if str(name).startswith("cold_")])
    dated = [
        {"label": label, "date": date, **at_date(outcome, fold)}
        for label, outcome in by_label.items()
        for fold, date in enumerate(dates)
    ]
    result.by_date = pd.DataFrame(dated, columns=None if dated else ["label"])
    result.comparisons = compared((one, other, by_label[other]) for one, other in combinations(labels, 2))
    result.trust_effect = compared((label, name, found[label]) for label in labels for name, found in altered)
    predicted = {label: outcome.answers["predicted"] for label, outcome in by_label.items()}
    result.predictions = pairs.drop(columns=list(VIEWS)).assign(**predicted)
    result.notes = [] if span else [ONE_LEVEL]
    return result
