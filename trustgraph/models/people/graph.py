"""The trust graph as link prediction reads it, with each statement weighed by how credible its maker is."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import DISCOUNTED, VOUCHED, Interactions
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.flow import core_members, trust_flow

SEEDS = 7
STEPS = 6
ESTABLISHED = 0.02  # the share of a typical statement's flow that each of a user's followers must bring
OUTSIDER_STATEMENTS = 30  # past this, the more statements an outsider makes, the less they weigh in all


class FollowGraph(NamedTuple):
    links: CSR  # user → everyone joined to them either way, with two values: the weights out and in
    raters: CSR
    influence: Floats
    standing: Floats
    outsider_weight: Floats  # of each of a user's statements, beyond their standing and before it is shared
    trusting: Floats  # the total weight of a user's statements
    trusted: Floats  # of those about them
    mutual: Floats
    linked: Floats
    rated: Floats  # a count


def follow_graph(interactions: Interactions, influence: Floats | None = None) -> FollowGraph:
    """Users beyond the end of `influence` count in full."""
    n, trusted = interactions.n_users, interactions.trusted
    weights = np.ones(n)
    if influence is not None:
        weights[: len(influence)] = influence[:n]
    weights[interactions.verdicts == VOUCHED], weights[interactions.verdicts == DISCOUNTED] = 1, 0
    standing = _standing(interactions, weights)
    outside = (weights - standing) * np.minimum(1, OUTSIDER_STATEMENTS / np.maximum(trusted.sizes(), 1)) ** 2
    values = trusted.values * credibility(standing, outside, trusted.row_indices(), trusted.indices)

    # One complex sum merges the two directions in linear time.
    matrix = csr_array((values.astype(np.complex64), trusted.indices, trusted.indptr), shape=(n, n))
    both = csr_array(matrix + matrix.T * np.complex64(1j))
    links = CSR(both.indptr.astype(np.int64), both.indices.astype(np.int32), both.data.view(np.float32).reshape(-1, 2))
    out, back = links.values.T
    trusting, received, mutual, linked = map(links.sums, (out, back, np.minimum(out, back), np.maximum(out, back)))
    rated = interactions.ratings.sizes().astype(np.float64)
    return FollowGraph(
        links, interactions.raters, weights, standing, outside, trusting, received, mutual, linked, rated
    )


def credibility(standing: Floats, outsider_weight: Floats, makers: Indices, targets: Indices) -> Floats:
    """The weight of each statement: its maker's standing, and a share of the one vote of a target's outsiders."""
    shares = outsider_weight[makers]
    return np.asarray(standing[makers] + shares / np.maximum(np.bincount(targets, shares), 1)[targets])


def _standing(interactions: Interactions, influence: Floats) -> Floats:
    """From 0 to a user's influence: how well trust reaches them from the core whose members have done most."""
    trusted = interactions.trusted
    seeds = core_members(interactions, influence * (0.1 + np.log1p(interactions.ratings.sizes())), SEEDS)
    followers = np.maximum(np.bincount(trusted.indices, minlength=interactions.n_users), 1)
    flows = trust_flow(trusted, list(seeds[:, None]), STEPS) * len(trusted.indices)
    standing = np.minimum(flows / followers / ESTABLISHED, 1) ** 2
    return np.where(interactions.verdicts == VOUCHED, 1, standing * influence)
