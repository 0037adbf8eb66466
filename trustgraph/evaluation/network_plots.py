"""The report's figures of the trust network."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import Interactions
from trustgraph.evaluation.figures import INK, RED, Layout, Plot, dress
from trustgraph.trust.clusters import clusterings
from trustgraph.trust.inference import Inference, default_strength

RADII, GRID_RADIUS = (1, 2, 3), 2
LARGEST_CLUSTERS = 8
GRID_USERS, GRID_CLUSTERS = 240, 8
FARTHEST = 6.0
LABEL_ROOM = 0.04  # the share of the grid's side that a label takes


def network_plots(interactions: Interactions, seed: int) -> Iterator[Plot]:
    if not len(interactions.trusted.indices):
        return
    strength = default_strength(interactions)
    labels = {radius: clusterings(interactions, strength, radius, seed)[0, :-1] for radius in RADII}
    legend = f"The largest groups of users who trust each other, directly or through others, at strength {strength}."
    yield Plot("Cluster sizes", legend, partial(cluster_sizes, labels))
    groups = _sampled_clusters(interactions, labels[GRID_RADIUS], seed)
    users = np.concatenate(groups)
    distances = -np.log(np.maximum(Inference(interactions, strength, seed=seed).grid(users, users), np.exp(-FARTHEST)))
    legend = (
        "The darker a cell, the likelier a path of trust from its row's user to its column's: distance is −ln P. The "
        f"users are a sample of each of the largest clusters at radius {GRID_RADIUS}, and then of the rest."
    )
    yield Plot("Trust distance", legend, partial(distance_grid, distances, list(map(len, groups))))


def cluster_sizes(labels: dict[int, Indices], layout: Layout) -> Figure:
    figure, panels = layout.panels(len(labels), 2.4, sharey=True)
    for axes, (radius, clusters) in zip(panels, labels.items(), strict=True):
        sizes = np.bincount(clusters)
        largest = sizes[:LARGEST_CLUSTERS]
        axes.bar_label(axes.bar(range(len(largest)), largest, color=INK, log=True), fmt="{:,.0f}", fontsize=9)
        axes.set(xlabel="cluster", xticks=range(len(largest)))
        axes.set_ylim(0.7, max(11, 3 * max(np.bincount(each)[0] for each in labels.values())))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.tick_params(axis="y", which="minor", labelleft=False)
        dress(axes, f"radius {radius}: {np.sum(sizes == 1):,} of {len(clusters):,} users alone")
    panels[0].set_ylabel("users")
    return figure


def _sampled_clusters(interactions: Interactions, labels: Indices, seed: int) -> list[Indices]:
    networked = np.flatnonzero(interactions.trusted.sizes() + interactions.trusters.sizes())
    shown = min(GRID_CLUSTERS, int(np.sum(np.bincount(labels) > 1)))
    mixed = np.random.default_rng(seed).permutation(networked)
    groups = [mixed[np.minimum(labels[mixed], shown) == group][: GRID_USERS // 4] for group in range(shown + 1)]
    return [group[: max(2, len(group) * GRID_USERS // sum(map(len, groups)))] for group in groups]


def distance_grid(distances: Floats, sizes: list[int], layout: Layout) -> Figure:
    figure, (axes,) = layout.panels(1, min(6, 0.85 * layout.width))
    image = axes.imshow(distances, cmap=colormaps["Blues_r"], vmin=0, vmax=FARTHEST, interpolation="none")
    ends = np.cumsum(sizes)
    for end in ends[:-1]:
        axes.axhline(end - 0.5, color=RED, linewidth=0.6)
        axes.axvline(end - 0.5, color=RED, linewidth=0.6)
    roomy = np.array(sizes) >= LABEL_ROOM * ends[-1]
    middles, names = ends - (np.array(sizes) + 1) / 2, np.array([*map(str, range(len(sizes) - 1)), "rest"])
    axes.set_xticks(middles[roomy], names[roomy], fontsize=9)
    axes.set_yticks(middles[roomy], names[roomy], fontsize=9)
    axes.set(xlabel="trustee's cluster", ylabel="truster's cluster")
    figure.colorbar(image, label="distance", extend="max", shrink=0.7)
    return figure
