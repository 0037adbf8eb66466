"""The conditional restricted Boltzmann machine of Salakhutdinov, Mnih and Hinton (2007)."""

from dataclasses import dataclass

from trustgraph.data.community import Community, Profiles
from trustgraph.data.rows import Array
from trustgraph.models.base import Algorithm, Estimates, Settings, State, require
from trustgraph.models.rbm import Rbm, expected_levels, tastes_of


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
    def learn(cls, community: Community, settings: CrbmSettings, seed: int) -> State:
        from trustgraph.models.rbm_training import train

        return train(community.ratings, community.seen, community.n_items, settings, seed)._asdict()

    def predict(self, asked: Profiles, rows: Array, items: Array) -> Estimates:
        rbm = Rbm(**self.state)
        return Estimates(expected_levels(rbm, tastes_of(rbm, asked.ratings, asked.touched()), rows, items))
