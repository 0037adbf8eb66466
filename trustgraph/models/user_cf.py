"""Neighbours weighted by their Pearson correlation with the user."""

from dataclasses import dataclass
from typing import ClassVar

from trustgraph.data.community import Community
from trustgraph.data.rows import Array
from trustgraph.models.base import Part, Settings, State, require
from trustgraph.models.clustered import ClusterSettings, favouring_clusters, learn_clusters
from trustgraph.models.neighbourhood import Neighbourhood, NeighbourhoodSettings, Weigher
from trustgraph.trust.neighbours import pearson_weights


@dataclass(frozen=True)
class CorrelationSettings(NeighbourhoodSettings):
    min_common: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        require(2 <= self.min_common < 2**31, "min_common must be at least 2: a correlation needs two points.")


@dataclass(frozen=True)
class PearsonClustersSettings(ClusterSettings, CorrelationSettings):
    """Each parent checks its own settings."""


class UserCf[S: CorrelationSettings](Neighbourhood[S]):
    defaults: ClassVar[Settings] = CorrelationSettings()

    def weigher(self, community: Community) -> Weigher:
        own, voters = self.sides(community)
        return lambda polls: pearson_weights(polls, own, voters, self.settings.min_common)

    def reasons(self, community: Community, subject: int, neighbours: Array) -> list[Part]:
        return [Part("alike", 0.0, (rater,)) for rater in neighbours.tolist()]


class Pearson(UserCf[CorrelationSettings]):
    """The control of DuBois et al. (2009): a plain weighted mean over raters with four items in common."""

    defaults = CorrelationSettings(centred=False, min_common=4)


class PearsonClusters(UserCf[PearsonClustersSettings]):
    defaults = PearsonClustersSettings(centred=False, min_common=4)

    @classmethod
    def learn(cls, community: Community, settings: PearsonClustersSettings, seed: int) -> State:
        return learn_clusters(community, settings, seed)

    def weigher(self, community: Community) -> Weigher:
        return favouring_clusters(super().weigher(community), self.settings, self.state)
