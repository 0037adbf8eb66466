"""The report's figures. They are drawn without pyplot, so no window opens and no global state changes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle
from math import ceil

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from trustgraph._util.arrays import Indices
from trustgraph.data.interactions import Interactions
from trustgraph.evaluation.result import Evaluation
from trustgraph.evaluation.sections import of_rating_models
from trustgraph.trust.clusters import clusterings
from trustgraph.trust.inference import Inference, default_strength

WIDTH = 10.0  # inches
INK = "#2a6f97"
RADII, GRID_RADIUS = (1, 2, 3), 2
LARGEST_CLUSTERS = 10
GRID_USERS, GRID_CLUSTERS = 240, 8
FARTHEST = 6.0


def plots(result: Evaluation) -> Iterator[tuple[str, str, Figure]]:
    """Each figure, after its title and its legend."""
    if "ndcg" in result.by_date and result.by_date["date"].nunique() > 1:
        legend = f"The top 10s made at each date, judged on the next {result.record['horizon']:g} days."
        yield "nDCG by date", legend, by_date(result.by_date)
    views = result.views[of_rating_models(result, result.views)]
    if views["rmse"].notna().any():
        yield "Models by view", "RMSE on all of each view's pairs. Further left is better.", by_view(views)
        for (model, setting), rows in sweeps(result[of_rating_models(result, result)]).items():
            name = "α" if setting == "alpha" else setting
            legend = f"{model}, with its other settings fixed. The comparisons tell what is more than noise."
            yield f"RMSE against {name}", legend, against(name, rows)
    interactions, seed = result.data.interactions, result.record["seed"]
    if len(interactions.trusted.indices):
        strength = default_strength(interactions)
        labels = {radius: clusterings(interactions, strength, radius, seed)[0, :-1] for radius in RADII}
        yield "Cluster sizes", f"The largest clusters at strength {strength}.", cluster_sizes(labels)
        yield (
            "Trust distance",
            f"-ln P from each row's user to each column's, for a sample from each of the largest clusters at radius "
            f"{GRID_RADIUS}, and then from the rest of the network. Dark is near.",
            distance_grid(interactions, Inference(interactions, strength, seed=seed), labels[GRID_RADIUS], seed),
        )


def by_date(rows: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.8), layout="constrained")
    axes = figure.subplots()
    for (label, own), marker in zip(rows.groupby("label", sort=False), cycle("os^Dv<>"), strict=False):
        axes.plot(pd.to_datetime(own["date"], format="ISO8601"), own["ndcg"], marker=marker, label=label)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    axes.set_ylabel("nDCG@10")
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside right upper", frameon=False)
    _dress(axes, "")
    return figure


def by_view(views: pd.DataFrame) -> Figure:
    filled = list(views[views["pairs"] > 0].groupby("view", sort=False))
    across = min(4, len(filled))
    down, models = ceil(len(filled) / across), views["label"].nunique()
    figure = Figure(figsize=(WIDTH, down * (0.9 + 0.22 * models)), layout="constrained")
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for axes, (view, rows) in zip(panels, filled, strict=False):
        axes.plot(rows["rmse"], range(models), "o", color=INK)
        axes.set_yticks(range(models), rows["label"].tolist(), parse_math=False)
        axes.set_ylim(models - 0.5, -0.5)
        axes.margins(x=0.15)
        axes.locator_params(axis="x", nbins=3)
        axes.ticklabel_format(axis="x", useOffset=False)
        _dress(axes, f"{view}\n{rows['pairs'].iloc[0]:,} pairs")
    for axes in panels[len(filled) :]:
        axes.set_visible(False)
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
        if len(run) > 1:
            values, rows = zip(*sorted(run), strict=True)
            found[model, name] = result.iloc[list(rows)].assign(value=values)
    return found


def against(setting: str, rows: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.2), layout="constrained")
    panels = {"rmse": "all pairs", "covered_rmse": "covered pairs"}
    for axes, (measure, title) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        axes.plot(rows["value"], rows[measure], "o-", color=INK)
        axes.set(xlabel=setting, ylabel="RMSE", xticks=rows["value"])
        axes.ticklabel_format(useOffset=False)
        _dress(axes, title)
    return figure


def cluster_sizes(labels: dict[int, Indices]) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.2), layout="constrained")
    for axes, (radius, clusters) in zip(figure.subplots(1, len(labels), sharey=True), labels.items(), strict=True):
        sizes = np.bincount(clusters)
        largest = sizes[:LARGEST_CLUSTERS]
        axes.bar_label(axes.bar(range(len(largest)), largest, color=INK, log=True), fmt="{:,.0f}", fontsize=8)
        axes.set(xlabel="cluster", xticks=range(len(largest)))
        axes.set_ylim(0.7, 2 * max(np.bincount(each)[0] for each in labels.values()))
        _dress(axes, f"radius {radius}: {np.sum(sizes == 1):,} of {len(clusters):,} users are alone")
    figure.axes[0].set_ylabel("users")
    return figure


def distance_grid(interactions: Interactions, inference: Inference, labels: Indices, seed: int) -> Figure:
    networked = np.flatnonzero(interactions.trusted.sizes() + interactions.trusters.sizes())
    shown = min(GRID_CLUSTERS, int(np.sum(np.bincount(labels) > 1)))
    mixed = np.random.default_rng(seed).permutation(networked)
    groups = [mixed[np.minimum(labels[mixed], shown) == group][: GRID_USERS // 4] for group in range(shown + 1)]
    groups = [group[: max(2, len(group) * GRID_USERS // sum(map(len, groups)))] for group in groups]
    users, ends = np.concatenate(groups), np.cumsum([len(group) for group in groups])
    distances = -np.log(np.maximum(inference.grid(users, users), np.exp(-FARTHEST)))

    figure = Figure(figsize=(WIDTH, 7), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(distances, cmap=colormaps["Blues_r"], vmin=0, vmax=FARTHEST, interpolation="none")
    for end in ends[:-1]:
        axes.axhline(end - 0.5, color="#d1495b", linewidth=0.6)
        axes.axvline(end - 0.5, color="#d1495b", linewidth=0.6)
    middles, names = (ends + np.append(0, ends[:-1]) - 1) / 2, [*map(str, range(shown)), "rest"]
    axes.set_xticks(middles, names, fontsize=8)
    axes.set_yticks(middles, names, fontsize=8)
    axes.set(xlabel="trustee's cluster", ylabel="truster's cluster")
    figure.colorbar(image, label="distance", extend="max", shrink=0.7)
    return figure


def _dress(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=10)
    axes.grid(color="#e4e4e4")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
