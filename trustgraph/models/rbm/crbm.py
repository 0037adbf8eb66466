"""The conditional restricted Boltzmann machine of Salakhutdinov, Mnih and Hinton (2007)."""

from dataclasses import dataclass

from trustgraph._util.arrays import Array
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Algorithm, Estimates, Settings, State, require
from trustgraph.models.rbm.machine import Rbm, expected_levels, tastes_of
lazy from trustgraph.models.rbm.training import train


@dataclass(frozen=True)
class CrbmSettings(Settings):
    hidden: int = 100
    factors: int = 40
    learning_rate: float = 0.01
    max_epochs: int = 40
    device: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.hidden <= 10_000 and 1 <= self.factors <= 1_000, "hidden and factors are out of range.")
        require(self.learning_rate > 0 and self.max_epochs >= 1, "learning_rate and max_epochs must be above 0.")
        require(self.device in ("auto", "cpu", "cuda"), "device must be auto, cpu or cuda.")


class Crbm(Algorithm[CrbmSettings]):
    """Predicts the expected level after one mean-field pass."""

    defaults = CrbmSettings()

    @classmethod
    def learn(cls, interactions: Interactions, settings: CrbmSettings, seed: int) -> State:

        return train(interactions.ratings, interactions.seen, interactions.n_items, settings, seed).state()

    def predict(self, query: UserHistories, rows: Array, items: Array) -> Estimates:
        rbm = Rbm.from_state(self.state)
        return Estimates(expected_levels(rbm, tastes_of(rbm, query.ratings, query.touched()), rows, items))
