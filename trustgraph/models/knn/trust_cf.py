"""Raters weighted by the probability of a trust path to them (DuBois et al. 2009)."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from trustgraph._util.arrays import Floats
from trustgraph.data.interactions import Interactions
from trustgraph.models.base import Settings, State
from trustgraph.models.knn.neighbourhood import Neighbourhood, NeighbourhoodSettings, Weigher
from trustgraph.trust.inference import SAMPLES, SAMPLES_AT_ONCE, Inference, check_sampling, default_strength
from trustgraph.trust.neighbours import NeighbourBatch
from trustgraph.trust.sampling import Samples, count_reaching, new_search


@dataclass(frozen=True)
class TrustCfSettings(NeighbourhoodSettings):
    centred: bool = False
    strength: float | None = None
    samples: int = SAMPLES

    def __post_init__(self) -> None:
        super().__post_init__()
        check_sampling(self.strength, self.samples, SAMPLES_AT_ONCE)


class TrustCf[S: TrustCfSettings](Neighbourhood[S]):
    defaults: ClassVar[Settings] = TrustCfSettings()

    @classmethod
    def learn(cls, interactions: Interactions, settings: S, seed: int) -> State:
        return {"strength": np.array(settings.strength or default_strength(interactions))}

    def weigher(self, interactions: Interactions) -> Weigher:
        unchanged = all(map(np.array_equal, interactions.trusted, self.interactions.trusted, strict=True))
        samples, users = self._fitted_samples if unchanged else self._samples(interactions), interactions.n_users
        distrusted = interactions.distrusted

        def weigh(batch: NeighbourBatch) -> Floats:
            return count_reaching(samples, distrusted, batch.subjects, batch.neighbours, new_search(users)).astype(
                float
            )

        return weigh

    @cached_property
    def _fitted_samples(self) -> Samples:
        return self._samples(self.interactions)

    def _samples(self, interactions: Interactions) -> Samples:
        return Inference(interactions, float(self.state["strength"]), self.settings.samples, self.seed).both_ways()[0]
