"""The conditional restricted Boltzmann machine of Salakhutdinov, Mnih and Hinton (2007)."""

from trustgraph._util.arrays import Indices
from trustgraph.data.annotations import Annotations
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Algorithm, Estimates, State
from trustgraph.models.rbm.machine import CrbmSettings, Rbm, expected_levels, user_factors
lazy from trustgraph.models.rbm.training import train
lazy from trustgraph.models.walk.crbm_prtw import default_annotations


class Crbm(Algorithm[CrbmSettings]):
    """Predicts the expected level after one mean-field pass."""

    defaults = CrbmSettings()

    @classmethod
    def learn(cls, interactions: Interactions, settings: CrbmSettings, seed: int) -> State:
        return train(interactions.ratings, interactions.seen, interactions.n_items, settings, seed).state()

    def annotations(self) -> Annotations:
        return default_annotations(self.interactions, self.seed, Rbm.from_state(self.state))

    def predict(self, query: UserHistories, rows: Indices, items: Indices) -> Estimates:
        rbm = Rbm.from_state(self.state)
        return Estimates(expected_levels(rbm, user_factors(rbm, query.ratings, query.touched()), rows, items))
