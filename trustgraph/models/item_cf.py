"""User CF with the roles swapped: the user's own ratings, weighted by their items' correlation with the target."""

from trustgraph.data.community import Community
from trustgraph.data.rows import Array
from trustgraph.models.base import Part
from trustgraph.models.user_cf import CorrelationSettings, UserCf


class ItemCf(UserCf[CorrelationSettings]):
    by_item = True

    def reasons(self, community: Community, subject: int, neighbours: Array) -> list[Part]:
        return [Part("similar_item", 0.0, item=item) for item in neighbours.tolist()]
