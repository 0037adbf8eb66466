"""Filling the trust matrix with a second RBM, whose items are the users."""

import numpy as np

from trustgraph.data.interactions import Interactions
from trustgraph.models.rbm.machine import expected_levels, user_factors
from trustgraph.models.rbm.settings import CrbmSettings
from trustgraph.models.rbm.training import train
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.products import most_reached

CANDIDATES = 20  # of a user's trustees' trustees


def imputed_trust(interactions: Interactions, count: int, settings: CrbmSettings, seed: int) -> CSR:
    """Up to `count` new edges for each user, valued at the RBM's expected trust.

    Trust rows hold no zeros to learn from. So half of the users two steps away stand for "not trusted" in training,
    and the other half are the candidates.
    """
    trusted, n = interactions.trusted, interactions.n_users
    stated = interactions.trust.merged(CSR.identity(n))
    nearby = most_reached(trusted, trusted, stated, n, 2 * max(CANDIDATES, count))
    untrusted = np.random.default_rng(seed).random(len(nearby.indices)) < 0.5
    rows = interactions.trust.with_values(np.maximum(interactions.trust.values, 0))
    rows = rows.merged(nearby.where(untrusted).with_values(np.zeros(untrusted.sum())))
    rbm, candidates = train(rows, CSR.empty(n), n, settings, seed), nearby.where(~untrusted)
    values = expected_levels(rbm, user_factors(rbm, rows, rows), candidates.row_indices(), candidates.indices)
    best = candidates.with_values(values).where(values > 0).best(count)
    return CSR.of(best.row_indices(), best.indices, best.values, n)
