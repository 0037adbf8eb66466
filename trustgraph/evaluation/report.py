"""An evaluation as one HTML page that needs no network and runs no script."""

import json
from base64 import b64encode
from html import escape
from importlib.resources import files
from io import BytesIO
from os import PathLike
from pathlib import Path
from string import Template
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from trustgraph._util.atomic import atomic_write
from trustgraph._util.progress import task
from trustgraph.errors import InputError
from trustgraph.evaluation.conclusion import conclusion
from trustgraph.evaluation.figures import NARROW, WIDE, Plot
from trustgraph.evaluation.glossary import MEANINGS
from trustgraph.evaluation.network_plots import network_plots
from trustgraph.evaluation.plots import plots
from trustgraph.evaluation.result import Evaluation
from trustgraph.evaluation.sections import Section, sections

FOLDED_FROM = 21  # rows
LONG_WORD = 30  # letters: one so long may be broken anywhere
NARROW_UP_TO = "860px"


def write_report(result: Evaluation, path: str | PathLike[str]) -> None:
    with task("Drawing the report"):
        page = _page(result)
    try:
        with atomic_write(Path(path).expanduser()) as (file,):
            file.write(page.encode())
    except OSError as error:
        raise InputError(f"Can't write the report to {path}: {error.strerror}.") from error


def _page(result: Evaluation) -> str:
    data = result.data
    settings = pd.DataFrame({"model": result["label"], "settings": [json.dumps(each) for each in result["settings"]]})
    facts = [(name, str(value)) for name, value in result.flat_record().items() if value is not None]
    record = pd.DataFrame(facts, columns=["name", "value"])
    findings = "".join(
        f"<h3>{escape(headline)}</h3><ul>{''.join(f'<li>{escape(each)}</li>' for each in details)}</ul>"
        for headline, details in conclusion(result)
    )
    summary = (
        f"{len(data.user_ids):,} users, {len(data.item_ids):,} items, {len(data.ratings):,} ratings and "
        f"{len(data.trust):,} trust edges. Split: {result.record['split']}. Seed: {result.record['seed']}."
    )
    parts = [
        f'<section id="conclusion"><h2>Conclusion</h2>{findings}</section>',
        f"<p>{escape(summary)}</p>",
        *(f'<p class="note">{escape(note)}</p>' for note in result.notes),
        *map(_table, sections(result, in_full=True)),
        *map(_picture, [*plots(result), *network_plots(data.interactions, result.record["seed"])]),
        _table(Section("Settings", "Every setting of each model.", settings)),
        _table(Section("Record", "The same data, settings and seed give the same figures.", record)),
    ]
    template = Template(files("trustgraph.evaluation").joinpath("report.html").read_text("utf-8"))
    return template.substitute(narrow=NARROW_UP_TO, body="\n".join(parts))


def _table(section: Section) -> str:
    table = section.table
    kinds = [f' class="{_kind(column)}" data-column="{escape(str(name))}"' for name, column in table.items()]
    head = "".join(f"<th{kind}>{escape(name)}</th>" for kind, name in zip(kinds, table.columns, strict=True))
    rows = (
        "<tr>" + "".join(f"<td{kind}>{_cell(value)}</td>" for kind, value in zip(kinds, row, strict=True)) + "</tr>"
        for row in table.itertuples(index=False)
    )
    html = f'<div class="wide"><table><thead><tr>{head}</tr></thead><tbody>{"".join(rows)}</tbody></table></div>'
    if len(table) >= FOLDED_FROM:
        html = f"<details><summary>Show {len(table):,} rows</summary>{html}</details>"
    if terms := "".join(
        f"<dt>{name}</dt><dd>{escape(MEANINGS[name])}</dd>" for name in table.columns if name in MEANINGS
    ):
        html += f"<dl>{terms}</dl>"
    return _titled(section.title, section.legend, html)


def _kind(column: pd.Series[Any]) -> str:
    if column.dtype.kind in "iuf":
        return "number"
    return "long" if column.astype("str").str.contains(rf"\S{{{LONG_WORD}}}").any() else "text"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "–" if pd.isna(value) else f"{value:.4f}" if value == 0 or abs(value) >= 0.001 else f"{value:.1e}"
    return f"{value:,}" if type(value) is int else escape(str(value))


def _picture(plot: Plot) -> str:
    """It is drawn twice, since shrinking the wide one for a phone would shrink its text."""
    narrow = f'<source media="(max-width: {NARROW_UP_TO})" srcset="{_address(plot.draw(NARROW))}">'
    wide = f'<img alt="{escape(plot.title)}" src="{_address(plot.draw(WIDE))}">'
    return _titled(plot.title, plot.legend, f"<picture>{narrow}{wide}</picture>")


def _address(figure: Figure) -> str:
    drawing = BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{b64encode(drawing.getvalue()).decode()}"


def _titled(title: str, legend: str, html: str) -> str:
    return f"<section><h2>{escape(title)}</h2><p>{escape(legend)}</p>{html}</section>"
