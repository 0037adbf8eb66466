"""What a user can state about files, where they are ambiguous."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, TypedDict

from trustgraph.errors import InputError


class ReadKeywords(TypedDict, total=False):
    """`ReadOptions` as keywords, which an editor can show."""

    encoding: str
    separator: str | None
    quoting: str | None
    header: bool | None
    decimal: str | None
    dayfirst: bool | None
    sheet: str | None
    ratings_columns: str | Sequence[str] | None
    trust_columns: str | Sequence[str] | None
    items_columns: str | Sequence[str] | None
    seen_columns: str | Sequence[str] | None
    dismissed_columns: str | Sequence[str] | None
    verdicts_columns: str | Sequence[str] | None
    pairs_columns: str | Sequence[str] | None
    rating_scale: tuple[float, float] | None
    trust_scale: float | None
    allow_unmatched: bool
    unrated_as_seen: bool


@dataclass(frozen=True)
class ReadOptions:
    """Each is a command-line flag of the same name, with dashes. None means "as the file shows"."""

    encoding: str = "utf-8"
    separator: str | None = None
    quoting: str | None = None
    header: bool | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    sheet: str | None = None
    ratings_columns: str | Sequence[str] | None = None
    trust_columns: str | Sequence[str] | None = None
    items_columns: str | Sequence[str] | None = None
    seen_columns: str | Sequence[str] | None = None
    dismissed_columns: str | Sequence[str] | None = None
    verdicts_columns: str | Sequence[str] | None = None
    pairs_columns: str | Sequence[str] | None = None
    rating_scale: tuple[float, float] | None = None
    trust_scale: float | None = None
    allow_unmatched: bool = False
    unrated_as_seen: bool = False

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> ReadOptions:
        known = [field.name for field in fields(cls)]
        if unknown := given.keys() - known:
            raise InputError(f"There is no option {min(unknown)!r} for files. The options are {', '.join(known)}.")
        return cls(**{name: value for name, value in given.items() if value is not None})

    def __post_init__(self) -> None:
        for name, choices in (("decimal", (".", ",")), ("quoting", ("double", "backslash", "none"))):
            if (given := getattr(self, name)) not in (None, *choices):
                raise InputError(f"--{name} must be {' or '.join(map(repr, choices))}, not {given!r}.")
        if self.separator is not None and (not self.separator or set(self.separator) & set('"\r\n0123456789')):
            raise InputError(f"--separator can't be {self.separator!r}. Give its characters, or 'tab' or 'space'.")
        if self.trust_scale is not None and not (_is_number(self.trust_scale) and self.trust_scale > 0):
            raise InputError(f"--trust-scale is the value of full trust, a number above 0, not {self.trust_scale!r}.")
        ends = self.rating_scale if isinstance(self.rating_scale, tuple | list) else ()
        if self.rating_scale is not None and not (len(ends) == 2 and all(map(_is_number, ends)) and ends[0] <= ends[1]):
            raise InputError(f"--rating-scale is the lowest rating and then the highest, not {self.rating_scale!r}.")

    def columns(self, kind: str) -> list[str] | None:
        """The roles stated for the columns of one kind of file."""
        if (stated := getattr(self, f"{kind}_columns")) is None:
            return None
        return [role.strip().lower() for role in (stated.split(",") if isinstance(stated, str) else stated)]


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
