"""An item that most of a user's trustees have just liked.

That is too rare to learn from, and undated data never shows it, so a rule lifts the item after the network.
"""

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.models.blend.signals.base import PeopleSignal
from trustgraph.models.blend.signals.corpus import RECENT, as_table
from trustgraph.models.blend.signals.feedback import NEUTRAL, ImplicitFeedback
from trustgraph.models.blend.tables import stored_property
from trustgraph.sparse.csr import CSR

MAJORITY = 0.55  # the share from which the lift begins
STEEPNESS = 20.0  # of the lift's logarithm


class Consensus(PeopleSignal):
    """share = Σ_v trust(u,v) · [v liked it] · decay / (Σ_v trust(u,v) + mean trust), so one trustee is no majority."""

    name, cause, weight = "consensus", "trusted", 0.1

    @stored_property
    def table(self) -> CSR:
        latest = self.data.feedback.latest
        decayed = latest.decayed(RECENT)
        return as_table(decayed.where((latest.likes.values > NEUTRAL) & (decayed.values > 0.1)))

    def fold_in(self, feedback: ImplicitFeedback) -> CSR:
        trustees = feedback.sampled.trustees
        return trustees.scaled(1 / np.maximum(trustees.means() * (trustees.sizes() + 1), 1e-9))

    def features(self, values: Floats, items: Indices) -> list[Floats]:
        return []

    def lift(self, values: Floats) -> Floats:
        return np.asarray(np.exp(STEEPNESS * np.maximum(values / self.weight - MAJORITY, 0)))
