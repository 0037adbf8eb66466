"""The formulas of the walks, written out slowly."""

from math import exp, sqrt

import numpy as np
import pandas as pd

import trustgraph as tg

MANY = {"min_walks": 400_000, "max_walks": 400_000}


def sigma(x):
    return 1 / (1 + exp(-x))


def as_dicts(rows):
    return [dict(zip(*map(np.ndarray.tolist, rows.row(row)), strict=True)) for row in range(rows.n_rows())]


def mean(row):
    return sum(row.values()) / len(row)


def item_similarity(rated, i, j):
    common = [(row[i] - mean(row), row[j] - mean(row)) for row in rated if i in row and j in row]
    product = sum(x * y for x, y in common)
    if product < 1e-9:
        return 0
    return product / sqrt(sum(x * x for x, _ in common) * sum(y * y for _, y in common)) * sigma(len(common) / 2)


def every_walk(rated, moves, similarity, user, item, forced_stop, depth=1, chance=1.0):
    """(Pr, rating) of each walk that returns a rating."""
    if item in rated[user]:
        yield chance, rated[user][item]
        return
    similar = {other: similarity[other] for other in rated[user] if similarity[other] > 0}
    stop = max(similar.values(), default=0) * sigma(depth / 2)
    if depth == 7 and forced_stop and similar:
        stop = 1
    for other, sim in similar.items():
        yield chance * stop * sim / sum(similar.values()), rated[user][other]
    weights = {trustee: weight for trustee, weight in moves[user].items() if weight > 0}
    for trustee, weight in weights.items() if depth < 7 else ():
        onward = chance * (1 - stop) * weight / sum(weights.values())
        yield from every_walk(rated, moves, similarity, trustee, item, forced_stop, depth + 1, onward)


def all_pairs(data):
    return pd.MultiIndex.from_product([data.user_ids.ids, data.item_ids.ids], names=["user", "item"]).to_frame(False)


def filled_rows(data):
    """Every user's ratings, with the CRBM's in the gaps."""
    filled = tg.fit(data, "crbm").predict(all_pairs(data)).rating.to_numpy().reshape(len(data.user_ids), -1)
    return [dict(enumerate(row)) | real for row, real in zip(filled, as_dicts(data.interactions.ratings), strict=False)]


def filled_similarity(rated, filled, i, j):
    """Everyone with a mean rating is a common rater."""
    x, y = np.array(
        [(row[i] - mean(real), row[j] - mean(real)) for row, real in zip(filled, rated, strict=False) if real]
    ).T
    return x @ y / sqrt((x @ x) * (y @ y)) * sigma(len(x) / 2)


def open_moves(model, user):
    """Each user's weights for a walk from that user, who distrusts some."""
    interactions = model.scorer.interactions
    moves, barred = model.scorer.algorithm.move_weights(interactions.trust), interactions.distrusted.row(user)[0]
    return [{other: weight for other, weight in row.items() if other not in barred} for row in as_dicts(moves)]
