"""The ages of events, counted back from the data's own last date."""

from time import time
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats, Mask

SILENCE = 14.0  # days; or, where dates are coarser or sparser, so many times the median gap between them
SILENT_GAPS = 20
MOST_STRAYS = 2


class Clock(NamedTuple):
    """A clock that stands still during a long silence of the whole community.

    So a date in the far past or future moves no other event, and new data carries on from an old data set's end.
    """

    days: Floats  # since 1970, rising: the first and last dates, and those on both sides of each silence
    readings: Floats  # their ages
    strays: Floats  # dates that count as missing

    @classmethod
    def of(cls, days: Floats, strays: Floats | None = None) -> Clock:
        strays = np.empty(0) if strays is None else strays
        days = np.setdiff1d(days, strays)
        if len(days) < 2:
            return cls(np.zeros(1), np.zeros(1), strays)
        silent = _silences(days)
        elapsed = np.cumulative_sum(np.where(silent, 0, np.diff(days)), include_initial=True)
        kept = np.append(True, silent) | np.append(silent, True)
        return cls(days[kept], (elapsed[-1] - elapsed)[kept], strays)

    def ages(self, days: Floats) -> Floats:
        """In days. A date after the last has the age 0, and a missing one, NaN, is infinitely old."""
        missing = np.isnan(days) | np.isin(days, self.strays) if len(self.strays) else np.isnan(days)
        return np.where(missing, np.inf, np.interp(days, self.days, self.readings))


def stray_dates(days: Floats) -> Floats:
    """The mistaken dates at the data's end: those after a silence, if they are in the future or are a row or two.

    A fit finds them once, so that the first rows written after it count as new.
    """
    distinct, counts = np.unique(days, return_counts=True)
    if len(distinct) < 2:
        return distinct[:0]
    rows_after = np.cumsum(counts[::-1])[::-1][1:]
    unlikely = (rows_after <= MOST_STRAYS) | (distinct[1:] > today() + 1)
    return distinct[1:][np.cumsum(_silences(distinct) & unlikely & (rows_after < len(days) / 2)) > 0]


def today() -> float:
    return time() / 86_400


def _silences(days: Floats) -> Mask:
    gaps = np.diff(days)
    return gaps > max(SILENCE, SILENT_GAPS * float(np.median(gaps)))
