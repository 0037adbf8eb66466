"""Neighbours weighted by their Pearson correlation with the user, or with the item."""

from dataclasses import dataclass
from typing import ClassVar

from trustgraph._util.arrays import Indices
from trustgraph.data.interactions import Interactions
from trustgraph.models.base import Contribution, Settings, require
from trustgraph.models.knn.neighbourhood import Neighbourhood, NeighbourhoodSettings, Weigher
from trustgraph.trust.neighbours import pearson_weights


@dataclass(frozen=True)
class CorrelationSettings(NeighbourhoodSettings):
    min_common: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        require(2 <= self.min_common < 2**31, "min_common must be at least 2: a correlation needs two points.")


class UserCf[S: CorrelationSettings](Neighbourhood[S]):
    defaults: ClassVar[Settings] = CorrelationSettings()

    def weigher(self, interactions: Interactions) -> Weigher:
        by_subject, by_target = self.sides(interactions)
        return lambda batch: pearson_weights(batch, by_subject, by_target, self.settings.min_common)

    def reasons(self, interactions: Interactions, subject: int, neighbours: Indices) -> list[Contribution]:
        return [Contribution("alike", 0.0, (rater,)) for rater in neighbours.tolist()]


class Pearson(UserCf[CorrelationSettings]):
    """The control of DuBois et al. (2009): a plain weighted mean over raters with four items in common."""

    defaults = CorrelationSettings(centred=False, min_common=4)


class ItemCf(UserCf[CorrelationSettings]):
    """User CF with the roles swapped: the user's own ratings, weighted by their items' correlation with the target."""

    by_item = True

    def reasons(self, interactions: Interactions, subject: int, neighbours: Indices) -> list[Contribution]:
        return [Contribution("similar_item", 0.0, item=item) for item in neighbours.tolist()]
