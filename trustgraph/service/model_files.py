"""Where a graph's fits are stored: in the home, in another folder, or behind a URL with copies in the home."""

import logging
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

lazy from filelock import FileLock

from trustgraph._util.atomic import atomic_write
from trustgraph._util.paths import private_folder
from trustgraph._util.progress import task
from trustgraph.errors import ModelError, StoreError
from trustgraph.models.model import Model
from trustgraph.models.serialization import FILES, load_model, read_model, save_model
from trustgraph.store.state import Fit, GraphState
lazy from trustgraph.service.remote import Remote

BROWSER_FILES = "explore"  # a folder beside the fits
CHECKED = "checked-at"  # a note beside a fit's files

logger = logging.getLogger("trustgraph")


class ModelFiles:
    """Each place has the same layout, `graphs/<graph>/<fit>/`. A fit that only the home has is used from there."""

    def __init__(self, home: Path, location: str | None) -> None:
        self.home = home
        self._remote = Remote(location) if location and "://" in location else None
        self._root = Path(location).expanduser().resolve() if location and not self._remote else home

    def in_home(self, state: GraphState, name: str) -> Path:
        return self.home / _path(state, name)

    def folder(self, state: GraphState, fit: Fit) -> Path:
        """The folder on this machine that the fit is read from."""
        folder, own = self._root / _path(state, fit.id), self.in_home(state, fit.id)
        return own if _is_whole(own) and not _is_whole(folder) else folder

    def prepare(self, state: GraphState, fit: Fit) -> None:
        """Fail now if the fit couldn't be saved, and share any that were made before the location was set."""
        try:
            private_folder(self._root / _path(state, fit.id)).rmdir()
        except OSError as error:
            raise ModelError(f"Can't save models in {self._root}: {error.strerror}.") from error
        if self._remote:
            self._remote.probe(_path(state, fit.id))
        for each in state.all_fits():
            with suppress(ModelError):  # a damaged fit must not stand in the way of a new one
                self._share(state, each)

    def save(self, state: GraphState, fit: Fit, model: Model) -> None:
        """Nobody opens these files until the graph's state names the fit."""
        save_model(model, self._root / _path(state, fit.id))
        if self._remote:
            with task("Storing the model"):
                self._share(state, fit)

    def load(self, state: GraphState, fit: Fit, check: bool = False) -> Model:
        """Without `check`, a large model's checksums are skipped if it is known to be as it was at a recent check."""
        folder = self.folder(state, fit)
        note = None if check else folder / CHECKED
        if self._remote:
            with suppress(ModelError):  # a copy that is missing or damaged is fetched
                return read_model(folder, str(folder), note)
            return self._fetch(self._remote, state, fit)
        if not folder.exists():
            raise self._missing(fit, folder)
        return read_model(folder, str(folder), note)

    def verify(self, state: GraphState, fit: Fit) -> None:
        """Fail unless every server can open the fit. This home's copy doesn't show that."""
        self._share(state, fit)
        if self._remote:
            self._fetch(self._remote, state, fit, again=True)
        else:
            self.load(state, fit, check=True)

    def prune(self, state: GraphState, ended: int = 0) -> None:
        """Delete the folders that the state doesn't name, and that no later state can.

        Those are the folders of commands whose turn was over by then: the tokens before the state's own, and up to
        `ended`. So this needs no lock, and however old the state is, it never deletes anything that is in use.
        A remote store is left to the command that has just `ended`, so that no answer waits for it.
        """
        retired = _retired(state, ended)
        for root in {self.home, self._root}:
            for folder in (root / _path(state, "")).glob("*"):
                if retired(folder.name):
                    shutil.rmtree(folder, ignore_errors=True)
        if self._remote and ended:
            try:
                self._remote.delete(_path(state, ""), retired)
            except StoreError as error:
                if state.token == ended:  # otherwise the command failed, and has said why
                    logger.warning("Retired fits, and anyone forgotten in them, stay until the next fit. %s", error)

    def discard(self, state: GraphState, ended: int) -> None:
        """Delete all of the graph's folders. The state must name no fit."""
        self.prune(state, ended)
        for root in {self.home, self._root}:
            shutil.rmtree(root / _path(state, ""), ignore_errors=True)

    def _share(self, state: GraphState, fit: Fit) -> None:
        own, path = self.in_home(state, fit.id), _path(state, fit.id)
        if not _is_whole(own):
            return
        if self._remote and not self._remote.holds(path):
            self._remote.upload(own, path)
        elif not _is_whole(self._root / path):
            save_model(load_model(own), self._root / path)

    def _fetch(self, remote: Remote, state: GraphState, fit: Fit, again: bool = False) -> Model:
        """One process of a home fetches, and the others wait for it. Only a sound model takes a copy's place."""
        folder = self.in_home(state, fit.id)
        draft = folder / "fetched"
        try:
            with FileLock(private_folder(folder) / "fetching.lock"):
                with suppress(ModelError):
                    if not again:
                        return load_model(folder)
                try:
                    with atomic_write(*(private_folder(draft) / name for name in FILES), private=True) as files:
                        if not remote.download(_path(state, fit.id), files):
                            raise self._missing(fit, remote)
                    read_model(draft, f"{remote}/{_path(state, fit.id)}")
                    for name in FILES:
                        (draft / name).replace(folder / name)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)
                return load_model(folder)
        except OSError as error:
            raise ModelError(f"Can't keep a copy of the model in {folder}: {error.strerror}.") from error

    def _missing(self, fit: Fit, place: object) -> ModelError:
        if self._remote or self._root != self.home:
            fix = f"Run `trustgraph models promote {fit.label}` there to copy it, or check TRUSTGRAPH_MODELS"
        else:
            fix = "Point TRUSTGRAPH_HOME or TRUSTGRAPH_MODELS there"
        return ModelError(
            f"The fit {fit.label} isn't in {place}: it was deleted, or fitted with another home. "
            f"{fix}, or run `trustgraph fit` again."
        )


def _path(state: GraphState, name: str) -> str:
    return f"graphs/{state.graph}/{name}"


def _is_whole(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / FILES[-1]).is_file()
    return False


def _retired(state: GraphState, ended: int) -> Callable[[str], bool]:
    named = {state.backup, BROWSER_FILES, *(fit.id for fit in state.all_fits())}

    def retired(name: str) -> bool:
        token = re.search(r"-(\d+)-[0-9a-f]{32}$", name)  # format 1 had none
        return name not in named and (int(token[1]) if token else 0) <= max(ended or -1, state.token - 1)

    return retired
