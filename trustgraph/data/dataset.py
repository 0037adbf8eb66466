"""Ratings, trust, views, dismissals, item details and moderators' verdicts, with ids as text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trustgraph._util.arrays import Array, Floats, Indices, Mask
from trustgraph.data.categories import item_categories
from trustgraph.data.interactions import VERDICT_CODES, Interactions, days_of, history_dates
from trustgraph.data.options import ReadKeywords, ReadOptions
from trustgraph.data.scales import Origin, Scales
from trustgraph.data.table import ITEMS, KINDS, TRUST, Faults, Kind, quoted
from trustgraph.data.values import read_cells
from trustgraph.data.vocabulary import Vocabulary, stable_keys
from trustgraph.errors import InputError
from trustgraph.sparse.csr import CSR
lazy from trustgraph.io.export import write_export
lazy from trustgraph.io.reading import read_dataset

type Source = str | PathLike[str] | pd.DataFrame  # "-" is standard input
type EdgeTable = Literal["ratings", "trust", "seen", "dismissed"]
_FIX = "Mend the frame, or pass it to Dataset.read, which converts cells and merges repeats."


def _empty(**columns: str) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in columns.items()})


def _days(times: pd.Series[Any]) -> Floats:
    return days_of(times.dt.tz_convert(None).to_numpy())


@dataclass(frozen=True, eq=False)
class Dataset:
    """Tables with text ids, finite numbers, trust in [-1, 1], no repeated pair and no self-trust.

    Ratings, trust, seen and dismissed may have an `at` column of UTC times, and items may have `released` (a date) and
    `hidden` (a flag). A table that breaks a rule is an `InputError`: `Dataset.read` makes a Dataset from frames that
    need converting or merging, and from files.
    """

    ratings: pd.DataFrame = field(default_factory=lambda: _empty(user="str", item="str", rating="float64"))
    trust: pd.DataFrame = field(default_factory=lambda: _empty(truster="str", trustee="str", value="float64"))
    seen: pd.DataFrame = field(default_factory=lambda: _empty(user="str", item="str"))
    items: pd.DataFrame = field(default_factory=lambda: _empty(item="str", title="str", category="str"))
    scales: Scales = field(default_factory=Scales)
    notes: list[str] = field(default_factory=list)  # what reading merged, skipped and assumed
    origins: Mapping[str, Origin] = field(default_factory=dict, repr=False)
    dismissed: pd.DataFrame = field(default_factory=lambda: _empty(user="str", item="str"))  # "not interested"
    verdicts: pd.DataFrame = field(default_factory=lambda: _empty(user="str", verdict="str"))  # vouched or discounted
    # `replace` hands these on, so that it checks only the tables that are new.
    _valid: Mapping[str, pd.DataFrame] = field(default_factory=dict, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        for name, kind in KINDS.items():
            if getattr(self, name) is not self._valid.get(name, ...):
                object.__setattr__(self, name, validated(getattr(self, name), kind))
        object.__setattr__(self, "_valid", {name: getattr(self, name) for name in KINDS})

    @staticmethod
    def read(
        ratings: Source | None = None,
        trust: Source | None = None,
        items: Source | None = None,
        seen: Source | None = None,
        dismissed: Source | None = None,
        verdicts: Source | None = None,
        **options: Unpack[ReadKeywords],
    ) -> Dataset:
        """Read files or frames of `ratings`, `trust`, `items`, `seen`, `dismissed` and `verdicts`.

        `options` are as in `load`.
        """
        sources = {"ratings": ratings, "trust": trust, "seen": seen, "dismissed": dismissed, "items": items}
        return read_dataset(sources | {"verdicts": verdicts}, ReadOptions.of(options))

    def write(self, folder: str | PathLike[str]) -> None:
        """Export each table to `folder`, as ratings.csv and so on. Only an earlier export is overwritten."""
        write_export(self, Path(folder).expanduser())

    def origin(self, table: str) -> Origin:
        """Where "ratings" or "trust" came from. A table that wasn't read is on its final scale, like an export."""
        frame, origin = getattr(self, table), self.origins.get(table)
        if origin is not None and origin.frame is frame:
            return origin
        numbers = frame["rating" if table == "ratings" else "value"].reset_index(drop=True)
        return Origin(frame, f"The {table} frame", "position", numbers, exported=True)

    @cached_property
    def user_ids(self) -> Vocabulary:
        return Vocabulary.of(
            *(frame["user"] for frame in (self.ratings, self.seen, self.dismissed)),
            self.trust["truster"],
            self.trust["trustee"],
        )

    @cached_property
    def item_ids(self) -> Vocabulary:
        return Vocabulary.of(*(frame["item"] for frame in (self.ratings, self.seen, self.dismissed, self.items)))

    @cached_property
    def category_ids(self) -> Vocabulary:
        return Vocabulary.of(item_categories(self.items)["category"])

    @cached_property
    def interactions(self) -> Interactions:
        """The same data as arrays. It doesn't depend on the order of the rows."""
        users, items, height = self.user_ids.numbers, self.item_ids.numbers, len(self.user_ids) + 1

        def tables(frame: pd.DataFrame, rows: Indices, columns: Indices, values: ArrayLike) -> tuple[CSR, CSR]:
            """The values, and the dates of the cells that have one."""
            table = CSR.of(rows, columns, values, height)
            if "at" not in frame:
                return table, CSR.empty(height)
            dates = CSR.of(rows, columns, _days(frame["at"]), height)
            return table, dates.where(~np.isnan(dates.values))

        rated, trusts, views = self.ratings, self.trust, self.seen
        ratings, rating_dates = tables(rated, users(rated["user"]), items(rated["item"]), rated["rating"])
        trust, trust_dates = tables(trusts, users(trusts["truster"]), users(trusts["trustee"]), trusts["value"])
        seen, seen_dates = tables(views, users(views["user"]), items(views["item"]), 1.0)
        pairs = item_categories(self.items)
        categories = CSR.of(
            items(pairs["item"]), self.category_ids.numbers(pairs["category"]), 1, len(self.item_ids) + 1
        )
        released, hidden = np.full(categories.n_rows(), np.nan), np.zeros(categories.n_rows(), bool)
        if "released" in self.items:
            released[items(self.items["item"])] = _days(self.items["released"])
        if "hidden" in self.items:
            hidden[items(self.items["item"])] = self.items["hidden"].to_numpy(bool, na_value=False)
        return Interactions(
            ratings,
            trust,
            seen.without(ratings),
            categories,
            stable_keys([*self.user_ids.ids, ""]),
            dismissed=CSR.of(users(self.dismissed["user"]), items(self.dismissed["item"]), 1.0, height),
            dates=history_dates(ratings, rating_dates, seen_dates),
            trust_dates=trust_dates,
            released=released,
            hidden=hidden,
            verdicts=self.verdicts_on(self.user_ids),
        )

    def verdicts_on(self, users: Vocabulary) -> Array:
        """`Interactions.verdicts` for these users. A verdict alone makes nobody a user."""
        codes = np.zeros(len(users) + 1, np.int8)
        codes[users.numbers(self.verdicts["user"])] = self.verdicts["verdict"].map(VERDICT_CODES).to_numpy(np.int8)
        codes[users.unknown_index] = 0
        return codes

    def times(self, table: EdgeTable) -> Array | None:
        """The UTC time of each edge in that table of `interactions`, or None if the table has no dates."""
        frame = getattr(self, table)
        if "at" not in frame:
            return None
        if table == "trust":
            rows, columns = self.user_ids.numbers(frame["truster"]), self.user_ids.numbers(frame["trustee"])
        else:
            rows, columns = self.user_ids.numbers(frame["user"]), self.item_ids.numbers(frame["item"])
        order = np.lexsort((columns, rows))
        if table == "seen":
            order = order[~self.interactions.ratings.holds(rows[order], columns[order])]
        times: Array = frame["at"].dt.tz_convert(None).to_numpy("datetime64[us]")[order]
        return times


def require_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise InputError(f"Expected a Dataset, not a {type(data).__name__}. Make one with Dataset.read(ratings=...).")


def validated(frame: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    """The checked frame, with the usual type in each column. It is the same object if it had them already."""
    needed = [*kind.needed, kind.number] if kind.number else kind.needed
    if not isinstance(frame, pd.DataFrame) or not frame.columns.is_unique or not set(needed) <= set(frame):
        raise InputError(f"The {kind.name} must be a DataFrame with the columns {', '.join(needed)}. {_FIX}")
    if frame.empty and set(kind.roles) - {"at"} == set(frame) and (frame.dtypes[list(kind.ids)] == "str").all():
        return frame
    faults = Faults(f"The {kind.name} frame", "position")
    extras = [role for role in kind.extras if role in frame]
    given = (frame.reindex(columns=[*kind.roles, *extras]) if kind is ITEMS else frame).reset_index(drop=True)
    for role in (role for role in kind.roles if role in given and role != kind.number):
        wanted, noun, usual = (date, "a date", "datetime64") if role == "at" else (str, "text", "str")
        if not str(given[role].dtype).startswith(usual):
            others = {place: cell for place, cell in given[role].dropna().items() if not isinstance(cell, wanted)}
            faults.add(pd.Series(others, dtype=object).map(quoted), f"`{role}` is {{}}, which isn't {noun}".format)
    faults.refuse(_FIX)
    fixes = {role: f"To do without `{role}`, drop that column." for role in extras}
    rows = read_cells(given, kind, ReadOptions(), faults, **fixes)
    faults.add(rows[kind.ids[0]][repeated(rows, kind)], lambda cell: f"a row of {quoted(cell)} is a repeat")
    if kind is TRUST:
        faults.add(rows["truster"][rows["truster"] == rows["trustee"]], lambda cell: f"{quoted(cell)} has self-trust")
        faults.add(rows["value"][rows["value"].abs() > 1], lambda value: f"the value {value} is outside -1 to 1")
    faults.refuse(_FIX)
    roles = [role for role in kind.all_roles if role in rows]
    changed = {role: rows[role].array for role in roles if role not in frame or not rows[role].equals(given[role])}
    return frame.assign(**changed) if changed else frame


def repeated(rows: pd.DataFrame, kind: Kind) -> Mask:
    """Marks the rows that give way to another with the same ids: one with a later date, or else one further down."""
    codes = [pd.factorize(rows[role])[0] for role in kind.ids]
    keys = pd.Series(codes[0] * len(rows) + codes[-1])
    if not (np.diff(np.sort(keys)) == 0).any():
        return np.zeros(len(rows), bool)
    if "at" in rows:
        keys = keys.loc[rows["at"].reset_index(drop=True).sort_values(kind="stable", na_position="first").index]
    return keys.duplicated(keep="last").sort_index().to_numpy()
