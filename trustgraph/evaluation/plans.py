"""Which split an evaluation uses, from its options and its data."""

from collections.abc import Sequence
from numbers import Real
from typing import NamedTuple

from trustgraph._util import limits
from trustgraph.data.dataset import Dataset, Source
from trustgraph.data.table import counted
from trustgraph.errors import InputError
from trustgraph.evaluation import splits
from trustgraph.evaluation.rolling import Dates, NoWindowError, date_text, rolling, undated
from trustgraph.evaluation.splits import Fold

SPLITS = ("rolling", "holdout", "k-fold", "time", "leave-one-out")
TEST_SHARE = 0.25
MOST_FOLDS = 100


class Plan(NamedTuple):
    folds: list[Fold]
    record: dict[str, object]  # how they were made
    notes: Sequence[str] = ()
    dates: Sequence[str] = ()  # of a rolling split's folds


def plan_of(
    data: Dataset,
    split: str | None,
    test_share: float | None,
    folds: int,
    dates: Dates | None,
    horizon: float | None,
    test: Source | Dataset | None,
    seed: int,
) -> Plan:
    if split not in (None, *SPLITS):
        raise InputError(f"There is no split {split!r}. The splits are {', '.join(SPLITS)}.")
    share = TEST_SHARE if test_share is None else test_share
    if not isinstance(share, Real) or not 0 < share < 1:
        raise InputError(f"test_share must lie between 0 and 1, not {share!r}.")
    limits.check_count("folds", folds, MOST_FOLDS, least=2)
    if data.ratings.empty:
        raise InputError("There are no ratings to evaluate on. Load some first.")
    if dates is not None or horizon is not None:
        if split not in (None, "rolling"):
            raise InputError(f"dates and horizon go only with a rolling split, not with {split}.")
        split = "rolling"
    if test is not None:
        if split not in (None, "holdout"):
            raise InputError(f"Give either test ratings or the split {split}, not both.")
        return _given(data, test)
    match split:
        case "rolling" if test_share is not None:
            raise InputError("test_share doesn't go with a rolling split, whose tests are set by dates and horizon.")
        case "rolling":
            return _rolling(data, dates, horizon)
        case "k-fold":
            return Plan(splits.k_fold(data, folds, seed), {"split": split, "folds": int(folds)})
        case "leave-one-out":
            return Plan([splits.leave_one_out(data)], {"split": split})
        case "time":
            return Plan([splits.by_time(data, share)], {"split": split, "test_share": float(share)})
        case None if test_share is None:
            return _usual(data, seed)
        case _:
            return _holdout(data, share, seed)


def _usual(data: Dataset, seed: int) -> Plan:
    """Rolling where most ratings are dated. Edits get dates, and a few mustn't be an undated set's whole test."""
    total = len(data.ratings)
    dated, notes = total - undated(data.ratings), []
    if 2 * dated >= total:
        try:
            return _rolling(data, None, None)
        except NoWindowError:
            notes = ["The ratings' dates are nearly all the same, so the split is a random holdout."]
    elif dated:
        notes = [
            f"The split is a random holdout, as there is a date on only {dated:,} of the {total:,} ratings. "
            "To test on those, ask for the split rolling."
        ]
    return _holdout(data, TEST_SHARE, seed)._replace(notes=notes)


def _holdout(data: Dataset, share: float, seed: int) -> Plan:
    return Plan([splits.holdout(data, share, seed)], {"split": "holdout", "test_share": float(share)})


def _given(data: Dataset, test: Source | Dataset) -> Plan:
    fold = splits.given(data, (test if isinstance(test, Dataset) else Dataset.read(ratings=test)).ratings)
    repeated = len(data.ratings) - len(fold.train.ratings)
    notes = [f"{repeated:,} test pairs were also in the data, and were left out of training."] if repeated else []
    return Plan([fold], {"split": "given"}, notes)


def _rolling(data: Dataset, dates: Dates | None, horizon: float | None) -> Plan:
    folds, days = rolling(data, dates, horizon)
    starts = list(map(date_text, folds))
    tables = {"rating": data.ratings, "trust edge": data.trust, "view": data.seen, "dismissal": data.dismissed}
    notes = [
        f"With no date, {counted(count, noun)} counted as known at every date, though some may have come later."
        for noun, frame in tables.items()
        if (count := undated(frame))
    ]
    return Plan(list(folds.values()), {"split": "rolling", "dates": starts, "horizon": days}, notes, starts)
