"""The papers' experiments. Each takes a Dataset, and returns what `evaluate` does."""

from dataclasses import replace
from typing import TypedDict, Unpack

import numpy as np
lazy from scipy.sparse.csgraph import connected_components

from trustgraph._util.workers import Scheduler
from trustgraph.data.dataset import Dataset
from trustgraph.errors import InputError
from trustgraph.evaluation.configurations import Configuration, Models
from trustgraph.evaluation.evaluate import evaluate
from trustgraph.evaluation.hidden_trust import inference
from trustgraph.evaluation.result import Evaluation
from trustgraph.evaluation.significance import ALL_PAIRS

PAPER_ALPHA = 0.6
RIVALS = ("trustwalker", "moletrust", "tidaltrust", "user-cf", "item-cf", "crbm", "baseline")


class ExperimentOptions(TypedDict, total=False):
    """As in `evaluate`."""

    sample: int | None
    seed: int
    scheduler: Scheduler


def walks(data: Dataset, **options: Unpack[ExperimentOptions]) -> Evaluation:
    """Yu and Zhang (2018): CRBM_PrTW against its rivals, in each reading, improved, by α, and with parts taken out."""
    paper = Configuration("crbm-prtw", {"alpha": PAPER_ALPHA})
    alphas = [Configuration(paper.model, {"alpha": tenths / 10}) for tenths in range(1, 11)]
    others = [Configuration(paper.model, {"reading": reading}) for reading in ("narrow", "similarities")]
    others.append(Configuration(paper.model, {"improved": True}))
    ablations = [Configuration(paper.model, {part: False}) for part in ("similarity", "trust_factor", "filling")]
    result = evaluate(data, [paper, *others, *alphas, *ablations, *RIVALS], split="holdout", lists=False, **options)
    tests = result.comparisons
    beside_rivals = tests["label"].isin([other.label for other in others]) & tests["against"].isin(
        ["trustwalker", "baseline"]
    )
    result.comparisons = tests[(tests["label"] == paper.label) | beside_rivals]
    return result


def clusters(data: Dataset, **options: Unpack[ExperimentOptions]) -> Evaluation:
    """DuBois et al. (2009): two recommenders with and without clusters, on the core of the trust network."""
    models: list[Configuration] = []
    controls: dict[str, str] = {}
    for model, control in ("trust-clusters", "trust-cf"), ("pearson-clusters", "pearson"):
        variants = [Configuration(model, {"radius": radius}) for radius in (1, 2, 3)]
        models += [*variants, Configuration(control, {})]
        controls |= {variant.label: control for variant in variants}
    core = network_core(data)
    result = evaluate(core, models, split="leave-one-out", **options)
    tests = result.comparisons
    result.comparisons = tests[(tests["against"] == tests["label"].map(controls)) & (tests["on"] != ALL_PAIRS)]
    result.notes.append(
        f"The core has {len(core.user_ids):,} users, {len(core.trust):,} trust edges and {len(core.ratings):,} ratings."
    )
    return result


def leave_one_out(data: Dataset, **options: Unpack[ExperimentOptions]) -> Evaluation:
    """Massa and Avesani (2007): user CF, MoleTrust at three horizons, and the plain mean of the other raters.

    MoleTrust also runs uncentred, which gives the figures of the replication by Guo et al. (2012).
    """
    models: Models = ["user-cf", "moletrust", ("moletrust", {"centred": False})]
    result = evaluate(data, models, sweep={"horizon": [1, 2, 3]}, split="leave-one-out", **options)
    result.comparisons = result.comparisons[result.comparisons["label"] == "user-cf"]
    raters = data.interactions.raters
    others = raters.sizes()[raters.row_indices()] - 1
    if others.any():
        rest, own = (raters.sums()[raters.row_indices()] - raters.values)[others > 0], raters.values[others > 0]
        error = np.abs(rest / others[others > 0] - own).mean()
        result.notes.append(f"The other raters' mean has an MAE of {error:.4f}, and covers {np.mean(others > 0):.2%}.")
    return result


def network_core(data: Dataset) -> Dataset:
    """What is said within the trust network's largest connected component, less the users who have only one contact."""
    interactions = data.interactions
    edges = interactions.trusted.to_scipy(interactions.n_users)
    contacts = edges + edges.T
    components = connected_components(contacts, directed=False)[1]
    kept = (components == np.bincount(components).argmax()) & (np.diff(contacts.indptr) > 1)
    if not kept.any():
        raise InputError("The cluster experiment needs a trust network in which some users have two contacts.")
    users = data.user_ids.names(np.flatnonzero(kept))
    return replace(
        data,
        ratings=data.ratings[data.ratings["user"].isin(users)],
        trust=data.trust[data.trust["truster"].isin(users) & data.trust["trustee"].isin(users)],
        seen=data.seen[data.seen["user"].isin(users)],
        dismissed=data.dismissed[data.dismissed["user"].isin(users)],
    )


EXPERIMENTS = {"walks": walks, "clusters": clusters, "leave-one-out": leave_one_out, "inference": inference}
