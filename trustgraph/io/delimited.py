"""Separated text as cells, each row indexed by the line that it starts on."""

import csv
import re
import sys
from collections import Counter
from io import StringIO
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustgraph._util import limits
from trustgraph.data.options import ReadOptions
from trustgraph.data.table import Table
from trustgraph.errors import InputError
from trustgraph.io.headings import TOP_ROWS, names_columns

_SEPARATORS = ("\t", "::", ";", "|", ",", " ")
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 200_000
_PREAMBLE = re.compile(r"(?:(?:[#%]+(?:[ \t][^\r\n]*)?|[ \t]*|sep=(?P<separator>[^\r\n]))(?:\r\n?|\n))*+")
csv.field_size_limit(sys.maxsize)  # the whole file is in memory already


def text_table(text: str, name: str, options: ReadOptions) -> Table:
    """Every cell is text. Blank rows stay, and comment lines at the top go."""
    preamble = _PREAMBLE.match(text)
    assert preamble is not None
    comments, text = preamble[0].splitlines(), text[preamble.end() :]
    stated = options.separator or preamble["separator"]
    separator = _SPELLED.get(stated, stated) if stated else _likely_separator(text, name)
    sizes = [len(row) for row in _sample(text, separator)] or [1]
    first_line, heading = len(comments) + 1, "".join(comments[-1:]).lstrip("#% \t")
    if any(len(row) == max(sizes) and names_columns(row) for row in _sample(heading, separator)):
        text, first_line = f"{heading}\n{text}", first_line - 1

    rows, lines = _rows(text, separator, options.quoting, first_line, name)
    starts, lengths = rows.offsets.to_numpy()[:-1], rows.value_lengths().to_numpy()
    if (widest := int(lengths.max(initial=0))) > limits.COLUMNS:
        raise InputError(f"{name} has {widest:,} columns, and the limit is {limits.COLUMNS:,}. A row holds one pair.")
    # One column more than the first rows have shows any later row that is too long.
    width = min(widest, max(*sizes, lengths[:_SAMPLE_ROWS].max(initial=0)) + 1)
    columns = (rows.values.take(pa.array(starts + place, mask=lengths <= place)) for place in range(width))
    cells = pd.DataFrame({place: pd.array(column.fill_null(""), "str") for place, column in enumerate(columns)}, lines)
    return Table(name, cells, width=int(np.bincount(sizes).argmax()))


def _rows(text: str, separator: str, quoting: str | None, first_line: int, name: str) -> tuple[Any, Any]:
    """The rows as an Arrow array of lists, and the line that each starts on."""
    if quoting == "none" or len(separator) > 1 or ('"' not in text and quoting != "backslash"):
        rows = _unquoted_rows(text, separator)
        return rows, range(first_line, first_line + len(rows))
    # Many tab-separated files know no quoting, so there a quote may be part of the text.
    doubtful = separator == "\t" and quoting is None and not re.match(r'"[^"\t]*"\t', text)
    reader = _reader(text if quoting == "backslash" else _without_padding(text, separator), separator, quoting, True)
    cells, offsets, ends = list[str](), [0], [0]
    try:
        for row in reader:
            cells += row
            offsets.append(len(cells))
            ends.append(reader.line_num)
    except csv.Error as error:
        if doubtful and not re.search(r'["\\]"', text):
            return _rows(text, separator, "none", first_line, name)
        raise InputError(
            f"{name}, line {first_line + ends[-1]}: a quote opens a cell and doesn't close at its end ({error}). "
            + ('For quotes written as \\", say --quoting backslash. ' if '\\"' in text and not quoting else "")
            + 'If quotes are part of the text, say --quoting none. Or quote the whole cell: "The ""Best"" Years".'
        ) from error
    if doubtful and len(spanning := np.flatnonzero(np.diff(ends) > 1)):
        lengths = _unquoted_rows(text, separator).value_lengths().to_numpy()
        for place in spanning:
            if (lengths[ends[place] : ends[place + 1]] >= offsets[place + 1] - offsets[place]).sum() > 1:
                raise InputError(
                    f"{name}, line {first_line + ends[place]}: a quote opens a cell that takes in whole rows. "
                    "If quotes are part of the text, say --quoting none. If that is one cell, say --quoting double."
                )
    return pa.LargeListArray.from_arrays(offsets, pa.array(cells, pa.large_string())), np.add(ends[:-1], first_line)


def _unquoted_rows(text: str, separator: str) -> Any:
    """Arrow makes no Python objects, so this is much faster than the csv module."""
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    lines = pc.split_pattern(pa.array([text.rstrip("\n")], pa.large_string()), "\n").values
    if separator == " ":
        return pc.ascii_split_whitespace(pc.utf8_trim_whitespace(lines))
    rows = pc.split_pattern(lines, separator)
    return pa.ListArray.from_arrays(rows.offsets, pc.utf8_trim_whitespace(rows.values))


def _reader(text: str, separator: str, quoting: str | None = None, strict: bool = False) -> Any:
    file, escape = StringIO(text, newline=""), "\\" if quoting == "backslash" else None
    return csv.reader(file, delimiter=separator, escapechar=escape, skipinitialspace=True, strict=strict)


def _sample(text: str, separator: str) -> list[list[str]]:
    head = text[:_SAMPLE_CHARACTERS]
    head = head.replace("\t", " ") if separator == " " else head
    rows = _reader(head, separator) if len(separator) == 1 else (line.split(separator) for line in head.splitlines())
    return [list(filter(None, row)) if separator == " " else row for row in islice(filter(any, rows), _SAMPLE_ROWS)]


def _likely_separator(text: str, name: str) -> str:
    """The one that reveals a header, or else the one that cuts the most rows into equally many cells."""
    samples = {separator: _sample(text, separator) for separator in _SEPARATORS}
    for place in range(TOP_ROWS):
        for separator, rows in samples.items():
            row = rows[place] if place < len(rows) and separator != " " else []
            if names_columns(row) and not re.search(r"[\t;|,]", "".join(row)):
                return separator
    widths = {separator: Counter(len(row) for row in rows if len(row) > 1) for separator, rows in samples.items()}
    evenness = {mark: max(widths[mark].values(), default=0) / max(len(rows), 1) for mark, rows in samples.items()}
    if (best := max(evenness.values())) == 0:
        return ","
    rivals = [separator for separator in _SEPARATORS if evenness[separator] == best]
    if rivals == [" "]:  # spaces are common within cells, so they don't win by a bad row or two
        rivals = [separator for separator in _SEPARATORS if evenness[separator] >= best / 2]
    if "," in rivals and any(_commas_are_decimal(samples[other]) for other in rivals if other != ","):
        rivals.remove(",")
    if rivals[0] in (";", "|") and len(set(rivals) - {" "}) > 1:
        raise InputError(f"{name} could be split at {rivals[0]!r} or at {rivals[1]!r}. Say which with --separator.")
    return rivals[0]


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
