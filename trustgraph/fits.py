"""The fitted models of one graph. The graph says which are current; their files lie in the home folder."""

import shutil
from pathlib import Path
from threading import Lock

import numpy as np

from trustgraph.errors import ModelError
from trustgraph.home import private_folder
from trustgraph.models.files import load_model
from trustgraph.models.model import Model
from trustgraph.models.registry import algorithm_named
from trustgraph.store.state import REPLACE, Fit, GraphState

BACKUP = "before-replace"


class Fits:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._loaded: dict[tuple[str, tuple[int, ...]], Model] = {}
        self._loading = Lock()

    def folder(self, state: GraphState, name: str) -> Path:
        return self.home / "graphs" / str(state.graph) / name

    def new_folder(self, state: GraphState, name: str) -> Path:
        private_folder(self.home / "graphs")
        return self.folder(state, name)

    def model(self, state: GraphState, name: str | None) -> Model:
        """The named model, or the one fitted last, without the users forgotten since."""
        name, fit = _chosen(state, name)
        key = fit.id, state.forgotten
        if (model := self._loaded.get(key)) is None:
            with self._loading:
                current = {(each.id, state.forgotten) for _, each in state.fits}
                self._loaded = {key: model for key, model in self._loaded.items() if key in current}
                if (model := self._loaded.get(key)) is None:
                    model = self._loaded[key] = self._load(state, name, fit)
        return model

    def holds_forgotten(self, state: GraphState, name: str) -> bool:
        """Whether a model's files hold someone who has been forgotten. Those that can't be read may."""
        try:
            return bool(state.forgotten and self.model(state, name).forgotten)
        except ModelError:
            return True

    def prune(self, state: GraphState) -> None:
        """Delete the files that the graph no longer names. Call with the lock held."""
        kept = {fit.id for _, fit in state.fits} | ({BACKUP} if REPLACE in state.unfinished else set())
        for folder in self.folder(state, "").glob("*"):
            if folder.name not in kept:
                shutil.rmtree(folder, ignore_errors=True)

    def _load(self, state: GraphState, name: str, fit: Fit) -> Model:
        folder = self.folder(state, fit.id)
        if not folder.exists():
            raise ModelError(
                f"The graph's {name} model isn't in {folder}: it was fitted with another home. "
                "Point TRUSTGRAPH_HOME there, or run `trustgraph fit` again."
            )
        model = load_model(folder)
        gone = np.flatnonzero(np.isin(model.scorer.community.user_keys.view(np.int64), state.forgotten))
        return model.without_users(gone) if len(gone) else model


def _chosen(state: GraphState, name: str | None) -> tuple[str, Fit]:
    if name is None and state.fits:
        return state.fits[-1]
    if name is None:
        raise ModelError("No model has been fitted on this graph. Run `trustgraph fit`.")
    if fit := dict(state.fits).get(name):
        return name, fit
    algorithm_named(name)
    raise ModelError(f"{name} hasn't been fitted on this graph. Run `trustgraph fit --model {name}`.")
