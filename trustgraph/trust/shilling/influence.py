"""How much each user's ratings count for others: about 1 for honest users, and near 0 for shilling accounts.

Everyone counts in full, inside the trust network or not, until they are found in a suspect group: a Sybil ring that
the core barely trusts, a lockstep that pushes several items, or a flood of outsiders on one. Such a group shares one
small vote. Trust from established users wins a member's influence back.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.data.interactions import Interactions
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.campaigns import boosting_sizes, flood_sizes, lockstep_sizes

SEEDS = 15
STEPS = 8
BACKED = 0.02  # the standing from which a user is an insider
SUSPECT = 0.3  # below this a user may be in a ring that has fooled a few insiders
ESTABLISHED = 0.5  # from this a user's trust counts even if they are suspect
RING_SIZE = 8
RING_DEGREE = 3.0  # edges within, for each member
RING_INBOUND = 0.05  # edges from outside, for each edge within
SHARED_VOTE = 0.25
BACKERS = 4  # who restore a suspect's influence in full; one alone restores nothing


def influence(interactions: Interactions, anchors: Sequence[int] | Indices = ()) -> Floats:
    """A weight above 0, and at most 1, for each user. `anchors` are the indices of users known to be honest."""
    anchored, trusted, ratings = np.asarray(anchors, np.int64), interactions.trusted, interactions.ratings
    if np.ptp(interactions.scale):
        mean, deviation = interactions.standardisation()
        ratings = ratings.with_values((ratings.values - mean) / deviation)
    else:
        ratings = CSR.empty(interactions.n_users)  # with one level, nobody can disagree
    n_raters = int(np.count_nonzero(ratings.sizes()))
    sizes = _if_minority(lockstep_sizes(ratings, interactions.n_items), n_raters)

    standings = standing(trusted, [anchored])
    guided = np.count_nonzero(standings) >= RING_SIZE
    if not guided:  # start from some members of the largest strongly connected component, each alone
        groups = _components(_among(trusted, sizes == 1))
        core = np.flatnonzero(groups == np.bincount(groups).argmax())
        standings = standing(trusted, list(core[np.argsort(interactions.user_keys[core])[:SEEDS], None]))
    backed = standings >= BACKED
    touched = interactions.ratings.merged(interactions.seen)
    found = [sybil_rings(trusted, standings < level) for level in (BACKED, SUSPECT)]
    rings = np.maximum(*(boosting_sizes(touched, interactions.n_items, numbers) for numbers in found))
    in_ring = np.maximum(*found) >= 0
    if guided or np.count_nonzero(in_ring) < np.count_nonzero(backed & ~in_ring) / 2:
        sizes = np.maximum(sizes, rings)  # otherwise this is a network of separate groups, with no core to judge them

    floods = flood_sizes(ratings.where((sizes == 1)[ratings.row_indices()]), interactions.n_items, backed | in_ring)
    sizes = np.maximum(sizes, _if_minority(floods, n_raters))

    vouching = (standings >= ESTABLISHED) | (backed & (sizes == 1))
    backers = np.bincount(trusted.indices, vouching[trusted.row_indices()], interactions.n_users)
    restored = np.clip((backers - 1) / (BACKERS - 1), 0, 1) ** 2
    weights = np.where(sizes > 1, np.maximum(SHARED_VOTE / sizes, restored), 1.0)
    weights[anchored] = 1.0
    return weights


def standing(trusted: CSR, seeds: list[Indices]) -> Floats:
    """As in SybilRank: the trust that flows to each user in STEPS steps, over what as many typical trusters bring.

    There is one flow from each set of seeds, and the median counts, so a few fakes among them change nothing.
    """
    flows = np.zeros((trusted.n_rows(), len(seeds)))
    for number, users in enumerate(seeds):
        flows[users, number] = 1.0
    step = trusted.with_values(trusted.values / trusted.sums()[trusted.row_indices()]).to_scipy(trusted.n_rows()).T
    received = np.zeros_like(flows)
    for _ in range(STEPS):
        flows = np.asarray(step @ flows)
        flows /= np.maximum(flows.sum(axis=0), 1e-12)
        received += flows / STEPS
    trusters = np.bincount(trusted.indices, minlength=trusted.n_rows())
    return np.asarray(np.median(received, axis=1) * len(trusted.indices) / np.maximum(trusters, 1))


def sybil_rings(trusted: CSR, suspect: Mask) -> Indices:
    """A number for each user's ring, or -1: a close-knit group of suspect users, whom the others barely trust."""
    groups = _components(_among(trusted, suspect))
    sizes, targets = np.bincount(groups), groups[trusted.indices]
    within = np.bincount(targets, groups[trusted.row_indices()] == targets, len(sizes))
    inbound = np.bincount(targets, ~suspect[trusted.row_indices()], len(sizes))
    closed = (sizes >= RING_SIZE) & (within >= RING_DEGREE * sizes) & (inbound <= RING_INBOUND * within)
    return np.where(closed[groups], groups, -1)


def _if_minority(sizes: Floats, n_raters: int) -> Floats:
    """What most users do is normal behaviour, and not an attack."""
    return sizes if np.count_nonzero(sizes > 1) < n_raters / 2 else np.ones(len(sizes))


def _among(trusted: CSR, members: Mask) -> CSR:
    return trusted.where(members[trusted.row_indices()] & members[trusted.indices])


def _components(trusted: CSR) -> Indices:
    return connected_components(trusted.to_scipy(trusted.n_rows()), connection="strong")[1]
