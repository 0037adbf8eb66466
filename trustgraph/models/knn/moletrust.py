"""MoleTrust (Massa and Avesani 2007): raters within a horizon, weighted by trust passed on level by level."""

from dataclasses import dataclass

from trustgraph._util import limits
from trustgraph.data.interactions import Interactions
from trustgraph.models.base import require
from trustgraph.models.knn.neighbourhood import Neighbourhood, NeighbourhoodSettings, Weigher
from trustgraph.trust.propagation import FARTHEST_HORIZON, mole_weights


@dataclass(frozen=True)
class MoleTrustSettings(NeighbourhoodSettings):
    horizon: int = 2
    threshold: float = 0.6

    def __post_init__(self) -> None:
        super().__post_init__()
        limits.check_count("horizon", self.horizon, FARTHEST_HORIZON)
        require(0 <= self.threshold <= 1, "threshold must be from 0 to 1.")


class MoleTrust(Neighbourhood[MoleTrustSettings]):
    defaults = MoleTrustSettings()

    def weigher(self, interactions: Interactions) -> Weigher:
        trusted = interactions.trusted
        return lambda batch: mole_weights(batch, trusted, self.settings.horizon, self.settings.threshold)
