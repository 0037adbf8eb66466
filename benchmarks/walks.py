"""Epinions' test pairs at 1,000 walks each in the narrow reading, against a compiled loop that samples each walk."""

import numpy as np

import trustgraph as tg
from benchmarks.inputs import named
from benchmarks.timing import show, timed
from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import kernel, uniform
from trustgraph.evaluation.splits import holdout
from trustgraph.trust.similarity import logistic, similar_items
from trustgraph.trust.stops import ALMOST_CERTAIN
from trustgraph.trust.walks import MOVES, WalkGraph

WALKS = 1_000


@kernel
def separate_walks(graph: WalkGraph, users: Indices, items: Indices) -> Floats:
    """One thread. Pairs come sorted by item, whose similarities, and each visited user's best, are computed once."""
    ratings, raters = graph.ratings.by_user, graph.ratings.by_item
    moves, n_users, n_items = graph.moves, len(graph.keys), len(raters.indptr) - 1
    sims, scratch, similar = np.zeros(n_items), np.zeros((n_items, 4)), np.empty(0, np.int32)
    looked, own, best, total = np.full(n_users, -1), np.empty(n_users), np.empty(n_users), np.empty(n_users)
    predictions, draws = np.empty(len(users)), 0
    for pair, item in enumerate(items):
        if pair == 0 or item != items[pair - 1]:
            sims[similar] = 0
            similar, values = similar_items(graph.ratings.deviations, item, scratch, 0.0)
            sims[similar] = values
        weights = weighted = 0.0
        for _ in range(WALKS if raters.indptr[item] < raters.indptr[item + 1] else 0):
            user, chance, surprise, rating = users[pair], 1.0, 0.0, np.nan
            for depth in range(MOVES + 1):
                cells, draws = range(ratings.indptr[user], ratings.indptr[user + 1]), draws + 2
                if looked[user] != item:
                    looked[user], own[user], best[user], total[user] = item, np.nan, 0, 0
                    for cell in cells:
                        best[user] = max(best[user], sims[ratings.indices[cell]])
                        total[user] += sims[ratings.indices[cell]]
                        if ratings.indices[cell] == item:
                            own[user] = ratings.values[cell]
                if not np.isnan(own[user]):
                    rating = own[user]
                    break
                stop = 1.0 if depth == MOVES and best[user] else best[user] * logistic((depth + 1) / 2)
                if uniform(np.uint64(draws)) < stop:
                    left = uniform(np.uint64(draws + 1)) * total[user]
                    for cell in cells:
                        left -= sims[ratings.indices[cell]]
                        if left < 0:
                            break
                    rating, chance = ratings.values[cell], chance * stop * sims[ratings.indices[cell]] / total[user]
                    break
                move, last, draw = graph.indptr[user], graph.indptr[user + 1] - 1, uniform(np.uint64(draws + 1))
                if move > last or depth == MOVES:
                    break
                while move < last:
                    middle = (move + last) // 2
                    move, last = (middle + 1, last) if moves[middle].share <= draw else (move, middle)
                user, surprise = moves[move].trustee, surprise + moves[move].surprise
                chance *= 1 - stop
            if not np.isnan(rating):
                weight = 1 / max(surprise - np.log(chance), ALMOST_CERTAIN)
                weights, weighted = weights + weight, weighted + weight * rating
        predictions[pair] = weighted / weights
    return predictions


if __name__ == "__main__":
    train, test, _ = holdout(named("epinions"))
    test = test.iloc[train.item_ids.numbers(test["item"]).argsort(kind="stable")]
    model = tg.fit(train, "crbm-prtw", reading="narrow", min_walks=WALKS, max_walks=WALKS)
    graph = model.scorer.algorithm._fitted_graph
    users, items = train.user_ids.numbers(test["user"]), train.item_ids.numbers(test["item"])
    model.predict(test[:1]), separate_walks(graph, users[:1], items[:1])  # compiles both

    ours, our_seconds = timed(model.predict, test)
    plain, plain_seconds = timed(separate_walks, graph, users, items)
    gaps = np.abs(ours["rating"] - plain)[ours["basis"] == "crbm-prtw"]
    show("pairs", "ours, s", "plain loop, s", "speed-up", "median gap in stars")
    show(len(test), our_seconds, plain_seconds, plain_seconds / our_seconds, gaps.median())
