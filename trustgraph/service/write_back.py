"""What a fit writes among the graph's data, and the CRBM that one fit hands on to the next for that."""

import os
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from trustgraph._util.atomic import atomic_write
from trustgraph._util.npz import DAMAGE, map_npz, write_npz
from trustgraph._util.paths import private_folder
from trustgraph._util.progress import task
from trustgraph.data.annotations import Annotations
from trustgraph.data.dataset import Dataset
from trustgraph.models import imputer
from trustgraph.models.base import Algorithm
from trustgraph.models.rbm.machine import Rbm
from trustgraph.network import cluster
from trustgraph.service.model_files import ModelFiles
from trustgraph.store.derived import write_annotations, write_clusters
from trustgraph.store.lock import Lock
from trustgraph.store.state import CLUSTER, Fit, GraphState
lazy from trustgraph.models.walk.crbm_prtw import default_annotations

IMPUTER = "imputer.npz"  # beside a fit's own files, so that it goes when they do. A fit is whole without it
TOLERANCE = 0.01  # of a value's scale. With the same CRBM as last time, a smaller move isn't written


class Derived(NamedTuple):
    annotations: Annotations | None = None
    tolerance: float = 0.0
    clusters: pd.DataFrame | None = None

    def write(self, lock: Lock, data: Dataset, fit_id: str, outcome: dict[str, Any]) -> None:
        """`outcome` gets the changes to the state that hold once the fit has finished."""
        if self.annotations:
            lock.change_state({"annotated": None})  # until the end, the edges are a mixture of two fits'
            write_annotations(lock, data, self.annotations, self.tolerance)
            outcome["annotated"] = fit_id
        if self.clusters is not None:
            write_clusters(lock, self.clusters)
            unfinished = [command for command in outcome["unfinished"] if command != CLUSTER]
            outcome.update(strength=self.clusters.attrs["strength"], unfinished=unfinished)


def derived_from_data(
    kind: type[Algorithm[Any]], data: Dataset, seed: int, files: ModelFiles, state: GraphState, new: Fit
) -> Derived:
    """The part that needs nothing from the model, and so can be written while that is being fitted."""
    clusters = cluster(data, seed=seed) if kind.writes_clusters else None
    if not (kind.writes_default_annotations and state.schema.derived):
        return Derived(clusters=clusters)
    with task("Imputing ratings and weighing trust"):
        reused = _inherited(data, seed, files, state, new)
        rbm = reused or _trained(data, seed, files, state, new)
        return Derived(default_annotations(data.interactions, seed, rbm), TOLERANCE if reused else 0.0, clusters)


def drop_earlier_imputers(files: ModelFiles, state: GraphState, new: Fit) -> None:
    if (files.folder(state, new) / IMPUTER).exists():
        for fit in state.all_fits():
            with suppress(OSError):
                (files.folder(state, fit) / IMPUTER).unlink()


def _inherited(data: Dataset, seed: int, files: ModelFiles, state: GraphState, new: Fit) -> Rbm | None:
    for fit in sorted(state.all_fits(), key=lambda fit: fit.at, reverse=True):
        with suppress(*DAMAGE):  # it is missing or damaged
            path = files.folder(state, fit) / IMPUTER
            if rbm := imputer.reused(map_npz(path), data, seed, state.forgotten_after(fit.erased)):
                with suppress(OSError):  # the next fit then trains one
                    os.link(path, private_folder(files.folder(state, new)) / IMPUTER)
            return rbm
    return None


def _trained(data: Dataset, seed: int, files: ModelFiles, state: GraphState, new: Fit) -> Rbm:
    rbm = imputer.trained(data, seed)
    if arrays := imputer.for_reuse(rbm, data, seed):
        folder = files.folder(state, new)
        with suppress(OSError), atomic_write(private_folder(folder) / IMPUTER, private=True) as (file,):
            write_npz(file, arrays)
    return rbm
