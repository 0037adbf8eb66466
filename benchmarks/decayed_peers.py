"""Peers for dated data, in which a rating fades with its age at the date `now`. Half-lives are in days."""

import numpy as np
import pandas as pd
from scipy import sparse

import trustgraph as tg
from benchmarks.peers import Scorer, als_of, ease_of, factor_scorer
from trustgraph._util.arrays import Floats
from trustgraph.models.popularity import ATTENTION

EASE_ITEMS = 3_000
FAINTEST = 1e-3  # ALS would count even a faint rating as a full preference


def faded(train: tg.Dataset, now: pd.Timestamp, half_life: float) -> sparse.csr_matrix:
    """Users by items, with the weight that each rating still has. Every rating has a date, and there are no views."""
    dates = train.interactions.dates
    weights = np.exp2((dates.values - now.timestamp() / 86_400) / half_life)
    return sparse.csr_matrix(dates.with_values(weights).to_scipy(train.interactions.n_items), dtype=np.float32)


def momentum(train: tg.Dataset, now: pd.Timestamp, half_life: float) -> Floats:
    """Each item's faded likes, as the model `trending` counts them."""
    ratings = train.interactions.ratings
    worth = np.where(ratings.values > ratings.values.mean(), 1, ATTENTION)
    return np.bincount(ratings.indices, worth * faded(train, now, half_life).data, train.interactions.n_items)


def ease_scorer(train: tg.Dataset, now: pd.Timestamp) -> Scorer:
    """momentum · (1 + 100 · max(EASE, 0)), with EASE on the items that had the most momentum over a year."""
    head = np.argsort(-momentum(train, now, 365), kind="stable")[:EASE_ITEMS]
    personal, lately = ease_of(faded(train, now, 730), head, ridge=50), momentum(train, now, 60)
    return lambda users: lately * (1 + 100 * np.maximum(personal(users), 0))


def als_scorer(train: tg.Dataset, now: pd.Timestamp) -> Scorer:
    """implicit's ALS with faded confidence, plus a little momentum, which is all that a newcomer gets."""
    confidence = faded(train, now, 90)
    confidence = confidence.multiply(confidence >= FAINTEST).tocsr()
    personal, lately = factor_scorer(als_of(confidence, 32, 30, 100)), momentum(train, now, 60)
    return lambda users: personal(users) + 0.3 * lately / lately.max()
