"""Results go to standard output; progress and notes go to standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
lazy import json

import click
lazy import pandas as pd
lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress, TimeElapsedColumn

lazy from trustgraph._util.progress import Advance
lazy from trustgraph.io.export import spreadsheet_safe

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: chr(code).encode("unicode_escape").decode() for code in _CONTROLS}


def plain(text: str) -> str:
    """Users' text with its control characters spelled out, so that it can't drive the terminal."""
    return text.translate(_ESCAPES)


def say(text: str, err: bool = False) -> None:
    click.echo("\n".join(plain(line) for line in text.split("\n")), err=err)


def note(text: str) -> None:
    say(text, err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=str))


def print_rows(frame: pd.DataFrame, output_format: str) -> None:
    print_blocks([frame], output_format)


def print_blocks(frames: Iterable[pd.DataFrame], output_format: str) -> None:
    """Print frames with the same columns as one table, each as soon as it arrives."""
    if output_format == "json":
        _print_json_rows(frames)
        return
    for number, frame in enumerate(frames):
        if output_format == "csv":
            text = spreadsheet_safe(frame).to_csv(index=False, header=not number, lineterminator="\n")
            click.echo(text, nl=False, color=True)  # `color` keeps click from editing escape codes out of ids
        else:
            click.echo(_table(frame, header=not number))


def _print_json_rows(frames: Iterable[pd.DataFrame]) -> None:
    opening = "["
    for frame in frames:
        if len(frame):
            rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
            click.echo(opening + json.dumps(rows, default=str)[1:-1], nl=False)
            opening = ",\n"
    click.echo("[]" if opening == "[" else "]")


def _table(frame: pd.DataFrame, header: bool) -> str:
    """Aligned text that never cuts an id short. rich's tables take a millisecond a row."""
    columns = []
    for name, column in frame.items():
        cells = [str(name)] + [_cell(value) for value in column.astype(object).where(column.notna(), "")]
        widths = list(map(cell_len, cells))
        widest = max(widths)
        pattern = "{1}{0}" if column.dtype.kind in "iuf" else "{0}{1}"
        columns.append(
            [pattern.format(cell, " " * (widest - width)) for cell, width in zip(cells, widths, strict=True)]
        )
    return "\n".join(["  ".join(row).rstrip() for row in zip(*columns, strict=True)][0 if header else 1 :])


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or abs(value) >= 0.001 else f"{value:.1e}"
    return plain(str(value))


class ProgressDisplay:
    """Bars on a terminal; elsewhere, one line for each outermost stage."""

    def __init__(self) -> None:
        self.depth = 0
        self.last = ""  # work done in blocks reports each of them
        self.bars: Progress | None = None

    @contextmanager
    def __call__(self, description: str, total: int | None) -> Iterator[Advance]:
        with ExitStack() as stack:
            stack.callback(lambda: setattr(self, "depth", self.depth - 1))
            self.depth += 1
            if not sys.stderr.isatty():
                if self.depth == 1 and description != self.last:
                    self.last = description
                    note(f"{description}...")
                yield lambda steps: None
                return
            if self.bars is None:
                columns = *Progress.get_default_columns()[:3], TimeElapsedColumn()
                display = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
                self.bars = stack.enter_context(display)
                stack.callback(setattr, self, "bars", None)
            bars = self.bars
            bar = bars.add_task(escape(description), total=total)
            stack.callback(bars.remove_task, bar)
            yield lambda steps: bars.advance(bar, steps)
