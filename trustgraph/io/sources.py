"""A Table from a frame, or from a file in any of the formats."""

import json
import os
import re
import warnings
from contextlib import suppress
from io import BytesIO, StringIO

import pandas as pd
import pyarrow as pa

from trustgraph.data.dataset import Source
from trustgraph.data.options import ReadOptions
from trustgraph.data.table import Faults, Table
from trustgraph.errors import InputError
from trustgraph.io.delimited import text_table
from trustgraph.io.export import export_scale
from trustgraph.io.unpacking import ZIP, file_bytes

_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    rb"%%MatrixMarket": "a Matrix Market file, which scipy.io.mmread opens",
    rb"MATLAB \d\.\d MAT": "a MATLAB .mat file, which scipy.io.loadmat opens",
    rb"\x93NUMPY|\x89HDF|\x80[\x04\x05]\x95|SQLite format 3\0": "a NumPy, HDF5, pickle or SQLite file",
}
_EXCEL_DIGITS = 15


def open_table(source: Source, kind: str, options: ReadOptions) -> Table:
    if isinstance(source, pd.DataFrame):
        return _frame_table(source, f"The {kind} frame", "position", first=0)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Give the {kind} as a path or a DataFrame, not as a {type(source).__name__}.")
    name = source_name(source)
    return table_of(file_bytes(os.fspath(source), name), name, kind, options)


def source_name(path: str | os.PathLike[str]) -> str:
    return "Standard input" if path == "-" else os.fspath(path)


def table_of(content: bytes, name: str, kind: str, options: ReadOptions) -> Table:
    if content.startswith(ZIP):
        return _sheet_table(content, name, kind, options.sheet)
    for signature, form in _OTHER_FORMATS.items():
        if re.match(signature, content):
            raise InputError(f"{name} is {form}. Save it as CSV or a plain .xlsx, with one pair on each row.")
    if content.startswith(b"PAR1\x15"):
        try:
            return _frame_table(pd.read_parquet(BytesIO(content), dtype_backend="numpy_nullable"), name, "row")
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{name} is a damaged Parquet file: {error}") from error
    text = decoded(content, name, options.encoding)
    if re.match(r'\s*\[\s*(\{\s*"|\]\s*$)|(?:(?:#|//|```).*\n)*\s*\{\s*"', text):
        return _json_table(text, name)
    return text_table(text, name, options)


def decoded(content: bytes, name: str, encoding: str) -> str:
    fix = "Save it as UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16."
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is no known text encoding.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: this isn't {encoding} text. {fix}") from error
    if "\0" in text and export_scale(text[:1_000].split(","), name) is None:  # a title from the graph may hold one
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name}, line {line}: a zero byte shows that this isn't {encoding} text. {fix}")
    return text


def _frame_table(frame: pd.DataFrame, name: str, unit: str, first: int = 1) -> Table:
    numbered = all(isinstance(label, int) for label in frame.columns)
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame, numbered = frame.reset_index(allow_duplicates=True), False
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(first, first + len(frame)))
    return Table(name, cells, unit, None if numbered else [str(label) for label in frame.columns])


def _sheet_table(content: bytes, name: str, kind: str, wanted: str | None) -> Table:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles that openpyxl drops
            sheets = pd.read_excel(BytesIO(content), None, header=None, dtype=object, na_filter=False)
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise InputError(f"{name} is a damaged Excel file: {error}") from error
    filled = [title for title, cells in sheets.items() if not cells.empty]
    titles = [title for title in filled if sheets[title].shape[1] > 1] or filled or list(sheets)[:1]  # not a read-me
    if wanted is not None or len(titles) > 1:
        titles = [title for title in sheets if title.strip().lower() == (wanted or kind).strip().lower()]
    if len(titles) != 1:
        raise InputError(f"{name} has the sheets {', '.join(map(repr, sheets))}. Choose one of them with --sheet.")
    cells = sheets[titles[0]]
    tidied = [[_sheet_cell(cell) for cell in row] for row in cells.to_numpy()]
    return Table(name, pd.DataFrame(tidied, cells.index + 1, dtype=object), "row")


class _Rounded(float):
    """A number with more digits than a spreadsheet keeps. It can't be an id."""

    def is_integer(self) -> bool:
        return False


def _sheet_cell(cell: object) -> object:
    if isinstance(cell, int) and abs(cell) >= 10**_EXCEL_DIGITS:
        return _Rounded(cell)
    return cell.strip() if isinstance(cell, str) else cell


def _json_table(text: str, name: str) -> Table:
    """Of a list of objects, or of one object on each line."""
    if text.lstrip().startswith("["):
        try:
            unit, records = "record", dict(enumerate(json.loads(text), 1))
        except json.JSONDecodeError as error:
            raise InputError(f"{name}, line {error.lineno}: this isn't valid JSON ({error.msg}).") from error
    else:
        unit, records = "line", {n: line for n, line in enumerate(StringIO(text, newline=None), 1) if line.strip()}
        for number, line in records.items():
            with suppress(ValueError, RecursionError):
                records[number] = json.loads(line)
    faults = Faults(name, unit)
    others = pd.Series("", [place for place, record in records.items() if not isinstance(record, dict)])
    faults.add(others, lambda _: "this isn't one whole JSON object")
    faults.refuse("Give one object for each row: one on each line, or all in one list.")
    # As objects, so that one missing value doesn't turn a column of long whole numbers into floats.
    table = _frame_table(pd.DataFrame(list(records.values()), dtype=object), name, unit)
    return table._replace(cells=table.cells.set_axis(list(records)))
