"""TidalTrust (Golbeck 2005): only the nearest raters, weighted by trust passed back along the strongest paths."""

from dataclasses import dataclass

from trustgraph._util import limits
from trustgraph.data.interactions import Interactions
from trustgraph.models.knn.neighbourhood import Neighbourhood, NeighbourhoodSettings, Weigher
from trustgraph.trust.propagation import FARTHEST_HORIZON, new_levels, tidal_weights


@dataclass(frozen=True)
class TidalTrustSettings(NeighbourhoodSettings):
    centred: bool = False
    horizon: int = FARTHEST_HORIZON

    def __post_init__(self) -> None:
        super().__post_init__()
        limits.check_count("horizon", self.horizon, FARTHEST_HORIZON)


class TidalTrust(Neighbourhood[TidalTrustSettings]):
    defaults = TidalTrustSettings()

    def weigher(self, interactions: Interactions) -> Weigher:
        trusted, trusters, users = interactions.trusted, interactions.trusters, interactions.n_users
        return lambda batch: tidal_weights(batch, trusted, trusters, self.settings.horizon, new_levels(users))
