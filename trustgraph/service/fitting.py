"""A fit on the graph: read it, fit, save the files, write back, and only then make the new model current."""

from datetime import UTC, datetime

from trustgraph._util.progress import task
from trustgraph.data.dataset import Dataset
from trustgraph.models.model import Model, fit
from trustgraph.models.rbm.crbm import Crbm
from trustgraph.models.rbm.machine import Rbm
from trustgraph.models.registry import DEFAULT
from trustgraph.models.walk.crbm_prtw import CrbmPrtw, CrbmPrtwSettings
from trustgraph.network import cluster
from trustgraph.service.repository import ModelRepository
from trustgraph.store import state as states
from trustgraph.store.derived import Annotations, clear_forgotten, write_annotations, write_clusters
from trustgraph.store.lock import Lock
from trustgraph.store.reading import read_dataset
from trustgraph.store.state import CLUSTER, LOAD, REPLACE, Fit
from trustgraph.store.status import survey


def fit_graph(lock: Lock, fits: ModelRepository, name: str, seed: int, settings: dict[str, object]) -> Model:
    database, state = lock.database, lock.state
    states.require_finished(state, REPLACE, LOAD)
    folder = fits.new_folder(lock, name)
    new = Fit(folder.name, datetime.now(UTC).isoformat(), states.counts(database), survey(database, state)["totals"])
    data = read_dataset(database, state.scales, times=False)
    kept = [(other, each) for other, each in state.fits if not fits.holds_forgotten(state, other)]
    if data.ratings.empty and data.seen.empty:  # no fit can follow, but forgotten users' files must still go
        lock.change_state({"fits": kept}, erased=state.ever_forgotten())
    with lock.marked_unfinished(erased=state.ever_forgotten()) as outcome:
        with task(f"Fitting {name}"):
            model = fit(data, name, seed=seed, **settings)
        lock.check()
        model.save(folder)
        if annotations := _annotations(model, data, seed):
            write_annotations(lock, data, annotations)
        if name == DEFAULT:
            labels = cluster(data, seed=seed)
            write_clusters(lock, labels)
            unfinished = [command for command in outcome["unfinished"] if command != CLUSTER]
            outcome.update(strength=labels.attrs["strength"], unfinished=unfinished)
        clear_forgotten(lock, data.user_ids.ids)
        outcome["fits"] = [*(each for each in kept if each[0] != name), (name, new)]
    return model


def _annotations(model: Model, data: Dataset, seed: int) -> Annotations | None:
    """The first paper's IMPUTED edges and trust weights, for its own two models and for the default."""
    walker, interactions, settings = model.scorer.algorithm, data.interactions, CrbmPrtwSettings()
    if isinstance(walker, Crbm) or model.name == DEFAULT:
        with task("Imputing ratings and weighing trust"):
            rbm = Rbm.from_state(walker.state if isinstance(walker, Crbm) else Crbm.learn(interactions, settings, seed))
            walker = CrbmPrtw(interactions, settings, seed, CrbmPrtw.learn_with(rbm, interactions, settings, seed))
    if not isinstance(walker, CrbmPrtw):
        return None
    trust, extra = interactions.trust, walker.imputed_trust()
    weights = walker.similarities(trust), walker.weights(trust)
    return Annotations(walker.imputed_ratings(), *weights, extra, walker.weights(extra))
