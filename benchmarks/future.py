"""Lists for the next 60 days, at ten dates, beside peers that use time: python -m benchmarks.future [SET]..."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import click
import pandas as pd

import trustgraph as tg
from benchmarks import decayed_peers, peers
from benchmarks.inputs import published
from benchmarks.timing import show, timed
from trustgraph.evaluation.measures import judged_lists, list_measures, ranked_users
from trustgraph.evaluation.rolling import rolling
from trustgraph.models.registry import DEFAULT
from trustgraph.models.snapshot import later_model

MEASURES = ("ndcg", "cold_ndcg", "recall", "distinct_items", "catalogue_coverage", "novelty")

type Lister = Callable[[tg.Dataset, pd.Timestamp, list[str]], pd.DataFrame]


def model_lists(model: str, train: tg.Dataset, now: pd.Timestamp, users: list[str]) -> pd.DataFrame:
    return tg.fit(train, model).recommend(users)


def stale_lists(train: tg.Dataset, now: pd.Timestamp, users: list[str]) -> pd.DataFrame:
    """From a model fitted 30 days earlier, which is given the data written since, as a `Graph` would give it."""
    old = train.ratings[train.ratings["at"] < now - pd.Timedelta(days=30)]
    fitted = tg.fit(replace(train, ratings=old, items=train.items[train.items["item"].isin(old["item"])]))
    return later_model(fitted, train).recommend(users)


def peer_lists(
    scorer: Callable[..., peers.Scorer], train: tg.Dataset, now: pd.Timestamp, users: list[str]
) -> pd.DataFrame:
    return peers.top_ten(train, users, scorer(train, now))


LISTERS: dict[str, Lister] = {model: partial(model_lists, model) for model in (DEFAULT, "popular", "trending")} | {
    "stale": stale_lists,
    "ease": partial(peer_lists, decayed_peers.ease_scorer),
    "als": partial(peer_lists, decayed_peers.als_scorer),
}


def compare(name: str, labels: list[str], dates: int) -> None:
    folds = rolling(published(name), dates, horizon=60).folds
    for label in labels:
        judged, seconds = [], 0.0
        for number, (now, (train, test, _)) in enumerate(folds.items()):
            lists, taken = timed(LISTERS[label], train, now, ranked_users(train.ratings, test))
            judged.append(judged_lists(train.ratings, test, lists).assign(fold=number))
            seconds += taken
        scores = list_measures(pd.concat(judged))
        show(name, label, *(scores[measure] for measure in MEASURES), seconds)


@click.command()
@click.argument("sets", nargs=-1)
@click.option("--only", multiple=True, type=click.Choice(list(LISTERS)), help="Score only these.  [default: all]")
@click.option("--dates", default=10, help="How many.")
def main(sets: tuple[str, ...], only: tuple[str, ...], dates: int) -> None:
    labels = list(dict.fromkeys(only or LISTERS))
    if "als" in labels and not find_spec("implicit"):
        print("implicit's ALS is left out: install the `peers` extra.")
        labels.remove("als")
    show("data", "lists by", *MEASURES, "s")
    for name in sets or ("ciaodvd", "ciao"):
        compare(name, labels, dates)


if __name__ == "__main__":
    main()
