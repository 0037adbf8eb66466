"""How well short random walks from the core of the trust network reach each user, as in SybilRank."""

import numpy as np
lazy from scipy.sparse.csgraph import connected_components

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import Interactions
from trustgraph.sparse.csr import CSR


def core_members(interactions: Interactions, merits: Floats, count: int) -> Indices:
    """A draw, by merit, from the strongly connected component with the most. It doesn't depend on the indices."""
    groups = connected_components(interactions.trusted.to_scipy(interactions.n_users), connection="strong")[1]
    merits = merits * (np.bincount(groups)[groups] > 1)
    core = np.flatnonzero((groups == np.bincount(groups, merits).argmax()) & (merits > 0))
    draws = (interactions.user_keys[core] % 2**32 + 1) / 2**32
    return core[np.argsort(-np.log(draws) / merits[core], kind="stable")[:count]]


def trust_flow(trusted: CSR, seeds: list[Indices], steps: int) -> Floats:
    """The share of a walk's steps that end at each user.

    There is one flow from each set of seeds, and the median counts, so a few fakes among them change nothing.
    """
    n = trusted.n_rows()
    if not seeds:
        return np.zeros(n)
    step = trusted.scaled(1 / np.maximum(trusted.sums(), 1e-12)).to_scipy(n).T.astype(np.float32)
    flows, received = np.zeros((2, n, len(seeds)), np.float32)
    for number, users in enumerate(seeds):
        flows[users, number] = 1
    for _ in range(steps):
        flows = step @ flows
        flows /= np.maximum(flows.sum(axis=0), 1e-12)
        received += flows
    return np.asarray(np.sort(received)[:, len(seeds) // 2], np.float64) / steps
