"""Measures of predictions and lists. They take plain frames, so they can score any library's output."""

from hashlib import sha256
from math import nan

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trustgraph._util.arrays import Floats, Indices
from trustgraph.errors import InputError

LIST_LENGTH = 10
RANKED_USERS = 6_000
FEW = 5  # ratings: a user with fewer is cold, and an item with fewer is niche
HEAVY = 10
WIDE_SPREAD, FAR_FROM_MEAN = 1.5 / 4, 1 / 4  # Massa and Avesani's 1.5 and 1 stars, as shares of their scale
VIEWS = ("all", "cold users", "heavy raters", "opinionated users", "black sheep", "niche items", "controversial items")


def with_views(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """The test pairs with a column of flags for each of Massa and Avesani's views, judged by the training ratings."""
    ratings, span = train["rating"], np.ptp(train["rating"].to_numpy())
    by_user, by_item = ratings.groupby(train["user"]), ratings.groupby(train["item"])
    offsets = (ratings - by_item.transform("mean")).abs().groupby(train["user"]).mean()
    users = pd.DataFrame({"count": by_user.size(), "spread": by_user.std(ddof=0), "offset": offsets})
    items = pd.DataFrame({"count": by_item.size(), "spread": by_item.std(ddof=0)})
    user, item = users.reindex(test["user"], fill_value=0), items.reindex(test["item"], fill_value=0)
    flags = (
        user["count"] >= 0,
        user["count"] < FEW,
        user["count"] > HEAVY,
        (user["count"] >= FEW) & (user["spread"] > WIDE_SPREAD * span),
        (user["count"] >= FEW) & (user["offset"] > FAR_FROM_MEAN * span),
        item["count"] < FEW,
        item["spread"] > WIDE_SPREAD * span,
    )
    return test.assign(**{view: flag.to_numpy() for view, flag in zip(VIEWS, flags, strict=True)})


def rating_scores(train: pd.DataFrame, test: pd.DataFrame, predicted: ArrayLike) -> dict[str, float]:
    """Score one prediction for each test row, clipped to the training scale. The frames have user, item and rating.

    Returns rmse, mae and user_mae, each also as covered_…, and cold_rmse, coverage, item_coverage and f.
    """
    lowest, highest = train["rating"].min(), train["rating"].max()
    predicted = np.clip(np.asarray(predicted, float), lowest, highest)
    if predicted.shape != (len(test),):
        raise InputError(f"There are {len(test):,} test pairs, but the predictions have the shape {predicted.shape}.")
    answers = pd.DataFrame({"predicted": predicted, "covered": True})
    return rating_measures(with_views(train, test), answers, highest - lowest)


def rating_measures(pairs: pd.DataFrame, answers: pd.DataFrame, span: float) -> dict[str, float]:
    """`pairs` come from `with_views`. `answers` has predicted and covered for each, and may have low and high.

    F = 2 · precision · coverage / (precision + coverage), where precision = 1 - covered RMSE / span.
    """
    actual, covered = pairs["rating"].to_numpy(), answers["covered"].to_numpy()
    errors = answers["predicted"].to_numpy() - actual
    users, items, cold = pd.factorize(pairs["user"])[0], pd.factorize(pairs["item"])[0], pairs["cold users"].to_numpy()
    scores = _errors(errors, users) | {"cold_rmse": _errors(errors[cold], users[cold])["rmse"]}
    scores |= {f"covered_{name}": score for name, score in _errors(errors[covered], users[covered]).items()}
    coverage, precision = mean(covered), 1 - scores["covered_rmse"] / span if span else nan
    scores |= {
        "coverage": coverage,
        "item_coverage": mean(np.bincount(items, covered) > 0),
        "f": 2 * precision * coverage / (precision + coverage) if coverage else 0.0,
    }
    if "low" in answers:
        inside = (answers["low"].to_numpy() <= actual) & (actual <= answers["high"].to_numpy())
        width = mean((answers["high"] - answers["low"]).to_numpy())
        scores |= {"in_interval": mean(inside), "cold_in_interval": mean(inside[cold]), "interval_width": width}
    return scores


def _errors(errors: Floats, users: Indices) -> dict[str, float]:
    counts = np.bincount(users)
    per_user = np.bincount(users, np.abs(errors))[counts > 0] / counts[counts > 0]
    return {"rmse": rmse(errors), "mae": mean(np.abs(errors)), "user_mae": mean(per_user)}


def liked(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """The test pairs that a list should find: those rated above the training mean, or all if there is one level."""
    return test if train["rating"].nunique() == 1 else test[test["rating"] > train["rating"].mean()]


def ranked_users(train: pd.DataFrame, test: pd.DataFrame) -> list[str]:
    """Whose lists are judged: of those who liked a test item, the 6,000 whose ids have the lowest SHA-256."""
    users = liked(train, test)["user"].unique().tolist()
    return sorted(users, key=lambda user: sha256(user.encode()).digest())[:RANKED_USERS]


def list_scores(train: pd.DataFrame, test: pd.DataFrame, lists: pd.DataFrame) -> dict[str, float]:
    """Score the lists of `ranked_users`, given as user, item and rank (from 1). Only the top 10 count.

    Returns ndcg, cold_ndcg, recall, catalogue_coverage, distinct_items and novelty.
    """
    return list_measures(judged_lists(train, test, lists))


def judged_lists(train: pd.DataFrame, test: pd.DataFrame, lists: pd.DataFrame) -> pd.DataFrame:
    """A row for each ranked user: ndcg, recall and novelty at 10, and cold. The lists' reach is repeated on each.

    An item's novelty is its self-information: -log₂ of the share of the raters who rated it, who count as at least one.
    """
    users, wanted = ranked_users(train, test), liked(train, test)
    lists = lists[(lists["rank"] <= LIST_LENGTH) & lists["user"].isin(users)]
    if (lists["rank"] < 1).any() or any(lists.duplicated(["user", column]).any() for column in ("item", "rank")):
        raise InputError("Each list needs distinct items and distinct ranks, counted from 1.")
    discounts = 1 / np.log2(np.arange(LIST_LENGTH) + 2)
    hits = lists[["user", "item", "rank"]].merge(wanted[["user", "item"]])
    rows = pd.Index(users).get_indexer(pd.Index(hits["user"]))
    gains = np.bincount(rows, discounts[hits["rank"].to_numpy(int) - 1], len(users))
    findable = wanted["user"].value_counts().reindex(users).to_numpy()
    raters, listed = train["item"].value_counts(), lists["item"].unique()
    shares = raters.reindex(lists["item"], fill_value=1).to_numpy() / train["user"].nunique()
    novelty = pd.Series(np.log2(1 / shares)).groupby(lists["user"].to_numpy()).mean()
    return pd.DataFrame(
        {
            "fold": 0,
            "user": pd.array(users, dtype="str"),
            "ndcg": gains / np.cumsum(discounts)[np.minimum(findable, LIST_LENGTH) - 1],
            "recall": np.bincount(rows, minlength=len(users)) / findable,
            "cold": train["user"].value_counts().reindex(users, fill_value=0).to_numpy() < FEW,
            "novelty": novelty.reindex(users).to_numpy(),
            "catalogue_coverage": raters.index.isin(listed).mean(),
            "distinct_items": len(listed),
        }
    )


def list_measures(judged: pd.DataFrame) -> dict[str, float]:
    """Means over all the lists. What describes a whole fold's lists is a mean over the folds."""
    folds = judged.drop_duplicates("fold")
    columns = {
        "ndcg": judged["ndcg"],
        "recall": judged["recall"],
        "catalogue_coverage": folds["catalogue_coverage"],
        "cold_ndcg": judged["ndcg"][judged["cold"]],
        "distinct_items": folds["distinct_items"],
        "novelty": judged["novelty"].dropna(),  # an empty list has none
    }
    return {name: mean(column.to_numpy()) for name, column in columns.items()}


def rmse(errors: Floats) -> float:
    return float(mean(errors**2) ** 0.5)


def mean(values: Floats) -> float:
    """NaN if there are none, or if any is NaN."""
    return float(values.mean()) if len(values) else nan
