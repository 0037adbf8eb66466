"""A Dataset as CSV files that `Dataset.read` takes back whole, and that a spreadsheet opens safely."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trustgraph._util.atomic import atomic_write
from trustgraph._util.paths import private_folder
from trustgraph.data.dataset import Dataset
from trustgraph.data.rescaling import on_scales
from trustgraph.data.table import KINDS, TEXT_KINDS, as_text
from trustgraph.errors import InputError

# A spreadsheet runs such text as a formula. Text that already has apostrophes before it gets one more, so that
# removing one always gives back the original.
_FORMULA = r"'*(?: *[=+\-@]|[\t\r\n])"
_NEEDS_QUOTES = r'[",;\t\r\n]|^[^!-~]|[^!-~]$'
_BLOCK_ROWS = 200_000
FORMAT = 2  # format 1 lacked some columns and dismissed.csv, and reads the same way
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
_HEADING = re.compile(rf"trustgraph export (\d+)(?: scale((?: {_NUMBER})+))?")


def spreadsheet_safe(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with an apostrophe before any text that a spreadsheet would run as a formula."""
    safe = frame.copy()
    for label, column in frame.items():
        if column.dtype.kind in TEXT_KINDS:
            texts = as_text(column)
            risky = texts.str.match(_FORMULA)
            if not isinstance(column.dtype, pd.StringDtype):
                column = column.astype(object)
                risky &= column.map(lambda cell: isinstance(cell, str)).astype(bool)
            safe[label] = column.mask(risky, "'" + texts)
    return safe


def unescaped(cells: pd.Series[Any]) -> pd.Series[Any]:
    """Undo `spreadsheet_safe`."""
    if cells.dtype.kind not in TEXT_KINDS:
        return cells
    texts = as_text(cells)
    escaped = texts.str.match(f"'{_FORMULA}")
    return cells.mask(escaped, texts.str.slice(1)) if escaped.any() else cells


def write_export(data: Dataset, folder: Path) -> None:
    rating, trust = on_scales(data).scales
    scales = dict.fromkeys(KINDS, ()) | {"ratings": rating or (), "trust": (trust,) if trust else ()}
    if data.verdicts.empty:
        del scales["verdicts"]
    paths = {name: folder / f"{name}.csv" for name in scales}
    try:
        if others := [path.name for path in paths.values() if path.exists() and not _is_export(path)]:
            raise InputError(
                f"{folder} has {', '.join(others)}, which no export wrote. Choose another folder, or move them first."
            )
        private_folder(folder)
        with atomic_write(*paths.values(), private=True) as files:
            for file, (name, scale) in zip(files, scales.items(), strict=True):
                file.writelines(_csv_blocks(getattr(data, name).filter(KINDS[name].all_roles), scale))
        if data.verdicts.empty and (stale := folder / "verdicts.csv").is_file() and _is_export(stale):
            stale.unlink()  # or loading the folder would bring back verdicts that were cleared
    except OSError as error:
        raise InputError(f"Can't write the export to {folder}: {error.strerror}.") from error


def _is_export(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        return export_scale(file.readline(1_000).split(","), os.fspath(path)) is not None


def _csv_blocks(frame: pd.DataFrame, scale: tuple[float, ...]) -> Iterator[bytes]:
    heading = " ".join([f"trustgraph export {FORMAT}", *["scale"] * bool(scale), *(repr(float(end)) for end in scale)])
    yield f"{','.join([*frame.columns, heading])}\n".encode()
    for start in range(0, len(frame), _BLOCK_ROWS):
        block = spreadsheet_safe(frame.iloc[start : start + _BLOCK_ROWS])
        first, *others = (_csv_cells(column) + "," for _, column in block.items())
        yield "".join((sum(others, first) + "\n").tolist()).encode()


def _csv_cells(column: pd.Series[Any]) -> pd.Series[Any]:
    """Unlike `to_csv`, this quotes text with a space at either end, which the reader would otherwise trim."""
    if column.dtype.kind == "b":
        return as_text(column).str.lower()
    if column.dtype.kind == "M":
        times = pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
        texts = pd.Series(np.datetime_as_string(times, timezone="UTC"), column.index, dtype="str")
        texts = texts.str.slice(0, 10) if column.name == "released" else texts.str.replace(".000000", "")
        return texts.where(column.notna(), "")
    if column.dtype.kind == "f":
        places, distinct = pd.factorize(column, use_na_sentinel=False)
        return pd.Series(map(repr, distinct.tolist()), dtype="str").take(places).set_axis(column.index)
    texts = as_text(column)
    return texts.mask(texts.str.contains(_NEEDS_QUOTES), '"' + texts.str.replace('"', '""') + '"')


def export_scale(headings: Sequence[str], name: str) -> tuple[float, ...] | None:
    """An export is known by the heading of an empty last column, which also carries its scale. None for other files.

    The scale of ratings is the lowest and highest; of trust, the divisor for later loads.
    """
    for found in filter(None, map(_HEADING.match, headings)):
        if int(found[1]) > FORMAT:
            raise InputError(
                f"{name} is an export of format {found[1]}, and this release reads up to {FORMAT}. Upgrade trustgraph."
            )
        return tuple(map(float, (found[2] or "").split()))
    return None
