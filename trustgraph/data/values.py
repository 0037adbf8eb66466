"""Numbers, dates, flags and verdicts from cells. Each distinct spelling is parsed once."""

import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any, Final

import numpy as np
import pandas as pd

from trustgraph.data.ids import id_fault, id_texts
from trustgraph.data.interactions import VERDICT_CODES
from trustgraph.data.options import ReadOptions
from trustgraph.data.table import NO_VALUE, TEXT_KINDS, Faults, Kind, as_text, is_blank, quoted

DATES: Final = "datetime64[us, UTC]"
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_MAYBE_THOUSANDS = r"[-+]?[1-9][0-9]{0,2},[0-9]{3}"
_YEARS = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
LARGEST_USUAL = 100.0  # rating or trust value
_YEAR_FIRST = r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]"
_YEAR_LAST = r"^([0-9]{1,2})([-/.])([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{2})\b"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"[0-9]{1,2}(?:st|nd|rd|th|\.)?"
_MONTH_NAMED = rf"(?i)^(?:[a-z]{{3,9}},? )?(?:{_DAY}[ -]{_MONTH}|{_MONTH} {_DAY}),?[ -][0-9]{{2}}"
_TWELVE_HOURS = ("%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p")
_SPREADSHEET_DAYS = (20_000, 80_000)  # 1954 to 2119
_UNIX_SECONDS = (1e8, 1e10)  # 1973 to 2286, and as long before 1970; a smaller number is more likely a count
_UNIX_1970_IN_DAYS = 25_569
_DAY_OR_YEAR = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[T ].*)?|([12][0-9]{3})(?:[.,]0+)?")
FLAGS = {  # in lower case
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}


def numeric(cells: pd.Series[Any], decimal: str | None = None) -> pd.Series[Any]:
    """Cells as floats, missing where they aren't finite numbers."""

    def parse(texts: pd.Series[Any]) -> pd.Series[Any]:
        texts = texts.str.replace("−", "-")
        if decimal:
            texts = texts.str.replace(rf"\{',' if decimal == '.' else '.'}([0-9]{{3}})\b", r"\1", regex=True)
        if decimal != ".":
            texts = texts.str.replace(",", ".")
        return texts.where(texts.str.fullmatch(_NUMBER)).astype("float64")

    exact = cells.dtype.kind in "iu" or cells.dtype == "float64"
    numbers = cells.astype("float64") if exact else _by_spelling(cells, parse)
    return numbers.where(np.isfinite(numbers))


def read_cells(cells: pd.DataFrame, kind: Kind, options: ReadOptions, faults: Faults, **fixes: str) -> pd.DataFrame:
    """The kind's columns, typed as in a Dataset. `fixes` go with a role's missing numbers, bad dates or bad flags."""
    rows = pd.DataFrame({role: read_id_cells(cells[role], role, faults) for role in kind.ids}, cells.index)
    for role in (role for role in kind.all_roles if role in cells and role not in rows):
        if role == kind.number:
            rows[role] = _read_numbers(cells[role], role, options, faults, fixes.get(role, ""))
        elif role == "at":
            rows[role] = _read_dates(cells[role], options.dayfirst, faults, fixes.get(role, ""))
        elif role == "released":
            rows[role] = _read_release_dates(cells[role], options.dayfirst, faults, fixes.get(role, ""))
        elif role == "hidden":
            rows[role] = _read_flags(cells[role], role, faults, fixes.get(role, ""))
        elif role == "verdict":
            rows[role] = _read_verdicts(cells[role], faults)
        else:
            rows[role] = as_text(cells[role]).where(~is_blank(cells[role]))
    return rows


def read_id_cells(cells: pd.Series[Any], role: str, faults: Faults) -> pd.Series[Any]:
    ids = id_texts(cells)
    faults.add(cells[ids.isna()], lambda cell: f"the {role} {id_fault(cell)}")
    return ids


def _read_numbers(cells: pd.Series[Any], what: str, options: ReadOptions, faults: Faults, fix: str) -> pd.Series[Any]:
    numbers = numeric(cells, options.decimal)
    unread = as_text(cells[numbers.isna()])
    missing = unread.str.lower().isin(NO_VALUE)
    faults.add(
        unread[~missing] if options.unrated_as_seen and what == "rating" else unread,
        lambda text: f"the {what} {quoted(text)} isn't a finite number" if text else f"the {what} is empty or NaN",
        fix if missing.any() and not options.unrated_as_seen else "",
    )
    if options.decimal is None and cells.dtype.kind in TEXT_KINDS:
        with_commas = as_text(cells).loc[lambda texts: texts.str.contains(",", regex=False)]
        if with_commas.str.fullmatch(_MAYBE_THOUSANDS).all():
            fix = "may have a decimal comma or a thousands mark: say --decimal , or --decimal ."
            faults.add(with_commas.head(1), lambda text: f"the {what} {quoted(text)} {fix}")
    return numbers


def look_like_dates(cells: pd.Series[Any]) -> bool:
    """Whether these can only be dates. A number counts if it is a Unix time from 1990 to 2040."""
    texts = as_text(cells).str.strip()
    texts = texts[texts != ""]
    unix = _unix_seconds(numeric(texts)).between(6.3e8, 2.2e9)
    written = texts.str.match(f"{_YEAR_FIRST}|{_YEAR_LAST}") | texts.str.contains(_MONTH_NAMED)
    return len(texts) > 0 and bool((unix | written).mean() > 0.5)


def _read_dates(cells: pd.Series[Any], dayfirst: bool | None, faults: Faults, fix: str) -> pd.Series[Any]:
    """Cells as UTC times. A time with no zone is taken as UTC, and an empty cell has no date."""
    if cells.dtype.kind == "M":
        dates = pd.to_datetime(cells, utc=True).astype(DATES)
    else:
        order = _is_dayfirst(as_text(cells).str.strip(), faults) if dayfirst is None else dayfirst
        dates = _by_spelling(cells, lambda distinct: _parse_dates(distinct, order))
    unread = as_text(cells[~dates.between(*_YEARS)]).str.strip()
    faults.add(unread[~unread.str.lower().isin(NO_VALUE)], lambda text: f"the date {quoted(text)} can't be read", fix)
    return dates


def release_dates(texts: Iterable[str], dayfirst: bool | None = None) -> dict[str, date]:
    """The day of each text that can be read: as written, whatever its time zone, and 1 January for a bare year.

    Without `dayfirst`, a text that could start with either the day or the month can't be read.
    """
    days, others = {}, []
    for text in set(texts):
        if found := _DAY_OR_YEAR.fullmatch(text.strip()):  # each list reads a few of these, and pandas is slow to start
            with suppress(ValueError):
                days[text] = date.fromisoformat(found[1] or f"{found[2]}-01-01")
        else:
            others.append(text)
    if others:
        spelled = (
            pd.Series(others, dtype="str")
            .str.strip()
            .str.replace(rf"(?i)^({_MONTH}),? ([0-9]{{4}})$", r"1 \1 \2", regex=True)
        )
        dates = _parse_dates(spelled, dayfirst is not False)
        if dayfirst is None and (slashed := spelled.str.match(_YEAR_LAST) & ~spelled.str.match(r"[0-9]+\.")).any():
            swapped = _parse_dates(spelled, False).where(slashed)
            dates = dates.fillna(swapped).mask(dates.notna() & swapped.notna() & (dates != swapped))
        dates = dates[dates.between(*_YEARS)]
        days |= {others[place]: time.date() for place, time in zip(dates.index, dates, strict=True)}
    return days


def _read_release_dates(cells: pd.Series[Any], dayfirst: bool | None, faults: Faults, fix: str) -> pd.Series[Any]:
    texts = as_text(cells).str.strip()
    order = _is_dayfirst(texts, faults, fix) if dayfirst is None else dayfirst
    places, distinct = pd.factorize(texts)
    days = release_dates(distinct.tolist(), order)
    dates = as_dates(map(days.get, distinct.tolist())).take(places).set_axis(cells.index)
    unread = texts[dates.isna() & ~texts.str.lower().isin(NO_VALUE)]
    faults.add(unread, lambda text: f"the release date {quoted(text)} can't be read", fix)
    return dates


def as_dates(days: Iterable[date | None]) -> pd.Series[Any]:
    """Days as a frame holds them: midnight, UTC."""
    return pd.Series(pd.DatetimeIndex(np.array([*days], "datetime64[us]"), tz="UTC"))


def _read_flags(cells: pd.Series[Any], role: str, faults: Faults, fix: str) -> pd.Series[Any]:
    words = as_text(cells).str.strip().str.lower()
    unread = cells[~words.isin([*FLAGS, *NO_VALUE])]
    faults.add(unread, lambda cell: f"`{role}` is {quoted(cell)}, which is neither true nor false", fix)
    return words.map(FLAGS).astype("boolean")


def _read_verdicts(cells: pd.Series[Any], faults: Faults) -> pd.Series[Any]:
    words = as_text(cells).str.strip().str.lower()
    faults.add(
        as_text(cells)[~words.isin(list(VERDICT_CODES))],
        lambda text: f"the verdict {quoted(text)} isn't known" if text else "the verdict is empty",
        f"Write {' or '.join(VERDICT_CODES)}, or leave the row out.",
    )
    return words


def _by_spelling(cells: pd.Series[Any], parse: Callable[[pd.Series[Any]], pd.Series[Any]]) -> pd.Series[Any]:
    places, distinct = pd.factorize(as_text(cells))
    return parse(pd.Series(distinct, dtype="str").str.strip()).take(places).set_axis(cells.index)


def _is_dayfirst(texts: pd.Series[Any], faults: Faults, fix: str = "") -> bool:
    """A part above 12 settles the order for the whole column. Dates with dots always start with the day."""
    doubtful = texts[texts.str.match(_YEAR_LAST)].drop_duplicates()
    parts = doubtful.str.extract(_YEAR_LAST)
    first, second = parts[0].astype(int), parts[2].astype(int)
    if (first > 12).any() or (second > 12).any() or (parts[1] == ".").all():
        return bool((first > 12).sum() >= (second > 12).sum())
    doubt = "may start with the day or the month: say --dayfirst or --no-dayfirst"
    faults.add(doubtful[first != second].head(1), lambda text: f"the date {quoted(text)} {doubt}", fix)
    return False


def _parse_dates(texts: pd.Series[Any], dayfirst: bool) -> pd.Series[Any]:
    def parsed(chosen: pd.Series[Any], form: str) -> pd.Series[Any]:
        return pd.to_datetime(chosen, format=form, utc=True, errors="coerce").astype(DATES)

    def year_first(parts: Any) -> str:
        day, month = (parts[1], parts[3]) if dayfirst else (parts[3], parts[1])
        century = "" if len(parts[4]) == 4 else "20" if parts[4] < "69" else "19"
        return f"{century}{parts[4]}-{month:0>2}-{day:0>2}"

    compact = texts.str.fullmatch(r"(?:19|20)[0-9]{2}[01][0-9][0-3][0-9](?:[0-9]{4}|[0-9]{6})?")
    compact |= bool(texts.str.fullmatch(r"(?:(?:19|20)[0-9]{2})?").all())  # bare years
    numbers = numeric(texts[~compact]).dropna()
    written = texts.drop(numbers.index)
    if written.str.match(_YEAR_LAST).any():
        written = written.str.replace(_YEAR_LAST, year_first, regex=True)
    written = written.str.replace(r"(?i) ?\b(?:UTC|GMT)$", "", regex=True)
    standard = parsed(written[written.str.match(r"[0-9]{4}")], "ISO8601").dropna()
    for form in _TWELVE_HOURS:  # "mixed" reads these too, but far more slowly
        standard = pd.concat([standard, parsed(written.drop(standard.index), form).dropna()])
    others = written.drop(standard.index)
    others = others[
        others.str.match(r"[0-9]{4}[-/.](?:0?[1-9]|1[0-2])[-/.][0-9]|(?:[0-9]{12}|[0-9]{14})$")
        | others.str.contains(_MONTH_NAMED)
    ]
    with warnings.catch_warnings(action="ignore"):
        spelled = parsed(others, "mixed")
    with_years = spelled[spelled.dt.year > 1]  # pandas puts a date with no year in the year 1
    dates: pd.Series[Any] = pd.concat([_counted_dates(numbers, written), standard, with_years])
    return dates.reindex(texts.index)


def _counted_dates(numbers: pd.Series[Any], written: pd.Series[Any]) -> pd.Series[Any]:
    if numbers.between(*_SPREADSHEET_DAYS).all() and written.str.lower().isin(NO_VALUE).all():
        seconds = (numbers - _UNIX_1970_IN_DAYS) * 86_400
    else:
        seconds = _unix_seconds(numbers).loc[lambda seconds: seconds.abs().between(*_UNIX_SECONDS)]
    return pd.to_datetime((seconds * 1e6).round().astype("int64"), unit="us", utc=True).astype(DATES)


def _unix_seconds(numbers: pd.Series[Any]) -> pd.Series[Any]:
    """Unix times come in seconds, or in thousandths, millionths or billionths of one. Their size shows which."""
    return numbers / 1000.0 ** np.digitize(numbers.abs(), [1e11, 1e14, 1e17])
