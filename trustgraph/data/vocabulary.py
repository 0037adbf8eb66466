"""The one place that maps ids to numbers."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Array, Indices


class Vocabulary:
    """Sorted ids, numbered from 0, then any appended ones, sorted among themselves.

    Every other id gets the next number, `unknown_index`, whose rows are empty.
    """

    def __init__(self, ids: list[str], masked: frozenset[int] = frozenset(), n_appended: int = 0) -> None:
        self.ids = ids
        self.masked = masked  # numbers whose ids count as unknown
        self.unknown_index, self.first_appended = len(ids), len(ids) - n_appended

    @classmethod
    def of(cls, *columns: pd.Series[Any]) -> Vocabulary:
        return cls(pd.Index(pd.concat(columns).unique()).sort_values().tolist())

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, name: str) -> bool:
        return self.number(name) != self.unknown_index

    def number(self, name: str) -> int:
        for start, stop in ((0, self.first_appended), (self.first_appended, self.unknown_index)):
            place = bisect_left(self.ids, name, start, stop)
            if place < stop and self.ids[place] == name and place not in self.masked:
                return place
        return self.unknown_index

    def numbers(self, names: Sequence[str] | pd.Series[Any]) -> Indices:
        if isinstance(names, pd.Series):
            places, distinct = pd.factorize(names)
            found: Indices = self.numbers(distinct.tolist())[places]
            return found
        return np.fromiter(map(self._numbers.get, names, repeat(self.unknown_index)), np.int32, len(names))

    def names(self, numbers: Indices | Iterable[int]) -> list[str]:
        return list(map(self.ids.__getitem__, np.asarray(numbers).tolist()))

    def with_appended(self, names: Iterable[str]) -> Vocabulary:
        """With the names that it lacked in place of any appended before. A masked id is appended as a new one."""
        start, numbers = self.first_appended, self._numbers
        appended = sorted({name for name in names if numbers.get(name, start) >= start})
        if appended == self.ids[start:]:
            return self
        return Vocabulary(self.ids[:start] + appended, self.masked, len(appended))

    def unmasked(self) -> list[str]:
        return list(self._numbers) if self.masked else self.ids

    @cached_property
    def array(self) -> pd.api.extensions.ExtensionArray:
        """The ids as a column for a frame."""
        return pd.array(self.ids, dtype="str")

    @cached_property
    def _numbers(self) -> dict[str, int]:
        numbers = dict(zip(self.ids, range(len(self.ids)), strict=True))
        for number in self.masked:
            if numbers[self.ids[number]] == number:
                del numbers[self.ids[number]]
        return numbers


def stable_keys(names: Sequence[str]) -> Array:
    """A 64-bit hash of each id. Random draws use it, so they don't change when other users come or go."""
    return pd.util.hash_array(np.array(names, object), categorize=False)
