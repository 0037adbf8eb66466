"""How much each user's ratings count for others: about 1 for honest users, and near 0 for fake accounts."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from trustgraph.data.community import Community
from trustgraph.data.rows import Array, Rows

SOURCES = 15
STEPS = 8
BACKED = 0.02  # of the flow that a user's trusters would bring if they were typical
RING_SIZE = 10
RING_DEGREE = 3.0


def influence(community: Community, anchors: Sequence[int] | Array = ()) -> Array:
    """A weight from 0 to 1 for each user. `anchors` are the numbers of users known to be honest."""
    anchored = np.asarray(anchors, np.int64)
    weights: Array = 1 / ring_sizes(community.trusted, standing(community, anchored) < BACKED)
    weights[anchored] = 1.0
    return weights


def standing(community: Community, anchors: Array) -> Array:
    """The trust that flows to each user from the core, over what as many typical trusters would bring.

    It flows from the anchors. With none, it is the median of the flows from several members of the largest
    strongly connected group, so a minority of fakes among them changes nothing.
    """
    trusted = community.trusted
    if len(anchors):
        flow = np.zeros((community.n_users, 1))
        flow[anchors] = 1 / len(anchors)
    else:
        groups = _groups(trusted)
        core = np.flatnonzero(groups == np.bincount(groups).argmax())
        sources = core[np.argsort(community.user_keys[core])[:SOURCES]]
        flow = np.zeros((community.n_users, len(sources)))
        flow[sources, np.arange(len(sources))] = 1.0
    step = trusted.with_values(trusted.values / trusted.sums()[trusted.owners()]).matrix(community.n_users).T
    received = np.zeros_like(flow)
    for _ in range(STEPS):
        flow = step @ flow
        flow /= np.maximum(flow.sum(axis=0), 1e-12)
        received += flow / STEPS
    claimed = np.bincount(trusted.columns, minlength=community.n_users) / max(len(trusted.columns), 1)
    ratio: Array = np.median(received, axis=1) / np.maximum(claimed, 1e-12)
    return ratio


def ring_sizes(trusted: Rows, unbacked: Array) -> Array:
    """The size of each user's ring, or 1: a ring is a close-knit group that trust from the core barely reaches."""
    inside = trusted.where(unbacked[trusted.owners()] & unbacked[trusted.columns])
    groups = _groups(inside)
    sizes = np.bincount(groups)
    within = groups[inside.owners()] == groups[inside.columns]
    edges = np.bincount(groups[inside.columns[within]], minlength=len(sizes))
    rings = (sizes >= RING_SIZE) & (edges >= RING_DEGREE * sizes)
    if sizes[rings].sum() >= np.count_nonzero(~unbacked):  # a network of separate circles has no core to judge them
        return np.ones(len(groups))
    return np.where(rings, sizes, 1.0)[groups]


def _groups(trusted: Rows) -> Array:
    return connected_components(trusted.matrix(trusted.height()), connection="strong")[1]
