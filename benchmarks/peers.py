"""Other libraries, each fitted on a training Dataset. They are the `peers` extra."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
lazy import cornac
lazy import myfm
lazy import surprise
lazy from implicit.als import AlternatingLeastSquares
lazy from threadpoolctl import threadpool_limits

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.dataset import Dataset
from trustgraph.sparse.csr import CSR

EASE_ITEMS = 10_000  # its weights are a dense square

type Scorer = Callable[[Indices], Floats]  # some users in; their rows of scores for every item out


def surprise_ratings(name: str, options: dict[str, Any], train: Dataset, pairs: pd.DataFrame) -> Floats:
    frame = surprise.Dataset.load_from_df(
        train.ratings.iloc[:, :3], surprise.Reader(rating_scale=train.interactions.scale)
    )
    fitted = getattr(surprise, name)(**options).fit(frame.build_full_trainset())
    return np.array([fitted.predict(*pair).est for pair in zip(pairs["user"], pairs["item"], strict=True)])


def sorec_ratings(train: Dataset, pairs: pd.DataFrame) -> Floats:
    known, wanted, trust = (frame.iloc[:, :3].to_numpy().tolist() for frame in (train.ratings, pairs, train.trust))
    network = cornac.data.GraphModality(data=trust)
    split = cornac.eval_methods.BaseMethod.from_splits(
        known, wanted, exclude_unknowns=False, user_graph=network, seed=0
    )
    fitted = cornac.models.SoRec(k=10, max_iter=50, seed=0).fit(split.train_set)
    return np.array(
        [fitted.rate(split.global_uid_map[user], split.global_iid_map[item]) for user, item, _ in wanted], float
    )


def myfm_ratings(train: Dataset, pairs: pd.DataFrame) -> Floats:
    """Rank 10 and 200 Gibbs sweeps. A user is also what they rate and whom they trust; an item, who rates it."""

    def unit_rows(rows: CSR, width: int) -> Any:
        return rows.filled(np.maximum(rows.sizes(), 1) ** -0.5).to_scipy(width)

    interactions = train.interactions
    users, items = interactions.n_users, interactions.n_items
    of_users = [sparse.identity(users), unit_rows(interactions.ratings, items), unit_rows(interactions.trust, users)]
    of_items = [sparse.identity(items), unit_rows(interactions.raters, users)]

    def relations(frame: pd.DataFrame) -> list[Any]:
        sides = (train.user_ids.numbers(frame["user"]), of_users), (train.item_ids.numbers(frame["item"]), of_items)
        return [myfm.RelationBlock(rows, sparse.csr_matrix(sparse.hstack(features))) for rows, features in sides]

    fitted, widths = myfm.MyFMRegressor(rank=10), [features.shape[1] for features in of_users + of_items]
    stars = train.ratings["rating"].to_numpy()
    fitted.fit(None, stars, X_rel=relations(train.ratings), group_shapes=widths, n_iter=200, n_kept_samples=150)
    return np.asarray(fitted.predict(None, X_rel=relations(pairs)))


def who_rated(train: Dataset) -> Any:
    ratings = train.interactions.ratings
    matrix = sparse.csr_matrix((np.ones(len(ratings.indices), np.float32), (ratings.row_indices(), ratings.indices)))
    matrix.resize(train.interactions.n_users, train.interactions.n_items)
    return matrix


def als_of(confidence: Any, factors: int, regularization: float, alpha: float) -> Any:
    als = AlternatingLeastSquares  # the import loads another BLAS, which the limit has to find
    with threadpool_limits(1, "blas"):  # as implicit asks: it has threads of its own
        model = als(factors, regularization, alpha, iterations=12, random_state=0)
        model.fit(confidence, show_progress=False)
    return model


def fitted_als(train: Dataset, factors: int = 64, regularization: float = 100, alpha: float = 20) -> Any:
    return als_of(who_rated(train), factors, regularization, alpha)


def factor_scorer(model: Any) -> Scorer:
    return lambda users: model.user_factors[users] @ model.item_factors.T


def als_scorer(train: Dataset, **options: Any) -> Scorer:
    return factor_scorer(fitted_als(train, **options))


def ease_of(matrix: Any, head: Indices, ridge: float) -> Scorer:
    """Steck (2019), on the items in `head`: B = I - P / diag(P), with P = (XᵀX + ridge·I)⁻¹."""
    rated = matrix[:, head]
    precision = np.linalg.inv((rated.T @ rated + ridge * sparse.identity(len(head), np.float32)).toarray())
    weights, places = -precision / precision.diagonal(), sparse.identity(matrix.shape[1], format="csr")[head]
    return lambda users: (rated[users] @ weights) @ places


def ease_scorer(train: Dataset, ridge: float = 300) -> Scorer:
    head = np.argsort(-train.interactions.raters.sizes(), kind="stable")[:EASE_ITEMS]
    return ease_of(who_rated(train), head, ridge)


def popularity_scorer(train: Dataset) -> Scorer:
    return lambda users: np.ones((len(users), 1)) * train.interactions.raters.sizes()


def helped_by_likes(train: Dataset, scorer: Scorer) -> Scorer:
    """These peers ignore the ratings' values, so each score is helped by the item's shrunken share of likes."""
    raters, ratings = train.interactions.raters, train.interactions.ratings
    likes, counts = raters.values > ratings.values.mean(), raters.sizes()
    share = (raters.sums(likes) + 2 * likes.mean()) / (counts + 2)
    return lambda users: (scorer(users) + 1e-7 * counts / counts.max()) * share


def top_ten(train: Dataset, users: list[str], scorer: Scorer) -> pd.DataFrame:
    numbers, lists = train.user_ids.numbers(users), []
    for block in np.array_split(numbers, -(-len(numbers) // 200)):
        scores, own = scorer(block), train.interactions.ratings.take(block)
        scores[own.row_indices(), own.indices] = scores[:, -1] = -np.inf
        best = np.argpartition(-scores, 10)[:, :10]
        lists.append(np.take_along_axis(best, np.take_along_axis(-scores, best, 1).argsort(), 1).ravel())
    items, ranks = train.item_ids.names(np.concatenate(lists)), list(range(1, 11)) * len(users)
    return pd.DataFrame({"user": np.repeat(users, 10), "item": items, "rank": ranks})


RATING_PEERS = {
    "myFM with trust": myfm_ratings,
    "Surprise biases": partial(
        surprise_ratings, "BaselineOnly", {"bsl_options": {"reg_u": 6, "reg_i": 3}, "verbose": False}
    ),
    "Surprise SVD": partial(surprise_ratings, "SVD", {"random_state": 0}),
    "Surprise SVD++": partial(
        surprise_ratings,
        "SVDpp",
        {"n_factors": 10, "reg_all": 0.1, "init_std_dev": 0.02, "cache_ratings": True, "random_state": 0},
    ),
    "Cornac SoRec": sorec_ratings,
}
LIST_PEERS = {
    "EASE": ease_scorer,
    "implicit ALS, 64 factors": als_scorer,
    "implicit ALS, 128 factors": partial(als_scorer, factors=128, regularization=300, alpha=40),
    "most popular": popularity_scorer,
}
