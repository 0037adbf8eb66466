"""The mean plus shrunken user and item biases. It is also every other model's fallback."""

from dataclasses import dataclass

import numpy as np

from trustgraph.data.community import Community, Profiles
from trustgraph.data.rows import Array, Rows
from trustgraph.models.base import Algorithm, Estimates, Part, Settings, State, require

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
    def learn(cls, community: Community, settings: BaselineSettings, seed: int) -> State:
        ratings, owners = community.ratings, community.ratings.owners()
        mean = ratings.values.mean() if len(owners) else community.scale[0]
        counts = np.bincount(ratings.columns, minlength=community.n_items)
        user_biases = np.zeros(community.n_users)
        for _ in range(SWEEPS):
            sums = np.bincount(ratings.columns, ratings.values - mean - user_biases[owners], community.n_items)
            state = {"mean": np.array(mean), "item_biases": sums / (counts + settings.item_shrinkage)}
            user_biases = cls(community, settings, seed, state).user_biases(ratings)
        return state

    def item_means(self, items: Array) -> Array:
        """μ + b(i): what a user with no ratings would give."""
        means: Array = self.state["mean"] + self.state["item_biases"][items]
        return means

    def user_biases(self, ratings: Rows) -> Array:
        residuals = ratings.sums(ratings.values - self.item_means(ratings.columns))
        biases: Array = residuals / (ratings.sizes() + self.settings.user_shrinkage)
        return biases

    def predict(self, asked: Profiles, rows: Array, items: Array) -> Estimates:
        return Estimates(self.item_means(items) + self.user_biases(asked.ratings)[rows])

    def explain(self, asked: Profiles, item: int) -> list[Part]:
        return [
            Part("average", float(self.state["mean"])),
            Part("item_bias", float(self.state["item_biases"][item])),
            Part("user_bias", float(self.user_biases(asked.ratings)[0])),
        ]
