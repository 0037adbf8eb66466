"""Raters weighted by trust that is propagated along the shortest paths to them."""

from dataclasses import dataclass

from trustgraph._util import limits
from trustgraph.data.interactions import Interactions
from trustgraph.models.base import require
from trustgraph.models.knn.neighbourhood import Neighbourhood, NeighbourhoodSettings, Weigher
from trustgraph.trust.propagation import FARTHEST_HORIZON, mole_weights, new_levels, tidal_weights


@dataclass(frozen=True)
class HorizonSettings(NeighbourhoodSettings):
    horizon: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        limits.check_count("horizon", self.horizon, FARTHEST_HORIZON)


@dataclass(frozen=True)
class MoleTrustSettings(HorizonSettings):
    threshold: float = 0.6

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.threshold <= 1, "threshold must be from 0 to 1.")


class MoleTrust(Neighbourhood[MoleTrustSettings]):
    """MoleTrust (Massa and Avesani 2007): raters within a horizon, weighted by trust passed on level by level."""

    defaults = MoleTrustSettings()

    def weigher(self, interactions: Interactions) -> Weigher:
        trusted, distrusted = interactions.trusted, interactions.distrusted
        return lambda batch: mole_weights(batch, trusted, distrusted, self.settings.horizon, self.settings.threshold)


class TidalTrust(Neighbourhood[HorizonSettings]):
    """TidalTrust (Golbeck 2005): only the nearest raters, weighted by trust passed back along the strongest paths."""

    defaults = HorizonSettings(centred=False, horizon=FARTHEST_HORIZON)

    def weigher(self, interactions: Interactions) -> Weigher:
        edges, users = (interactions.trusted, interactions.trusters, interactions.distrusted), interactions.n_users
        return lambda batch: tidal_weights(batch, *edges, self.settings.horizon, new_levels(users))
