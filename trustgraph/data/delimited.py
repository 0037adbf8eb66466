"""Separated text as cells, each row indexed by the line that it starts on."""

from __future__ import annotations

import csv
import re
from collections import Counter
from io import BytesIO, StringIO
from itertools import islice

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from trustgraph import limits
from trustgraph.data.headings import TOP_ROWS, names_columns
from trustgraph.data.options import ReadOptions
from trustgraph.errors import InputError

_SEPARATORS = ("\t", "::", ";", "|", ",", " ")
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
_STAND_IN = "\x1f"  # for a separator that the fast readers can't take
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 2_000_000
_PREAMBLE = re.compile(r"(?:(?:[#%]+(?:[ \t][^\r\n]*)?|[ \t]*|sep=(?P<separator>[^\r\n]))(?:\r\n?|\n))*+")


def split_cells(text: str, name: str, options: ReadOptions) -> pd.DataFrame:
    """Every cell is text. Blank rows stay, and comment lines at the top go."""
    preamble = _PREAMBLE.match(text)
    assert preamble is not None
    comments, text = preamble[0].splitlines(), text[preamble.end() :]
    stated = options.separator or preamble["separator"]
    separator = _SPELLED.get(stated, stated) if stated else _likely_separator(text, name)
    width = max(map(len, _sample(text, separator)), default=1)
    if width > limits.COLUMNS:
        raise InputError(
            f"{name} has {width:,} columns, and the limit is {limits.COLUMNS:,}. Give one pair on each row."
        )
    first_line = len(comments) + 1
    if comments and _is_header(heading := comments[-1].lstrip("#% \t"), separator, width):
        text, first_line = f"{heading}\n{text}", first_line - 1

    text, delimiter, has_quotes = _prepared(text, separator)
    if has_quotes:
        text = _without_padding(text, delimiter)
    starts = _row_starts(text, delimiter, first_line, name) if has_quotes else None
    try:
        cells = _even_rows(text, delimiter, has_quotes, width)
    except pa.ArrowInvalid:
        cells = _ragged_rows(text, delimiter, has_quotes, width + 1)
    columns = {place: cells[label] if has_quotes else cells[label].str.strip() for place, label in enumerate(cells)}
    return pd.DataFrame(columns).set_axis(starts or range(first_line, first_line + len(cells)))


def _even_rows(text: str, delimiter: str, has_quotes: bool, width: int) -> pd.DataFrame:
    """Arrow's reader makes no Python objects, so it is much the faster. It takes only rows of one width."""
    labels = list(map(str, range(width)))
    cells: pd.DataFrame = arrow_csv.read_csv(
        pa.BufferReader(text.encode()),
        arrow_csv.ReadOptions(column_names=labels),
        arrow_csv.ParseOptions(
            delimiter=delimiter, quote_char=has_quotes and '"', newlines_in_values=has_quotes, ignore_empty_lines=False
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(labels, pa.large_string())),
    ).to_pandas()
    return cells


def _ragged_rows(text: str, delimiter: str, has_quotes: bool, width: int) -> pd.DataFrame:
    """Rows padded or cut to a width. One more than that of the first rows shows any later row that is too long."""
    return pd.read_csv(
        BytesIO(f"{delimiter.join(map(str, range(width)))}\n{text}".encode()),
        sep=delimiter,
        usecols=range(width),
        index_col=False,
        dtype="str",
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE,
    )


def _prepared(text: str, separator: str) -> tuple[str, str, bool]:
    """The text with a one-character delimiter, that delimiter, and whether quotes enclose any cell."""
    if len(separator.encode()) > 1:
        return text.replace(separator, _STAND_IN), _STAND_IN, False
    has_quotes = '"' in text
    return text.replace("\t", " ") if separator == " " and not has_quotes else text, separator, has_quotes


def _sample(text: str, separator: str) -> list[list[str]]:
    head, delimiter, has_quotes = _prepared(text[:_SAMPLE_CHARACTERS], separator)
    reader = csv.reader(
        StringIO(head, newline=""),
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE,
    )
    rows: list[list[str]] = []
    try:
        rows.extend(islice(filter(any, reader), _SAMPLE_ROWS))
    except csv.Error:
        return rows  # a quote that never closes, which `_row_starts` reports if this is the separator
    return [[cell for cell in row if cell] for row in rows] if separator == " " else rows


def _is_header(line: str, separator: str, width: int) -> bool:
    return any(len(row) == width and names_columns(row) for row in _sample(line, separator))


def _likely_separator(text: str, name: str) -> str:
    """The one that reveals a header, or else the one that cuts the most rows into equally many cells."""
    samples = {separator: _sample(text, separator) for separator in _SEPARATORS}
    for place in range(TOP_ROWS):
        for separator, rows in samples.items():
            row = rows[place] if place < len(rows) and separator != " " else []
            if names_columns(row) and not re.search(r"[\t;|,]", "".join(row)):
                return separator
    evenness = {separator: _evenness(rows) for separator, rows in samples.items()}
    best = max(evenness.values())
    if best == 0:
        return ","
    rivals = [separator for separator in _SEPARATORS if evenness[separator] == best]
    if rivals == [" "]:  # spaces are common within cells, so they don't win by a bad row or two
        rivals = [separator for separator in _SEPARATORS if evenness[separator] >= best / 2]
    if "," in rivals and any(_commas_are_decimal(samples[other]) for other in rivals if other != ","):
        rivals.remove(",")
    if rivals[0] in (";", "|") and len(set(rivals) - {" "}) > 1:
        raise InputError(f"{name} could be split at {rivals[0]!r} or at {rivals[1]!r}. Say which with --separator.")
    return rivals[0]


def _evenness(rows: list[list[str]]) -> float:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values()) / len(rows) if widths else 0


def _commas_are_decimal(rows: list[list[str]]) -> bool:
    with_commas = [(place, cell) for row in rows for place, cell in enumerate(row) if "," in cell]
    return all(place >= 2 and re.fullmatch(r"[-+]?\d*,\d+\s*", cell) for place, cell in with_commas)


def _without_padding(text: str, delimiter: str) -> str:
    """Spaces around a cell are layout. Those inside its quotes are its own."""
    spaces = " \t\xa0".replace(delimiter, "")
    edges = (delimiter, "\n", "\r")
    padded = any(space + edge in text or edge + space in text for space in spaces for edge in edges)
    if delimiter == " ":
        return re.sub(r"(?m) +(?=\r?$)", "", text) if '" \n' in text or '" \r' in text else text
    if not padded and text[-1] not in spaces:
        return text
    pad, inner = f"[{spaces}]", f"[^{re.escape(delimiter)}\r\n]"
    opening = rf'(?<!{inner})(?:{pad}*+("(?:[^"]++|"")*+"){pad}*+|{pad}++)'
    return re.sub(rf"{opening}|(?<!{pad}){pad}++(?!{inner})", r"\1", text)


def _row_starts(text: str, delimiter: str, first_line: int, name: str) -> list[int]:
    """The fast readers neither count the lines within quotes nor mind a stray quote, which can swallow rows."""
    reader = csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    starts = [first_line]
    try:
        starts.extend(first_line + reader.line_num for _row in reader)
    except csv.Error as error:
        raise InputError(
            f"{name}, line {starts[-1]}: a quote opens a cell and doesn't close at its end ({error}). "
            'Put the whole cell in quotes, and double the quotes inside it: "The ""Best"" Years".'
        ) from error
    return starts[:-1]
