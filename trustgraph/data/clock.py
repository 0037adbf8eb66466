"""The ages of events, counted back from the data's own last date."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats

SILENCE = 14.0  # days; or, where dates are coarser or sparser, so many times the median gap between them
SILENT_GAPS = 20


class Clock(NamedTuple):
    """A clock that stands still during a long silence of the whole community.

    So a stray date in the far future or past moves no other event, and new data carries on from an old data set's end.
    """

    days: Floats  # since 1970, rising: the first and last dates, and those on both sides of each silence
    readings: Floats  # their ages

    @classmethod
    def of(cls, days: Floats) -> Clock:
        days = np.unique(days)
        if len(days) < 2:
            return cls(np.zeros(1), np.zeros(1))
        gaps = np.diff(days)
        silent = gaps > max(SILENCE, SILENT_GAPS * float(np.median(gaps)))
        elapsed = np.cumulative_sum(np.where(silent, 0, gaps), include_initial=True)
        kept = np.append(True, silent) | np.append(silent, True)
        return cls(days[kept], (elapsed[-1] - elapsed)[kept])

    def ages(self, days: Floats) -> Floats:
        """In days. A date after the last has the age 0, and a missing one, NaN, is infinitely old."""
        return np.where(np.isnan(days), np.inf, np.interp(days, self.days, self.readings))
