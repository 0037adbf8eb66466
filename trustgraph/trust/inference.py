"""Trust as the probability of a path, where each edge is kept with probability strength · t (DuBois et al. 2009)."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, partial
from numbers import Real

import numpy as np

from trustgraph._util import limits
from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import in_blocks
from trustgraph.data.interactions import Interactions
from trustgraph.errors import InputError
from trustgraph.sparse.csr import CSR
from trustgraph.trust.sampling import WORD, Samples, count_reaching, draw, new_search

SAMPLES = 1024
SAMPLES_AT_ONCE = 16_384  # the limit for clustering and for models, which hold all their samples
BATCH_BYTES = 500_000_000  # more samples than fit in this are drawn a batch at a time

STRONGEST_DEFAULT = 2 / 3  # the paper's t/15 on its scale of 10
THRESHOLD_MULTIPLE = 8
CORE_DISTANCE, CORE_SHARE = 2, 1 / 3
POWER_STEPS = 30


class Inference:
    """One set of sampled graphs, which any number of sources and threads can search."""

    def __init__(self, interactions: Interactions, strength: float, samples: int = SAMPLES, seed: int = 0) -> None:
        check_sampling(strength, samples)
        limits.check_count("seed", seed, limits.SEED, least=0)
        self.strength, self.samples, self.seed = float(strength), int(samples), int(seed)
        self._probabilities = interactions.trusted.with_values(interactions.trusted.values * self.strength)
        self._user_keys, self._distrusted = interactions.user_keys, interactions.distrusted

    def probabilities(self, sources: Indices, targets: CSR) -> Floats:
        """P(`sources[k]` reaches v), for each cell v in row k of `targets`. Equal sources should lie together.

        No path enters a user whom its source distrusts.
        """
        counts, sources = np.zeros(len(targets.indices)), sources.astype(np.int64)
        for batch in self._batches():
            block = partial(_counts, batch, self._distrusted, sources, targets)
            counts += np.concatenate(in_blocks(block, len(sources), "Inferring trust", least=16))
        return counts / self.samples

    def grid(self, sources: Indices, targets: Indices) -> Floats:
        """P(source reaches target), as a row for each source."""
        columns = np.tile(targets.astype(np.int32), len(sources))
        cells = CSR(np.arange(len(sources) + 1) * len(targets), columns, np.empty(0))
        return self.probabilities(sources, cells).reshape(len(sources), len(targets))

    def both_ways(self) -> tuple[Samples, Samples]:
        """All the samples at once, as they are and reversed."""
        return draw(self._probabilities, self._user_keys, self.seed, 0, self.samples)

    @cached_property
    def _forward(self) -> Samples:
        return self.both_ways()[0]

    def _batches(self) -> Iterator[Samples]:
        word_bytes = 16 * (len(self._probabilities.indices) + self._probabilities.n_rows())
        size = WORD * max(1, BATCH_BYTES // word_bytes)
        if self.samples <= size:
            yield self._forward
            return
        for first in range(0, self.samples, size):
            yield draw(self._probabilities, self._user_keys, self.seed, first, min(size, self.samples - first))[0]


def _counts(samples: Samples, distrusted: CSR, sources: Indices, targets: CSR, start: int, stop: int) -> Indices:
    indptr = targets.indptr[start : stop + 1]
    part = CSR(indptr - indptr[0], targets.indices[indptr[0] : indptr[-1]], targets.values)
    return count_reaching(samples, distrusted, sources[start:stop], part, new_search(samples.edges.n_rows()))


def check_sampling(strength: float | None, samples: int = SAMPLES, most: int = limits.SAMPLES) -> None:
    if strength is not None and (isinstance(strength, bool) or not isinstance(strength, Real) or not 0 < strength <= 1):
        raise InputError(f"strength must be above 0 and at most 1, not {strength!r}.")
    limits.check_count("samples", samples, most)


def default_strength(interactions: Interactions) -> float:
    """Eight times the percolation threshold, lowered until the core holds at most a third of the network.

    The core is everyone within distance 2 of the best-connected users, both ways. The result lies between the
    threshold and 2/3, has two significant digits, and depends on no seed.
    """
    trusted = interactions.trusted
    threshold = 1 / max(spectral_radius(trusted), 1.0)
    networked = int(np.count_nonzero(trusted.sizes() + interactions.trusters.sizes()))
    steps = [min(THRESHOLD_MULTIPLE * threshold, STRONGEST_DEFAULT)]
    while steps[-1] > threshold:
        steps.append(max(0.85 * steps[-1], threshold))
    first = bisect_left(steps[:-1], True, key=lambda step: _core_size(interactions, step) <= CORE_SHARE * networked)
    return float(f"{steps[first]:.2g}")


def spectral_radius(edges: CSR) -> float:
    """The largest eigenvalue, by power iteration on A + I: the shift keeps a periodic graph from oscillating."""
    rows, vector, growth = edges.row_indices(), np.full(edges.n_rows(), 1 / edges.n_rows()), 1.0
    for _ in range(POWER_STEPS):
        vector = vector + np.bincount(rows, edges.values * vector[edges.indices], len(vector))
        growth = float(vector.sum())
        vector /= growth
    return growth - 1


def _core_size(interactions: Interactions, strength: float) -> int:
    samples = Inference(interactions, strength, WORD).both_ways()[0]
    both = np.minimum(np.bitwise_count(samples.to_hub), np.bitwise_count(samples.from_hub))
    return int(np.count_nonzero(both >= WORD * np.exp(-CORE_DISTANCE)))
