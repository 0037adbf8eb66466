"""What `diversity` gains and costs in the default model's top 10: python -m benchmarks.diversity [SET]..."""

import click
import numpy as np
import pandas as pd

import trustgraph as tg
from benchmarks.inputs import named
from benchmarks.timing import show, timed
from trustgraph.evaluation.measures import list_scores, ranked_users
from trustgraph.evaluation.splits import holdout
from trustgraph.sparse.csr import CSR

LEVELS = (0.0, 0.25, 0.5, 0.75, 1.0)


def mean_cosine(lists: pd.DataFrame, data: tg.Dataset, vectors: CSR) -> float:
    """Intra-list similarity: over the pairs of items that share a list, the exact cosine of their rows' cells."""
    pairs = lists.merge(lists, on="user").query("rank_x < rank_y")
    unit = vectors.filled(np.maximum(vectors.sizes(), 1) ** -0.5).to_scipy(int(vectors.indices.max(initial=0)) + 1)
    codes = [data.item_ids.numbers(pairs[side]) for side in ("item_x", "item_y")]
    (ones, others), counts = np.unique(codes, axis=1, return_counts=True)
    return float(np.average(unit[ones].multiply(unit[others]).sum(axis=1), weights=counts))


@click.command()
@click.argument("names", nargs=-1)
def main(names: tuple[str, ...]) -> None:
    show("data", "diversity", "nDCG@10", "cosine of raters", "cosine of categories", "top 10 for all, s")
    for name in names or ("filmtrust", "ciaodvd"):
        train, validation, _ = holdout(holdout(named(name, categories=True)).train, 0.2, seed=1)
        model, users, data = tg.fit(train), ranked_users(train.ratings, validation), train.interactions
        for level in LEVELS:
            lists = model.recommend(users, diversity=level)
            cosines = (mean_cosine(lists, train, vectors) for vectors in (data.raters, data.categories))
            seconds = timed(model.recommend, diversity=level)[1]
            show(name, level, list_scores(train.ratings, validation, lists)["ndcg"], *cosines, seconds)


if __name__ == "__main__":
    main()
