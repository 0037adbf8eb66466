"""Ways to hide ratings. Random choices hash the ids, so they depend on neither row order nor library versions."""

from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Floats, Mask
from trustgraph.data.dataset import Dataset
from trustgraph.errors import InputError

PAIR = ["user", "item"]


class Fold(NamedTuple):
    train: Dataset
    test: pd.DataFrame  # user, item, rating
    one_at_a_time: bool = False  # leave-one-out: `train` still holds the test ratings


def draws(pairs: pd.DataFrame, salt: object) -> Floats:
    """A number in [0, 1) for each pair: the first bytes of the SHA-256 of "salt:user:item"."""
    names = zip(pairs["user"].tolist(), pairs["item"].tolist(), strict=True)
    heads = b"".join(sha256(f"{salt}:{user}:{item}".encode()).digest()[:8] for user, item in names)
    return np.asarray((np.frombuffer(heads, ">u8") >> np.uint64(11)) * 2.0**-53)


def holdout(data: Dataset, test_share: float = 0.25, seed: int = 0) -> Fold:
    """Hide `test_share` of the ratings, chosen by `seed`, and always at least one.

    Returns a Fold: `train` is a Dataset without dates, and `test` has the columns user, item and rating.
    """
    drawn = draws(data.ratings, seed)
    return _hiding(_undated(data), (drawn < test_share) | (drawn == drawn.min(initial=1)))


def k_fold(data: Dataset, folds: int = 5, seed: int = 0) -> list[Fold]:
    """Deal the ratings into `folds` equal parts, by `seed`, and hide each in turn."""
    if folds > len(data.ratings):
        raise InputError(f"{len(data.ratings)} ratings can't fill {folds} folds.")
    places = np.argsort(np.argsort(draws(data.ratings, seed))) % folds
    undated = _undated(data)
    return [_hiding(undated, places == fold) for fold in range(folds)]


def by_time(data: Dataset, test_share: float = 0.25) -> Fold:
    """The latest ratings are the test. Those made at one moment stay together."""
    if "at" not in data.ratings or data.ratings["at"].isna().any():
        raise InputError("A split by time needs a time on every rating. Load ratings with a date or timestamp column.")
    times = data.ratings["at"]
    return _hiding(data, (times > times.quantile(1 - test_share, interpolation="lower")).to_numpy())


def given(data: Dataset, test: pd.DataFrame) -> Fold:
    """Test on the given ratings. A test pair leaves the training data, as a rating, a view and a dismissal.

    The training data keeps its dates only where those of the test show that it comes later.
    """
    dated = "at" in test and "at" in data.ratings
    if not (dated and test["at"].median() >= without_pairs(data.ratings, test)["at"].quantile(0.95)):
        data = _undated(data)
    return _unmarked(replace(data, ratings=without_pairs(data.ratings, test)), test)


def leave_one_out(data: Dataset) -> Fold:
    return checked(data, data.ratings)._replace(one_at_a_time=True)


def _undated(data: Dataset) -> Dataset:
    """With dates, a model would rank for the days after the last one, and a random test lies all over the past."""
    frames = {name: getattr(data, name) for name in ("ratings", "seen")}
    return replace(data, **{name: frame.drop(columns="at") for name, frame in frames.items() if "at" in frame})


def _hiding(data: Dataset, hidden: Mask) -> Fold:
    return _unmarked(replace(data, ratings=data.ratings[~hidden].reset_index(drop=True)), data.ratings[hidden])


def _unmarked(train: Dataset, test: pd.DataFrame) -> Fold:
    seen, dismissed = without_pairs(train.seen, test), without_pairs(train.dismissed, test)
    return checked(replace(train, seen=seen, dismissed=dismissed), test)


def without_pairs(frame: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    if frame.empty:
        return frame
    shared = pd.MultiIndex.from_frame(frame[PAIR]).isin(pd.MultiIndex.from_frame(pairs[PAIR]))
    return frame[~shared].reset_index(drop=True)


def checked(train: Dataset, test: pd.DataFrame) -> Fold:
    if train.ratings.empty or test.empty:
        raise InputError(
            f"The split leaves {len(train.ratings):,} ratings for training and {len(test):,} for the test, "
            "and both need some. Load more ratings, or split them another way."
        )
    return Fold(train, test[[*PAIR, "rating"]].sort_values(PAIR, ignore_index=True))
