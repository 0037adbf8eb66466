"""Rolling splits by time: at each of several dates, fit on what was known then, and test on the days that follow."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta
from numbers import Number, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trustgraph._util import limits
from trustgraph.data.dataset import Dataset
from trustgraph.errors import InputError
from trustgraph.evaluation.splits import Fold, checked, without_pairs

DATES, MOST_DATES = 10, 100
HORIZON, LONGEST_HORIZON = 60.0, 36_500  # days
WINDOW_RATINGS = 50  # what a window of sparse data is stretched to hold
WHOLE_DAYS_FROM = 14  # days of data; with fewer, rounding to midnight would merge most of the dates

type Dates = int | str | date | Iterable[str | date]


class Windows(NamedTuple):
    folds: dict[pd.Timestamp, Fold]  # by the date on which the test begins, earliest first
    horizon: float  # days


class NoWindowError(InputError):
    """The ratings' dates don't part them into a past and a future."""


def rolling(data: Dataset, dates: Dates | None = None, horizon: float | None = None) -> Windows:
    """At each date, a Fold that trains on all that came before it, and tests on the ratings of the next `horizon` days.

    `dates` are the dates themselves, or how many to spread evenly over the later half of the ratings (10).
    `horizon` is 60 by default, less for a short history and more for a sparse one.
    """
    if horizon is not None and (
        isinstance(horizon, bool) or not isinstance(horizon, Real) or not 0 < horizon <= LONGEST_HORIZON
    ):
        raise InputError(f"horizon is a number of days, above 0 and at most {LONGEST_HORIZON:,}, not {horizon!r}.")
    at = _times(data.ratings)
    times = pd.DatetimeIndex(at.dropna().sort_values())
    if times.empty:
        raise NoWindowError("A rolling split needs dates. Load ratings with a date or timestamp column.")
    # The middle nine tenths, so that stray dates don't count.
    span = (times[(len(times) - 1) * 19 // 20] - times[(len(times) - 1) // 20]).total_seconds() / 86_400
    days = float(horizon or _usual_horizon(span, len(times)))
    named = not isinstance(dates, Number | None)
    folds = {}
    for start in _parsed(dates) if named else _spread(times, DATES if dates is None else dates, span):
        test = data.ratings[(at >= start) & (at < start + timedelta(days=days))]
        if len(test) and start > times[0]:
            folds[start] = checked(known_before(data, start), test)
        elif named:
            lack = f"before {date_text(start)}" if len(test) else f"in the {days:g} days from {date_text(start)}"
            raise InputError(
                f"No rating is dated {lack}. The ratings run from {date_text(times[0])} to {date_text(times[-1])}."
            )
    if not folds:
        raise NoWindowError(
            "A rolling split needs earlier ratings to fit on and later ones to test on, but the ratings' dates are "
            "nearly all the same, or the horizon is too short. Name the dates, or split the ratings another way."
        )
    return Windows(folds, days)


def known_before(data: Dataset, moment: pd.Timestamp) -> Dataset:
    """The data as it stood just before `moment`. A row with no date counts as already there."""
    future = data.ratings[_times(data.ratings) >= moment]

    def past(frame: pd.DataFrame) -> pd.DataFrame:
        return frame[~(_times(frame) >= moment)].reset_index(drop=True)

    def past_marks(frame: pd.DataFrame) -> pd.DataFrame:
        """An undated view or dismissal of an item that the user rates later may have come with that rating."""
        undated = _times(frame).isna()
        return pd.concat([past(frame[~undated]), without_pairs(frame[undated], future)], ignore_index=True)

    ratings, seen, dismissed = past(data.ratings), past_marks(data.seen), past_marks(data.dismissed)
    met = data.items["item"].isin(pd.concat([ratings["item"], seen["item"], dismissed["item"]]).unique())
    # `hidden` tells how an item stands today, not how it stood then.
    items = data.items[met | (_times(data.items, "released") < moment)].drop(columns="hidden", errors="ignore")
    return replace(
        data,
        ratings=ratings,
        trust=past(data.trust),
        seen=seen,
        dismissed=dismissed,
        items=items.reset_index(drop=True),
    )


def undated(frame: pd.DataFrame) -> int:
    return int(_times(frame).isna().sum())


def date_text(moment: pd.Timestamp) -> str:
    """ISO 8601, in UTC, with no time at midnight."""
    return moment.tz_convert(None).isoformat().removesuffix("T00:00:00")


def _times(frame: pd.DataFrame, column: str = "at") -> pd.Series[Any]:
    return frame[column] if column in frame else pd.Series(pd.NaT, frame.index, "datetime64[us, UTC]")


def _usual_horizon(span: float, count: int) -> float:
    days = min(max(HORIZON, span * WINDOW_RATINGS / count), span / 3, LONGEST_HORIZON)
    return float(f"{days:.2g}") or HORIZON


def _spread(times: pd.DatetimeIndex, count: Any, span: float) -> list[pd.Timestamp]:
    """Evenly spaced quantiles, from the median up."""
    limits.check_count("dates", count, MOST_DATES)
    starts = times[(len(times) - 1) * (count + np.arange(count)) // (2 * count)]
    return list((starts.floor("D") if span >= WHOLE_DAYS_FROM else starts).unique())


def _parsed(dates: Any) -> list[pd.Timestamp]:
    starts = set()
    for each in dates if isinstance(dates, Iterable) and not isinstance(dates, str) else [dates]:
        readable = isinstance(each, str | date | np.datetime64)
        start = pd.to_datetime(each, utc=True, format="ISO8601", errors="coerce") if readable else pd.NaT
        if pd.isna(start):
            raise InputError(f"Can't read {each!r} as a date. Write dates as 2024-03-31, or give their number.")
        starts.add(start)
    if not 1 <= len(starts) <= MOST_DATES:
        raise InputError(f"Name from 1 to {MOST_DATES} dates, not {len(starts):,}.")
    return sorted(starts)
