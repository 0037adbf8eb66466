"""The mean plus shrunken user and item biases. It is also every other model's fallback."""

from dataclasses import dataclass

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import Algorithm, Contribution, Estimates, Settings, State, require
from trustgraph.sparse.csr import CSR

SWEEPS = 10


@dataclass(frozen=True)
class BaselineSettings(Settings):
    user_shrinkage: float = 6.0
    item_shrinkage: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(min(self.user_shrinkage, self.item_shrinkage) > 0, "Shrinkage must be above 0.")


class Baseline(Algorithm[BaselineSettings]):
    """r̂(u,i) = μ + b(u) + b(i), where each bias is a sum of residuals over (count + shrinkage)."""

    defaults = BaselineSettings()

    @classmethod
    def learn(cls, interactions: Interactions, settings: BaselineSettings, seed: int) -> State:
        ratings, users = interactions.ratings, interactions.ratings.row_indices()
        mean = ratings.values.mean() if len(users) else interactions.scale[0]
        counts = np.bincount(ratings.indices, minlength=interactions.n_items)
        user_biases = np.zeros(interactions.n_users)
        for _ in range(SWEEPS):
            sums = np.bincount(ratings.indices, ratings.values - mean - user_biases[users], interactions.n_items)
            state = {"mean": np.array(mean), "item_biases": sums / (counts + settings.item_shrinkage)}
            user_biases = cls(interactions, settings, seed, state).user_biases(ratings)
        return state

    def item_means(self, items: Indices) -> Floats:
        """μ + b(i): what a user with no ratings would give."""
        return np.asarray(self.state["mean"] + self.state["item_biases"][items])

    def user_biases(self, ratings: CSR) -> Floats:
        residuals = ratings.sums(ratings.values - self.item_means(ratings.indices))
        return np.asarray(residuals / (ratings.sizes() + self.settings.user_shrinkage))

    def predict(self, query: UserHistories, rows: Indices, items: Indices) -> Estimates:
        return Estimates(self.item_means(items) + self.user_biases(query.ratings)[rows])

    def explain(self, query: UserHistories, item: int) -> list[Contribution]:
        return [
            Contribution("average", float(self.state["mean"])),
            Contribution("item_bias", float(self.state["item_biases"][item])),
            Contribution("user_bias", float(self.user_biases(query.ratings)[0])),
        ]
