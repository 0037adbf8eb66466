"""A fit on the graph: read it, fit, save the files, write back, and only then make the new model current."""

from datetime import UTC, datetime

from trustgraph._util.progress import task
from trustgraph.models.model import Model, fit
from trustgraph.network import cluster
from trustgraph.service.repository import ModelRepository
from trustgraph.store import state as states
from trustgraph.store.derived import clear_forgotten, write_annotations, write_clusters
from trustgraph.store.lock import Lock
from trustgraph.store.reading import read_dataset
from trustgraph.store.state import CLUSTER, LOAD, REPLACE, Fit
from trustgraph.store.status import survey


def fit_graph(lock: Lock, repository: ModelRepository, name: str, seed: int, settings: dict[str, object]) -> Model:
    database, state = lock.database, lock.state
    states.require_finished(state, REPLACE, LOAD)
    folder = repository.new_folder(lock, name)
    new = Fit(folder.name, datetime.now(UTC).isoformat(), states.counts(database), survey(database, state)["totals"])
    data = read_dataset(database, state.scales)
    kept = repository.fits_to_keep(state)
    if data.ratings.empty and data.seen.empty:  # no fit can follow, but forgotten users' files must still go
        lock.change_state({"fits": kept}, erased=state.ever_forgotten())
    with lock.marked_unfinished(erased=state.ever_forgotten()) as outcome:
        with task(f"Fitting {name}"):
            model = fit(data, name, seed=seed, **settings)
        lock.check()
        repository.save(state, new, model)
        if annotations := model.scorer.algorithm.annotations():
            write_annotations(lock, data, annotations)
        if model.scorer.algorithm.writes_clusters:
            labels = cluster(data, seed=seed)
            write_clusters(lock, labels)
            unfinished = [command for command in outcome["unfinished"] if command != CLUSTER]
            outcome.update(strength=labels.attrs["strength"], unfinished=unfinished)
        clear_forgotten(lock, data.user_ids.ids)
        outcome["fits"] = [*(each for each in kept if each[0] != name), (name, new)]
    return model
