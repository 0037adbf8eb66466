"""Estimates of u's trust in v from everyone's other statements, on the scale of stated trust. NaN is no estimate.

Each takes the pairs as `trusters` and `trustees`, and is quickest with equal trusters together.
"""

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import Interactions
from trustgraph.sparse.csr import CSR
from trustgraph.trust.inference import Inference
from trustgraph.trust.neighbours import NeighbourBatch
from trustgraph.trust.propagation import FARTHEST_HORIZON, mole_weights, new_levels, tidal_weights


def inferred_trust(
    data: Interactions, trusters: Indices, trustees: Indices, strength: float, samples: int, seed: int
) -> Floats:
    """min(1, P / strength) wherever there is a path. One that no sample kept gives 0, so coverage is fixed."""
    probabilities = Inference(data, strength, samples, seed).probabilities(trusters, _one_each(trustees))
    has_path = ~np.isnan(tidal_trust(data, trusters, trustees))
    return np.where(has_path, np.minimum(1, probabilities / strength), np.nan)


def tidal_trust(data: Interactions, trusters: Indices, trustees: Indices) -> Floats:
    edges = data.trusted, data.trusters, data.distrusted
    trust = tidal_weights(_batch(trusters, trustees), *edges, FARTHEST_HORIZON, new_levels(data.n_users))
    return np.where(trust > 0, trust, np.nan)


def mole_trust(data: Interactions, trusters: Indices, trustees: Indices, horizon: int, threshold: float) -> Floats:
    trust = mole_weights(_batch(trusters, trustees), data.trusted, data.distrusted, horizon, threshold)
    return np.where(trust > 0, trust, np.nan)


def trustee_mean(data: Interactions, trusters: Indices, trustees: Indices) -> Floats:
    """The mean of the statements about the trustee, distrust included."""
    received = data.trust.transposed(data.n_users)
    return np.where(received.sizes()[trustees] > 0, received.means()[trustees], np.nan)


def overall_mean(data: Interactions, trusters: Indices, trustees: Indices) -> Floats:
    return np.full(len(trustees), data.trust.values.mean())


def _one_each(trustees: Indices) -> CSR:
    return CSR.identity(len(trustees))._replace(indices=trustees.astype(np.int32))


def _batch(trusters: Indices, trustees: Indices) -> NeighbourBatch:
    return NeighbourBatch(trusters.astype(np.int64), _one_each(trustees), np.full(len(trustees), np.nan))
