"""The kinds of table and the roles of their columns; cells with the lines they came from, and their faults."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pandas as pd

from trustgraph.errors import InputError

FAULTS_SHOWN = 10
NO_VALUE = ["", "na", "n/a", "nan", "nat", "null", "none", "\\n", "-"]  # in lower case
TEXT_KINDS = "OU"  # of the dtypes that can hold text


class Kind(NamedTuple):
    """One kind of file. Its roles are in the order of a file with no header."""

    name: str
    ids: tuple[str, ...]
    roles: tuple[str, ...]
    number: str | None = None  # the role that is a number
    plural: str = ""  # what a user calls the role that may hold lists, where it does
    extras: tuple[str, ...] = ()  # roles that only a heading or an option gives, and that a frame has only if it uses

    @property
    def all_roles(self) -> tuple[str, ...]:
        return self.roles + self.extras

    @property
    def needed(self) -> tuple[str, ...]:
        """The roles that no file can do without."""
        return self.roles if self is VERDICTS else self.ids

    @property
    def flag(self) -> str:
        return f"--{self.name}-columns"

    def option(self, roles: Iterable[str], without: str = "") -> str:
        return f"{self.flag} {','.join('_' if role == without else role for role in roles)}"

    def singular(self, role: str) -> str:
        return role.replace("ies", "y").removesuffix("s") if role == self.plural else role


RATINGS = Kind("ratings", ("user", "item"), ("user", "item", "rating", "at"), "rating", "items")
TRUST = Kind("trust", ("truster", "trustee"), ("truster", "trustee", "value", "at"), "value", "trustees")
SEEN = Kind("seen", ("user", "item"), ("user", "item", "at"), plural="items")
DISMISSED = SEEN._replace(name="dismissed")
ITEMS = Kind("items", ("item",), ("item", "title", "category"), plural="categories", extras=("released", "hidden"))
VERDICTS = Kind("verdicts", ("user",), ("user", "verdict"))
PAIRS = Kind("pairs", ("user", "item"), ("user", "item"))
KINDS = {kind.name: kind for kind in (RATINGS, TRUST, SEEN, DISMISSED, ITEMS, VERDICTS)}


class Table(NamedTuple):
    """The rows of one file or frame. Columns are numbered from 0, and the index holds each row's line."""

    name: str
    cells: pd.DataFrame
    unit: str = "line"  # what the index counts
    names: list[str] | None = None  # where the format keeps column names apart from the rows
    width: int | None = None  # where rows can differ in length: that of most


class Faults:
    """Gathers the bad rows of a table, so that one error names them together."""

    def __init__(self, name: str, unit: str) -> None:
        self.name, self.unit = name, unit
        self._first: list[tuple[int, str]] = []
        self._fixes: list[str] = []
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, bad: pd.Series[Any], describe: Callable[[Any], str], fix: str = "") -> None:
        """Note each of these values, which are indexed by line."""
        self._count += len(bad)
        self._fixes += [fix] if fix and len(bad) else []
        first = bad.sort_index().head(FAULTS_SHOWN)
        self._first += zip(first.index, map(describe, first.to_numpy()), strict=True)

    def refuse(self, fix: str = "") -> None:
        """Raise an error if there is any fault."""
        if not self._count:
            return
        fix = " ".join([*self._fixes, fix]).strip()
        lines = [f"{self.unit} {line}: {fault}" for line, fault in sorted(self._first)[:FAULTS_SHOWN]]
        if self._count == 1:
            raise InputError(f"{self.name}, {lines[0]}. {fix}".strip())
        if self._count > len(lines):
            lines.append(f"and {self._count - len(lines):,} more")
        raise InputError("\n  ".join([f"{self.name} has {self._count:,} faults:", *lines]) + f"\n{fix}".rstrip())


def as_text(cells: pd.Series[Any]) -> pd.Series[Any]:
    """Cells of any type as text, "" where missing."""
    return cells.astype("str").fillna("")


def is_blank(cells: pd.Series[Any]) -> Any:
    """An array, since a Series for each of 2,000 columns would cost more than reading them."""
    values = (as_text(cells) if cells.dtype.kind in TEXT_KINDS and cells.dtype != "str" else cells).array
    return values.isna() | (values == "") if values.dtype == "str" else values.isna()


def quoted(value: object) -> str:
    """A cell as a message shows it: short, and with no control characters."""
    text = str(value)
    return repr(text if len(text) <= 40 else f"{text[:40]}…")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
