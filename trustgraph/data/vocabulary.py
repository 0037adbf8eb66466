"""The one place that maps ids to numbers."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from trustgraph._util.arrays import Array, Indices

LOOKUPS = 2_000  # in a `PackedVocabulary`, after which it pays to unpack it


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
        return self.unknown_index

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

    def name(self, number: int) -> str:
        return self.names([number])[0]

    def masking(self, numbers: Iterable[int]) -> Vocabulary:
        """With those numbers masked too."""
        other = copy(self)
        other.masked = self.masked.union(numbers)
        vars(other).pop("_numbers", None)
        return other

    def packed(self) -> tuple[Array, Array]:
        """The ids as the bytes of a JSON list, and where each begins, with one more entry for the end."""
        texts = list(map(json.encoder.encode_basestring_ascii, self.ids))
        starts = np.cumsum([1, *(len(text) + 2 for text in texts)])
        return np.frombuffer(f"[{', '.join(texts)}]".encode(), np.uint8), starts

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


class PackedVocabulary(Vocabulary):
    """Over what `packed` gave. A few look-ups decode only the ids that they touch, so that opening a model is quick."""

    def __init__(self, text: Array, starts: Array | None) -> None:
        """Earlier releases stored no `starts`."""
        self._text, self._starts, self._lookups, self.masked = text, starts, 0, frozenset()
        self.unknown_index = self.first_appended = len(self.ids) if starts is None else len(starts) - 1

    @cached_property
    def ids(self) -> list[str]:  # type: ignore[override]
        return list(json.loads(self._text.tobytes()))

    def number(self, name: str) -> int:
        if not self._stays_packed(1):
            return super().number(name)
        place = bisect_left(range(len(self)), name, key=self._decoded)
        found = place < len(self) and self._decoded(place) == name and place not in self.masked
        return place if found else self.unknown_index

    def numbers(self, names: Sequence[str] | pd.Series[Any]) -> Indices:
        if self._stays_packed(len(names)) and all(isinstance(name, str) for name in names):
            return np.fromiter(map(self.number, names), np.int32, len(names))
        return super().numbers(names)

    def names(self, numbers: Indices | Iterable[int]) -> list[str]:
        numbers = np.asarray(numbers)
        return (
            list(map(self._decoded, numbers.tolist())) if self._stays_packed(len(numbers)) else super().names(numbers)
        )

    def _stays_packed(self, lookups: int) -> bool:
        self._lookups += lookups
        return self._starts is not None and self._lookups <= min(LOOKUPS, len(self) // 50)

    def _decoded(self, number: int) -> str:
        assert self._starts is not None
        number = range(len(self))[number]  # as in a list
        return str(json.loads(self._text[self._starts[number] : self._starts[number + 1] - 2].tobytes()))


def stable_keys(names: Sequence[str]) -> Array:
    """A 64-bit hash of each id. Random draws use it, so they don't change when other users come or go."""
    return pd.util.hash_array(np.array(names, object), categorize=False)
