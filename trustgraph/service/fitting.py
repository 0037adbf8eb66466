"""A fit on the graph: read it, fit, save the files, write back, and only then make the new model current."""

import logging
from datetime import UTC, datetime
from typing import Any

from trustgraph._util.progress import task
from trustgraph._util.workers import Scheduler
from trustgraph.data.dataset import Dataset
from trustgraph.models.model import Model, fit
from trustgraph.network import cluster
from trustgraph.service.erasure import Erasure
from trustgraph.service.repository import ModelRepository
from trustgraph.store import state as states
from trustgraph.store.derived import clear_forgotten, write_annotations, write_clusters
from trustgraph.store.lock import Lock
from trustgraph.store.promotion import change_fits, promoted, trimmed, with_candidate
from trustgraph.store.reading import read_dataset
from trustgraph.store.state import CLUSTER, LOAD, REPLACE, Fit, GraphState
from trustgraph.store.status import survey

logger = logging.getLogger("trustgraph")


def fit_graph(
    lock: Lock,
    repository: ModelRepository,
    name: str,
    seed: int,
    settings: dict[str, object],
    promote: bool,
    scheduler: Scheduler,
) -> Model:
    database, state = lock.database, lock.state
    states.require_finished(state, REPLACE, LOAD)
    at, counts, totals = datetime.now(UTC).isoformat(), states.counts(database), survey(database, state)["totals"]
    new = Fit(lock.unique_name(name), at, counts, totals, name, state.ever_forgotten())
    repository.files.prepare(state, new)
    data = read_dataset(database, state.scales)

    def fit_and_save() -> Model:
        with task(f"Fitting {name}"):
            model = fit(data, name, seed=seed, scheduler=scheduler, **settings)
        lock.check()
        repository.files.save(state, new, model)
        return model

    if not promote:
        model = fit_and_save()
        change_fits(lock, state, lambda now: trimmed(with_candidate(now, new)))
        if state.forgotten:
            logger.warning("Forgotten users stay in the files of the other fits until this one is promoted.")
        return model

    def take_over(now: GraphState) -> GraphState:
        return trimmed(erasure.applied(promoted(with_candidate(now, new), new.id)))

    erasure = Erasure(lock, repository, new.erased)
    if data.ratings.empty and data.seen.empty:  # no fit can follow, but forgotten users' files must still go
        state = change_fits(lock, state, lambda now: erasure.applied(now, keeping_the_answering=False))
    with lock.marked_unfinished(lambda ended: erasure.report(change_fits(lock, state, take_over, **ended))) as outcome:
        model = fit_and_save()
        erasure.refit(*(each.label for _, each in state.fits[-1:]))
        _write_back(lock, data, model, new.id, outcome)
    return model


def _write_back(lock: Lock, data: Dataset, model: Model, fit_id: str, outcome: dict[str, Any]) -> None:
    algorithm = model.scorer.algorithm
    if lock.state.schema.derived and (annotations := algorithm.annotations()):
        lock.change_state({"annotated": None})  # until the end, the edges are a mixture of two fits'
        write_annotations(lock, data, annotations)
        outcome["annotated"] = fit_id
    if algorithm.writes_clusters:
        labels = cluster(data, seed=algorithm.seed)
        write_clusters(lock, labels)
        unfinished = [command for command in outcome["unfinished"] if command != CLUSTER]
        outcome.update(strength=labels.attrs["strength"], unfinished=unfinished)
    clear_forgotten(lock, data.user_ids.ids)
