"""Similar items and visitors' lists for people whom the fit never saw: python -m benchmarks.discovery [SET]...

Each of them gives a few of their likes, and a top 10 has to find the others. Each peer's settings are chosen for each
question on the validation users. `--test` scores the test users in their place.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from scipy import sparse
lazy from implicit.nearest_neighbours import BM25Recommender, CosineRecommender

import trustgraph as tg
from benchmarks.inputs import named, published
from benchmarks.peers import als_of, who_rated
from benchmarks.timing import show
from trustgraph._util.arrays import Floats, Indices
from trustgraph.evaluation.measures import liked
from trustgraph.evaluation.splits import draws

QUESTIONS = {"similar": 1, "visitor, 1": 1, "visitor, 3": 3, "visitor, 5": 5}  # with the number of likes given
HELD_OUT = 0.3  # of the users, half for validation and half for the test
MOST_USERS = 1_000
ALS_SETTINGS = (8, 10, 5), (8, 100, 20), (64, 100, 20)  # factors, regularization, alpha
BM25_SETTINGS = (1.2, 0.75), (1.2, 0.2)  # K1, B
NEIGHBOURS = 100
DISCOUNTS = 1 / np.log2(np.arange(2, 12))

type Lists = Callable[[str, Indices], Indices]  # a question and each user's given items in; each user's top 10 out


class Cases(NamedTuple):
    given: Indices  # [user, place]
    wanted: list[Indices]  # an item that the fit lacks is a miss for every method


def split(name: str) -> tuple[tg.Dataset, pd.DataFrame]:
    """The training data, and the others' likes in the order that they give them, with a column `test` of flags.

    For "ciaodvd-later" and the like, the fit ends before the last quarter, and the others are those who came after.
    """
    if name.endswith("-later"):
        data = published(name.removesuffix("-later"))
        early = data.ratings["at"] < data.ratings["at"].quantile(0.75)
        ratings, held = data.ratings[early], data.ratings[~data.ratings["user"].isin(data.ratings["user"][early])]
    else:
        data = named(name)
        out = draws(data.ratings.assign(item=""), "held out") < HELD_OUT
        ratings, held = data.ratings[~out], data.ratings[out]
    trust = data.trust[~data.trust[["truster", "trustee"]].isin(set(held["user"])).any(axis=1)]
    likes = liked(ratings, held)
    likes = likes.assign(draw=draws(likes, "given"), place=draws(likes.assign(item=""), "test"))
    likes = likes.sort_values(["place", *likes.columns.intersection(["at"]), "draw"])
    train = tg.Dataset(ratings.reset_index(drop=True), trust.reset_index(drop=True))
    return train, likes.assign(test=likes["place"] >= 0.5)


def cases_of(train: tg.Dataset, likes: pd.DataFrame, count: int) -> Cases:
    """Each user gives their first `count` likes that the fit knows, and wants those that follow."""
    given, wanted = [], []
    for _, items in likes.assign(item=train.item_ids.numbers(likes["item"])).groupby("place")["item"]:
        known = np.flatnonzero(items != train.item_ids.unknown_index)[:count]
        if len(known) == count and known[-1] + 1 < len(items) and len(given) < MOST_USERS:
            given.append(items.to_numpy()[known])
            wanted.append(items.to_numpy()[known[-1] + 1 :])
    return Cases(np.array(given), wanted)


def ndcgs(lists: Indices, cases: Cases) -> Floats:
    pairs = zip(lists, cases.wanted, strict=True)
    return np.array([DISCOUNTS @ np.isin(items, wanted) / DISCOUNTS[: len(wanted)].sum() for items, wanted in pairs])


def own_lists(model: tg.Model, question: str, given: Indices) -> Indices:
    def ask(items: list[str]) -> pd.DataFrame:
        return model.similar(items[0]) if question == "similar" else model.recommend_for(liked=items)

    return np.array([model.item_ids.numbers(ask(model.item_ids.names(items))["item"].tolist()) for items in given])


def plain_lists(model: tg.Model, question: str, given: Indices) -> Indices:
    best = model.item_ids.numbers(model.recommend_for(n=20)["item"])
    return np.array([best[~np.isin(best, items)][:10] for items in given])


def peer_lists(peer: Any, favourites: Indices, question: str, given: Indices) -> Indices:
    """By implicit's own calls. Where a list runs short, the most liked items fill it."""
    users, count = np.arange(len(given)), given.shape[1]
    cells = np.ones(given.size, np.float32), given.ravel(), np.arange(0, given.size + 1, count)
    rows = sparse.csr_matrix(cells, (len(given), len(favourites)))
    if question == "similar":
        found, scores = peer.similar_items(given[:, 0], N=11)
    else:
        found, scores = peer.recommend(users, rows, recalculate_user=True)
    filled = (pd.unique(np.append(found[user][scores[user] > 0], favourites[:20])) for user in users)
    return np.array([items[~np.isin(items, own)][:10] for items, own in zip(filled, given, strict=True)])


def peers(train: tg.Dataset) -> Iterator[tuple[str, Lists]]:
    """Each of implicit's methods, once for each setting, on who rated what and on who liked what."""
    rated, ratings = who_rated(train), train.interactions.ratings
    likes = rated.copy()
    likes.data[ratings.values <= ratings.values.mean()] = 0
    likes.eliminate_zeros()
    favourites = np.argsort(-likes.getnnz(axis=0), kind="stable")
    for matrix in (rated, likes):
        for settings in ALS_SETTINGS:
            yield "implicit ALS", partial(peer_lists, als_of(matrix, *settings), favourites)
        neighbours = [("implicit cosine", CosineRecommender(NEIGHBOURS))]
        neighbours += [("implicit BM25", BM25Recommender(NEIGHBOURS, *settings)) for settings in BM25_SETTINGS]
        for name, peer in neighbours:
            peer.fit(matrix, show_progress=False)
            yield name, partial(peer_lists, peer, favourites)


@click.command()
@click.argument("names", nargs=-1)
@click.option("--test", is_flag=True)
def main(names: tuple[str, ...], test: bool) -> None:
    warnings.filterwarnings("ignore", "Method expects CSR")  # implicit warns of its own conversions
    show("data", "question", "users", "method", "nDCG@10", "blend's lead", "± 95%", "distinct items")
    for name in names or ("filmtrust", "ciaodvd", "epinions", "ciaodvd-later"):
        train, likes = split(name)
        validation, scored = (
            {question: cases_of(train, likes[likes["test"] == side], count) for question, count in QUESTIONS.items()}
            for side in (False, test)
        )
        chosen, best = {question: dict[str, Lists]() for question in QUESTIONS}, dict[tuple[str, str], float]()
        for method, lists in peers(train):
            for question, cases in validation.items():
                if (ndcg := ndcgs(lists(question, cases.given), cases).mean()) > best.get((question, method), -1):
                    best[question, method], chosen[question][method] = ndcg, lists
        methods: dict[str, Lists] = {"blend": partial(own_lists, tg.fit(train))}
        for plain in ("popular", "trending") if "at" in train.ratings else ("popular",):
            methods[plain] = partial(plain_lists, tg.fit(train, plain))
        for question, cases in scored.items():
            found = {method: lists(question, cases.given) for method, lists in (methods | chosen[question]).items()}
            for method, items in found.items():
                gains = ndcgs(items, cases)
                lead = ndcgs(found["blend"], cases) - gains
                margin = 1.96 * lead.std() / np.sqrt(len(lead))
                show(name, question, len(lead), method, gains.mean(), lead.mean(), margin, len(np.unique(items)))


if __name__ == "__main__":
    main()
