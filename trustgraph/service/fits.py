"""The part of `Graph` that fits models, and chooses which one answers."""

import pandas as pd

from trustgraph.models.model import Model
from trustgraph.models.registry import DEFAULT
from trustgraph.models.settings import settings_of
from trustgraph.service.connection import Connection
from trustgraph.store.state import FIT
lazy from trustgraph.service.fitting import fit_graph


class Fits(Connection):
    def fit(self, model: str = DEFAULT, *, seed: int = 0, **settings: object) -> Model:
        """As `tg.fit`. The model then answers by default, and writes back what it declares, such as IMPUTED edges."""
        settings_of(model, settings)
        with self._exclusive(FIT) as lock:
            return fit_graph(lock, self._repository, model, seed, settings)

    def models(self) -> pd.DataFrame:
        """The fitted models, newest first."""
        rows = [(fit.id, name, fit.at) for name, fit in reversed(self._read_state().fits)]
        return pd.DataFrame(rows, columns=["id", "model", "fitted_at"])
