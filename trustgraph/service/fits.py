"""The part of `Graph` that fits models, and chooses which one answers."""

import pandas as pd

from trustgraph.errors import ModelError
from trustgraph.models.model import Model
from trustgraph.models.registry import DEFAULT
from trustgraph.models.settings import settings_of
from trustgraph.service.connection import Connection
from trustgraph.store import state as states
from trustgraph.store.promotion import KEPT, change_fits, promoted
from trustgraph.store.state import FIT, PROMOTE, REPLACE, GraphState
lazy from trustgraph._util.workers import Scheduler
lazy from trustgraph.service.erasure import Erasure
lazy from trustgraph.service.fitting import fit_graph

COUNTS = ("users", "items", "ratings", "trusts", "seen")


class Fits(Connection):
    def fit(
        self,
        model: str = DEFAULT,
        *,
        seed: int = 0,
        promote: bool = True,
        scheduler: Scheduler = None,
        **settings: object,
    ) -> Model:
        """As `tg.fit`. The model then answers by default, and writes back what it declares, such as IMPUTED edges.

        Without `promote` it does neither, and waits as a candidate.
        """
        settings_of(model, settings)
        with self._exclusive(FIT) as lock:
            return fit_graph(lock, self._repository, model, seed, settings, promote, scheduler)

    def models(self) -> pd.DataFrame:
        """The fits that are kept, newest first: id, model, status, fitted_at, and the graph's counts at that time.

        The status is `answers`, `previous` (where a rollback goes), `earlier` or `candidate`.
        """
        state = self._read_state()
        status = dict.fromkeys(state.history, "earlier") | dict.fromkeys(state.history[-1:], "previous")
        status |= {fit.label: "answers" for _, fit in state.fits[-1:]}
        rows = [
            (fit.label, fit.model, status.get(fit.label, "candidate"), f"{fit.at[:19]}Z", *map(fit.counts.get, COUNTS))
            for fit in sorted(state.all_fits(), key=lambda fit: fit.at, reverse=True)
        ]
        return pd.DataFrame(rows, columns=["id", "model", "status", "fitted_at", *COUNTS])

    def promote(self, id: str) -> str:
        """Have the fit with this `id` answer, unless its files are missing or damaged. The result is its id."""
        state = self._switch(self._read_state(), id)
        _, fit = state.fits[-1]
        if fit.erased > state.erased:  # its own `fit` had to leave them in the files of the one that answered
            with self._exclusive(PROMOTE) as lock:
                erasure = Erasure(lock, self._repository, fit.erased)
                erasure.refit(*lock.state.history[-1:])
                erasure.report(change_fits(lock, lock.state, erasure.applied))
        return fit.label

    def rollback(self) -> str:
        """Go back to the fit that answered before this one, and give its id. Calling it again goes further back."""
        state = self._read_state()
        if not state.history:
            raise ModelError(
                f"There is no earlier fit to go back to. Up to {KEPT} are kept, and fewer once a fit has erased "
                "forgotten users. `trustgraph models` lists what can be promoted."
            )
        return self._switch(state, state.history[-1], rolling_back=True).fits[-1][1].label

    def _switch(self, state: GraphState, label: str, rolling_back: bool = False) -> GraphState:
        """It takes no lock, so that a running fit delays nothing."""
        states.require_finished(state, REPLACE)
        _, fit = promoted(state, label).fits[-1]
        self._repository.files.verify(state, fit)
        state = states.claim(self._database)
        return change_fits(self._database, state, lambda now: promoted(now, label, rolling_back))
