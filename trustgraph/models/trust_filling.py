"""Filling the trust matrix with a second RBM, whose items are the users."""

import numpy as np

from trustgraph.data.community import Community
from trustgraph.data.rows import Rows
from trustgraph.models.crbm import CrbmSettings
from trustgraph.models.rbm import expected_levels, tastes_of
from trustgraph.models.rbm_training import train
from trustgraph.trust.weights import most_reached

CANDIDATES = 20  # of a user's trustees' trustees


def imputed_trust(community: Community, count: int, settings: CrbmSettings, seed: int) -> Rows:
    """Up to `count` new edges for each user, valued at the RBM's expected trust.

    Trust rows hold no zeros to learn from. So half of the users two steps away stand for "not trusted" in training,
    and the other half are the candidates.
    """
    trusted, n = community.trusted, community.n_users
    stated = community.trust.merged(Rows.of(np.arange(n), np.arange(n), 0.0, n))
    nearby = most_reached(trusted, trusted, stated, n, 2 * max(CANDIDATES, count))
    untrusted = np.random.default_rng(seed).random(len(nearby.columns)) < 0.5
    rows = community.trust.with_values(np.maximum(community.trust.values, 0))
    rows = rows.merged(nearby.where(untrusted).with_values(np.zeros(untrusted.sum())))
    rbm, candidates = train(rows, Rows.empty(n), n, settings, seed), nearby.where(~untrusted)
    values = expected_levels(rbm, tastes_of(rbm, rows, rows), candidates.owners(), candidates.columns)
    best = candidates.with_values(values).where(values > 0).best(count)
    return Rows.of(best.owners(), best.columns, best.values, n)
