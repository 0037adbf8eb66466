"""The default model beside its peers, on one split, for accuracy and time: python -m benchmarks.accuracy [SET]..."""

from importlib.util import find_spec

import click
import numpy as np

import trustgraph as tg
from benchmarks import peers
from benchmarks.inputs import named
from benchmarks.timing import show, timed
from trustgraph.evaluation.measures import list_scores, ranked_users, rating_scores
from trustgraph.evaluation.splits import holdout


def compare(name: str, seed: int, with_peers: bool) -> None:
    train, test, _ = holdout(named(name), seed=seed)
    users = ranked_users(train.ratings, test)

    def rating_row(label: str, predicted: object, seconds: float) -> None:
        scores = rating_scores(train.ratings, test, np.asarray(predicted))
        show(name, label, "RMSE, cold, s", f"{scores['rmse']:.4f}", f"{scores['cold_rmse']:.4f}", seconds)

    def list_row(label: str, lists: object) -> None:
        scores = list_scores(train.ratings, test, lists)
        show(name, label, "nDCG@10, cold", scores["ndcg"], scores["cold_ndcg"])

    model, fitting = timed(tg.fit, train)
    answers, predicting = timed(model.predict, test)
    rating_row("blend", answers["rating"], fitting + predicting)
    list_row("blend", model.recommend(users))
    show(name, "blend", "top 10 for all, s", timed(model.recommend)[1])
    if not with_peers:
        return
    als, everyone = peers.fitted_als(train), np.arange(len(train.user_ids))
    seconds = timed(als.recommend, everyone, peers.who_rated(train)[everyone], N=10)[1]
    show(name, "implicit ALS, 64 factors", "top 10 for all, s", seconds)
    for label, predict in peers.RATING_PEERS.items():
        rating_row(label, *timed(predict, train, test))
    for label, scorer in peers.LIST_PEERS.items():
        list_row(label, peers.top_ten(train, users, peers.helped_by_likes(train, scorer(train))))


@click.command()
@click.argument("sets", nargs=-1)
@click.option("--seed", default=0, help="Of the split.")
def main(sets: tuple[str, ...], seed: int) -> None:
    with_peers = all(map(find_spec, ("cornac", "implicit", "myfm", "surprise")))
    if not with_peers:
        print("The peers are left out: install the `peers` extra.")
    tg.fit(named("filmtrust")).recommend("1")  # compiles the kernels
    for name in sets or ("filmtrust", "ciaodvd", "epinions"):
        compare(name, seed, with_peers)


if __name__ == "__main__":
    main()
