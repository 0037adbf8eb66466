"""The fitted models of one graph, as this process has them loaded. The graph says which are current."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from time import monotonic

import numpy as np

from trustgraph._util.arrays import Indices
from trustgraph._util.paths import private_folder
from trustgraph.errors import ModelError
from trustgraph.models.model import Model
from trustgraph.models.registry import MODELS, algorithm_named
from trustgraph.service.model_files import ModelFiles
from trustgraph.store import lock as leases
from trustgraph.store.state import Fit, GraphState

SPARES_LOADED = 2  # beside each model's current fit: the one that is handing over, and a candidate
IDLE_SECONDS = 60.0  # after which such a fit may be released


@dataclass
class Loaded:
    fit: Fit
    model: Model
    masked: int  # it leaves out the first so many users ever forgotten
    data: tuple[str | None, int]  # the graph and its last replacement
    idle: bool = False  # since the last sweep


class ModelRepository:
    """Threads and forked processes may share it. Loading one fit never delays those who ask for another."""

    def __init__(self, home: Path, location: str | None = None) -> None:
        self.files = ModelFiles(home, location)
        self._loaded: dict[str, Loaded] = {}  # oldest first; replaced and never changed, since readers take no lock
        self._locks: dict[tuple[int, str], Lock] = {}  # by process, since a forked one may inherit a lock that is held
        self._swept = monotonic()

    def folder(self, state: GraphState, name: str) -> Path:
        return self.files.in_home(state, name)

    def new_folder(self, lock: leases.Lock, kind: str) -> Path:
        """In the home, where no other command ever writes."""
        private_folder(self.files.home / "graphs")
        return self.folder(lock.state, lock.unique_name(kind))

    def prune(self, state: GraphState, ended: int = 0) -> None:
        self.files.prune(state, ended)

    def chosen_fit(self, state: GraphState, name: str | None) -> Fit:
        """The fit that answers, a model's current fit, or the fit with that id or label.

        A retired fit's `id` still finds it for as long as it is loaded.
        """
        if name is None:
            if state.fits:
                return state.fits[-1][1]
            if state.spares:
                raise ModelError("No model has been promoted on this graph. Run `trustgraph models promote ID`.")
            raise ModelError("No model has been fitted on this graph. Run `trustgraph fit`.")
        if fit := dict(state.fits).get(name) or state.labelled(name):
            return fit
        if (loaded := self._loaded.get(name)) and loaded.data == (state.graph, state.replaced):
            return loaded.fit
        if re.fullmatch(rf"({'|'.join(MODELS)})-[0-9a-f-]+", str(name)):
            raise ModelError(f"There is no fit {name!r} on this graph. `trustgraph models` lists their ids.")
        algorithm_named(name)
        if labels := [fit.label for fit in state.spares if fit.model == name]:
            raise ModelError(f"No fit of {name} is current. Promote one, or ask for it by its id: {', '.join(labels)}.")
        raise ModelError(f"{name} hasn't been fitted on this graph. Run `trustgraph fit --model {name}`.")

    def open(self, state: GraphState, name: str | None) -> Model:
        """The model of `chosen_fit`, without the users forgotten since it was fitted."""
        fit = self.chosen_fit(state, name)
        loaded = self._loaded.get(fit.id)
        if loaded is None or loaded.masked < state.ever_forgotten():
            with self._lock(fit.id):
                loaded = self._loaded.get(fit.id) or self._load(state, fit)
                _mask(loaded, state)
        loaded.idle = False
        if monotonic() > self._swept + IDLE_SECONDS:
            self._sweep(state)
        return loaded.model

    def holds(self, model: Model) -> bool:
        return any(each.model is model for each in self._loaded.values())

    def is_of(self, model: Model, fit_id: str | None) -> bool:
        """Whether `open` gave the model for that fit."""
        return any(each.model is model and each.fit.id == fit_id for each in self._loaded.values())

    def folder_of(self, state: GraphState, model: Model) -> Path | None:
        """Where a model that `open` gave came from, unless it has been released since."""
        fits = [each.fit for each in self._loaded.values() if each.model is model]
        return self.files.folder(state, fits[0]) if fits else None

    def _load(self, state: GraphState, fit: Fit) -> Loaded:
        loaded = Loaded(fit, self.files.load(state, fit), fit.erased, (state.graph, state.replaced))
        with self._lock():
            spares = sorted(self._spares(state), key=lambda each: not each.idle)
            self._release(spares[: max(0, len(spares) + ((fit.model, fit) not in state.fits) - SPARES_LOADED)])
            self._loaded = self._loaded | {fit.id: loaded}
        return loaded

    def _sweep(self, state: GraphState) -> None:
        """Release the fits that aren't current, and that nobody has asked for between two sweeps."""
        with self._lock():
            self._swept, spares = monotonic(), self._spares(state)
            self._release([each for each in spares if each.idle])
            for each in spares:
                each.idle = True

    def _spares(self, state: GraphState) -> list[Loaded]:
        return [each for each in self._loaded.values() if (each.fit.model, each.fit) not in state.fits]

    def _release(self, unwanted: list[Loaded]) -> None:
        ids = {each.fit.id for each in unwanted}
        self._loaded = {key: each for key, each in self._loaded.items() if key not in ids}
        for key in ids:
            self._locks.pop((os.getpid(), key), None)

    def _lock(self, key: str = "") -> Lock:
        return self._locks.setdefault((os.getpid(), key), Lock())


def indices_of(model: Model, keys: tuple[int, ...]) -> Indices:
    """Of the model's users who have those keys."""
    return np.flatnonzero(np.isin(model.scorer.interactions.user_keys[:-1].view(np.int64), keys))


def _mask(loaded: Loaded, state: GraphState) -> None:
    """A fit that the state names holds nobody whose key has left it. A retired one may."""
    if loaded.masked >= state.ever_forgotten():
        return
    if loaded.masked < state.erased and loaded.fit not in state.all_fits():
        raise ModelError(f"The fit {loaded.fit.label} is retired, and may hold users who have since been forgotten.")
    model = loaded.model
    gone = indices_of(model, state.forgotten_after(loaded.masked))
    if len(gone):
        user_ids = model.user_ids.masking(gone.tolist())  # their ids turn unknown
        loaded.model = replace(model, user_ids=user_ids, scorer=model.scorer.without_users(gone))
    loaded.masked = state.ever_forgotten()  # last, since readers look at it first
