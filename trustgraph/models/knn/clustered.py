"""Extra weight for raters in the user's trust cluster (DuBois et al. 2009), on top of any other weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trustgraph._util import limits
from trustgraph.data.interactions import Interactions
from trustgraph.models.base import Settings, State, require
from trustgraph.models.knn.correlation import CorrelationSettings, UserCf
from trustgraph.models.knn.neighbourhood import Neighbourhood, Weigher
from trustgraph.models.knn.trust_cf import TrustCf, TrustCfSettings
from trustgraph.trust.clusters import check_radius, clusterings
from trustgraph.trust.inference import check_sampling, default_strength
from trustgraph.trust.neighbours import favour_clusters

MOST_CLUSTERINGS = 100


@dataclass(frozen=True)
class ClusterSettings(Settings):
    strength: float | None = None
    radius: float = 2.0
    bonus: float = 1.05
    clusterings: int = 6
    min_cluster: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_sampling(self.strength)
        check_radius(self.radius)
        limits.check_count("clusterings", self.clusterings, MOST_CLUSTERINGS)
        require(self.bonus > 0, "bonus must be above 0.")
        require(self.min_cluster >= 1, "min_cluster must be at least 1.")


@dataclass(frozen=True)
class TrustClustersSettings(ClusterSettings, TrustCfSettings):
    """Each parent checks its own settings."""


@dataclass(frozen=True)
class PearsonClustersSettings(ClusterSettings, CorrelationSettings):
    """Each parent checks its own settings."""


class Clustered(Neighbourhood[Any]):
    """Goes before the model whose weights it changes, among a class's parents."""

    @classmethod
    def learn(cls, interactions: Interactions, settings: ClusterSettings, seed: int) -> State:
        """The strength, and each clustering's labels, with -1 for those in a cluster too small to count."""
        strength = settings.strength or default_strength(interactions)
        labels = clusterings(interactions, strength, settings.radius, seed, settings.clusterings)
        for row in labels:
            row[np.bincount(row)[row] < settings.min_cluster] = -1
        return {"strength": np.array(strength), "clusters": labels}

    def weigher(self, interactions: Interactions) -> Weigher:
        weigh = super().weigher(interactions)  # type: ignore[safe-super]
        return lambda batch: favour_clusters(batch, weigh(batch), self.state["clusters"], self.settings.bonus)


class TrustClusters(Clustered, TrustCf[TrustClustersSettings]):
    defaults = TrustClustersSettings()


class PearsonClusters(Clustered, UserCf[PearsonClustersSettings]):
    defaults = PearsonClustersSettings(centred=False, min_common=4)
