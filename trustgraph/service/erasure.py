"""Taking forgotten users out of the stored fits, while keeping one that a rollback can go to."""

import logging
from contextlib import suppress
from dataclasses import replace

import numpy as np

from trustgraph._util.progress import task
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.errors import InputError, ModelError
from trustgraph.models.model import Model
from trustgraph.models.scorer import Scorer
from trustgraph.service.repository import ModelRepository, indices_of
from trustgraph.store.lock import Lock
from trustgraph.store.promotion import without
from trustgraph.store.state import Fit, GraphState

logger = logging.getLogger("trustgraph")


class Erasure:
    """Of the first `count` users ever forgotten. Only the lock's holder adds fits, so what it finds stays true."""

    def __init__(self, lock: Lock, repository: ModelRepository, count: int) -> None:
        self._lock, self._files, self._count = lock, repository.files, count
        self._holders = {fit.id: fit for fit in lock.state.all_fits() if self._may_hold(fit)}
        self._substitute: Fit | None = None

    def refit(self, label: str = "") -> None:
        """If that fit must go, make it again from its own data less those users. It is lost if that can't be done."""
        state = self._lock.state
        if (fit := state.labelled(label)) and fit.id in self._holders:
            with suppress(InputError, ModelError), task(f"Refitting {fit.label} without forgotten users, for rollback"):
                model = refitted(self._files.load(state, fit), state.forgotten_after(fit.erased))
                new = fit._replace(id=self._lock.unique_name(fit.label), erased=state.ever_forgotten())
                self._lock.check()
                self._files.save(state, new, model)
                self._substitute = new

    def applied(self, state: GraphState, keeping_the_answering: bool = True) -> GraphState:
        if keeping_the_answering and any(fit.id in self._holders for _, fit in state.fits[-1:]):
            return state  # a rollback came first
        return without(state, self._holders, self._substitute)._replace(erased=self._count)

    def report(self, state: GraphState) -> None:
        if deleted := sorted(fit.label for fit in self._holders.values() if not state.labelled(fit.label)):
            logger.warning("Deleted the fits %s, which held forgotten users.", ", ".join(deleted))

    def _may_hold(self, fit: Fit) -> bool:
        state = self._lock.state
        keys = state.forgotten_after(fit.erased)[: max(0, self._count - max(fit.erased, state.erased))]
        try:
            return bool(keys and len(indices_of(self._files.load(state, fit), keys)))
        except ModelError:
            return True


def refitted(model: Model, keys: tuple[int, ...]) -> Model:
    """The model that the same data, settings and seed give without those users.

    Blanking their rows wouldn't do: what a model learns holds copies of ratings, and sums that give them away.
    """
    gone = indices_of(model, keys)
    old, algorithm = model.scorer.interactions.without_users(gone), model.scorer.algorithm
    if not len(old.ratings.indices) and not len(old.seen.indices):
        raise InputError("No ratings are left to fit.")
    kept = np.delete(np.arange(old.n_users), gone)
    tables = {name: getattr(old, name).take(kept) for name in ("ratings", "seen", "dismissed", "dates")}
    for name, table in (("trust", old.trust.take(kept)), ("trust_dates", old.trust_dates.take(kept))):
        tables[name] = table._replace(indices=np.searchsorted(kept, table.indices).astype(table.indices.dtype))
    data = replace(old, **tables, user_keys=old.user_keys[kept], verdicts=old.verdicts[kept])
    scorer = Scorer.fit(type(algorithm), data, algorithm.settings, algorithm.seed)
    return replace(model, user_ids=Vocabulary(model.user_ids.names(kept[:-1])), scorer=scorer)
