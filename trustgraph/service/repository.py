"""The fitted models of one graph. The graph says which are current; their files lie in the home folder."""

import re
import shutil
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from trustgraph._util.paths import private_folder
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.errors import ModelError
from trustgraph.models.model import Model
from trustgraph.models.registry import algorithm_named
from trustgraph.models.serialization import load_model, save_model
from trustgraph.store.lock import Lock
from trustgraph.store.state import Fit, GraphState


class ModelRepository:
    def __init__(self, home: Path, location: str | None = None) -> None:
        self.home = Path(location).expanduser() if location else home
        self._loaded: dict[tuple[str, tuple[int, ...]], Model] = {}
        self._loading = threading.Lock()

    def folder(self, state: GraphState, name: str) -> Path:
        return self.home / "graphs" / str(state.graph) / name

    def new_folder(self, lock: Lock, kind: str) -> Path:
        """Named after the lock's token and holder, so that no other command ever writes there."""
        private_folder(self.home / "graphs")
        return self.folder(lock.state, f"{kind}-{lock.token}-{lock.holder}")

    def save(self, state: GraphState, fit: Fit, model: Model) -> None:
        """Nobody opens these files until the graph's state names the fit."""
        save_model(model, self.folder(state, fit.id))

    def open(self, state: GraphState, name: str | None) -> Model:
        """The named model, or the one fitted last, without the users forgotten since."""
        name, fit = _chosen(state, name)
        key = fit.id, state.forgotten
        if (model := self._loaded.get(key)) is None:
            with self._loading:
                current = {(each.id, state.forgotten) for _, each in state.fits}
                self._loaded = {key: model for key, model in self._loaded.items() if key in current}
                if (model := self._loaded.get(key)) is None:
                    model = self._load(state, name, fit)
                    self._loaded = self._loaded | {key: model}  # a copy, since other threads may be reading it
        return model

    def folder_of(self, state: GraphState, model: Model) -> Path | None:
        """Where a model that `open` gave came from, unless it has been retired since."""
        return next((self.folder(state, fit) for (fit, _), each in self._loaded.items() if each is model), None)

    def fits_to_keep(self, state: GraphState) -> list[tuple[str, Fit]]:
        """The current fits by name, but for those that hold someone forgotten, or can't be read and may."""
        kept = []
        for name, fit in state.fits:
            with suppress(ModelError):
                if not (state.forgotten and self.open(state, name).user_ids.masked):
                    kept.append((name, fit))
        return kept

    def prune(self, state: GraphState, ended: int = 0) -> None:
        """Delete the folders that the state doesn't name, and that no later state can.

        Those are the folders of commands whose turn was over by then: the tokens before the state's own, and up to
        `ended`. So this needs no lock, and however old the state is, it never deletes anything that is in use.
        """
        named = {state.backup, *(fit.id for _, fit in state.fits)}
        for folder in self.folder(state, "").glob("*"):
            token = re.search(r"-(\d+)-[0-9a-f]{32}$", folder.name)  # format 1 had none
            if folder.name not in named and (int(token[1]) if token else 0) <= max(ended or -1, state.token - 1):
                shutil.rmtree(folder, ignore_errors=True)

    def _load(self, state: GraphState, name: str, fit: Fit) -> Model:
        folder = self.folder(state, fit.id)
        if not folder.exists():
            raise ModelError(
                f"The graph's {name} model isn't in {folder}: it was fitted with another home. "
                "Point TRUSTGRAPH_HOME there, or run `trustgraph fit` again."
            )
        model = load_model(folder)
        gone = np.flatnonzero(np.isin(model.scorer.interactions.user_keys.view(np.int64), state.forgotten))
        if not len(gone):
            return model
        user_ids = Vocabulary(model.user_ids.ids, frozenset(gone.tolist()))  # their ids become unknown
        return replace(model, user_ids=user_ids, scorer=model.scorer.without_users(gone))


def _chosen(state: GraphState, name: str | None) -> tuple[str, Fit]:
    if name is None and state.fits:
        return state.fits[-1]
    if name is None:
        raise ModelError("No model has been fitted on this graph. Run `trustgraph fit`.")
    if fit := dict(state.fits).get(name):
        return name, fit
    algorithm_named(name)
    raise ModelError(f"{name} hasn't been fitted on this graph. Run `trustgraph fit --model {name}`.")
