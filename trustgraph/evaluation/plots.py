"""The report's figures of the models."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from math import ceil
from textwrap import fill
from typing import NamedTuple

import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from trustgraph.data.table import counted
from trustgraph.evaluation.differences import SIGNS, Difference, between
from trustgraph.evaluation.figures import INK, RED, Layout, Plot, dress
from trustgraph.evaluation.result import Evaluation
from trustgraph.evaluation.sections import of_rating_models
from trustgraph.evaluation.significance import ALL_PAIRS, BOTH_COVER

LABEL_LETTERS = 26  # in a line
LETTER = 0.09  # inches
SWEPT = (
    ("rmse", ALL_PAIRS, "RMSE on all pairs"),
    ("rmse", BOTH_COVER, "RMSE on pairs both cover"),
    ("ndcg", None, "nDCG"),
)


class Curve(NamedTuple):
    """A measure at each of a setting's values, less that at one of them."""

    name: str
    reference: float
    differences: list[Difference]


def plots(result: Evaluation) -> Iterator[Plot]:
    if "ndcg" in result.by_date and result.by_date["date"].nunique() > 1:
        days = f"{result.record['horizon']:g} days"
        legend = f"The top 10s made at each date, judged on the next {days}. Higher is better."
        yield Plot("nDCG by date", legend, partial(by_date, result.by_date))
    views = result.views[of_rating_models(result, result.views)]
    if "rmse" in views and views["rmse"].notna().any():
        legend = "RMSE on all of each view's pairs. Further left is better. Each panel has its own scale."
        yield Plot("Models by view", legend, partial(by_view, views))
    for (model, setting), rows in sweeps(result).items():
        if curves := list(curves_of(result, rows)):
            name = "α" if setting == "alpha" else setting
            legend = (
                f"{model}, with its other settings fixed. Each point is the difference from one value of {name}, in a "
                "band that is its 95% interval. Where the band holds the dashed line, the difference may be chance."
            )
            title = f"{curves[0].name.split()[0]} against {name}"
            yield Plot(title, legend, partial(against, name, rows["value"].tolist(), curves))


def by_date(rows: pd.DataFrame, layout: Layout) -> Figure:
    figure, (axes,) = layout.panels(1, 3.2 + 0.22 * ceil(rows["label"].nunique() / layout.across))
    for (label, own), marker in zip(rows.groupby("label", sort=False), cycle("os^Dv<>"), strict=False):
        axes.plot(pd.to_datetime(own["date"], format="ISO8601"), own["ndcg"], marker=marker, label=label)
    locator = AutoDateLocator(minticks=2, maxticks=2 + round(layout.width))  # type: ignore[no-untyped-call]
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.set_ylabel("nDCG@10")
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside lower center", frameon=False, ncols=layout.across)
    dress(axes, "")
    return figure


def by_view(views: pd.DataFrame, layout: Layout) -> Figure:
    filled = list(views[views["pairs"] > 0].groupby("view", sort=False))
    labels = [fill(label, LABEL_LETTERS) for label in views["label"].unique()]
    lines = 1 + max(label.count("\n") for label in labels)
    figure, panels = layout.panels(len(filled), 0.85 + (0.06 + 0.15 * lines) * len(labels), sharey=True)
    for axes, (view, rows) in zip(panels, filled, strict=True):
        axes.plot(rows["rmse"], range(len(labels)), "o", color=INK)
        axes.set_yticks(range(len(labels)), labels, parse_math=False, fontsize=9)
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.margins(x=0.15)
        axes.locator_params(axis="x", nbins=2)
        axes.ticklabel_format(axis="x", useOffset=False)
        dress(axes, f"{view}\n{counted(rows['pairs'].iloc[0], 'pair')}")
    return figure


def sweeps(result: pd.DataFrame) -> dict[tuple[str, str], pd.DataFrame]:
    """For each model and numeric setting that varies, the longest run of rows that differ in nothing else."""
    runs = defaultdict(list)
    for row, (model, settings) in enumerate(zip(result["model"], result["settings"], strict=True)):
        for name, value in settings.items():
            if type(value) in (int, float):
                runs[model, name, repr(settings | {name: None})].append((value, row))
    found: dict[tuple[str, str], pd.DataFrame] = {}
    for (model, name, _), run in sorted(runs.items(), key=lambda entry: len(entry[1])):
        if len(run := sorted(dict(run).items())) > 1:
            values, rows = zip(*run, strict=True)
            found[model, name] = result.iloc[list(rows)].assign(value=values)
    return found


def curves_of(result: Evaluation, rows: pd.DataFrame) -> Iterator[Curve]:
    """The reference is the best value that was tested against all the others."""
    for measure, on, name in SWEPT:
        if measure not in rows or rows[measure].isna().all():
            continue
        if measure == "rmse" and not of_rating_models(result, rows).all():
            continue
        best_first = rows.sort_values(measure, ascending=SIGNS[measure] > 0, kind="stable")
        for reference, value in zip(best_first["label"], best_first["value"], strict=True):
            itself = Difference(measure, 0, 0, 0, 1, 0)
            found = [
                itself if each == reference else between(result, each, reference, measure, on) for each in rows["label"]
            ]
            if all(found):
                yield Curve(name, value, [*filter(None, found)])
                break


def against(setting: str, values: list[float], curves: list[Curve], layout: Layout) -> Figure:
    """The values are evenly spaced, as a sweep's are often powers of ten."""
    figure, panels = layout.panels(len(curves), 3)
    names, places = [f"{value:g}" for value in values], range(len(values))
    room = layout.width / min(len(curves), layout.across) - 1.2  # inches
    crowded = LETTER * (max(map(len, names)) + 1) * len(names) > room
    step = ceil(2 * LETTER * len(names) / room)
    for axes, (name, reference, tests) in zip(panels, curves, strict=True):
        low, high = [test.low for test in tests], [test.high for test in tests]
        axes.fill_between(places, low, high, color=INK, alpha=0.18, linewidth=0)
        axes.axhline(0, color=RED, linestyle="--", linewidth=1)
        axes.plot(places, [test.difference for test in tests], "o-", color=INK)
        axes.set_xticks(places[::step], names[::step], rotation=90 if crowded else 0)
        axes.set(xlabel=setting, ylabel=f"difference from {reference:g}")
        axes.ticklabel_format(axis="y", useOffset=False)
        dress(axes, f"{name}\n{'lower' if SIGNS[tests[0].measure] > 0 else 'higher'} is better")
    return figure
