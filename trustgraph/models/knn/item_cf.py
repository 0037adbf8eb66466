"""User CF with the roles swapped: the user's own ratings, weighted by their items' correlation with the target."""

from trustgraph._util.arrays import Indices
from trustgraph.data.interactions import Interactions
from trustgraph.models.base import Contribution
from trustgraph.models.knn.user_cf import CorrelationSettings, UserCf


class ItemCf(UserCf[CorrelationSettings]):
    by_item = True

    def reasons(self, interactions: Interactions, subject: int, neighbours: Indices) -> list[Contribution]:
        return [Contribution("similar_item", 0.0, item=item) for item in neighbours.tolist()]
