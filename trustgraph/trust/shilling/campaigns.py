"""The discounted accounts, grouped by the items that they pushed. It explains the weights, and changes none."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from trustgraph._util.arrays import Floats, Indices
from trustgraph.data.interactions import Interactions
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.influence import Influence
from trustgraph.trust.shilling.limits import SUSPECT

DISCOUNTED_BELOW = 0.5
ATTENTION = 0.1  # the pull of a crowd that agrees with everyone else
COVER = 0.4  # of an account's strongest push; an item with less is a filler


class Campaigns(NamedTuple):
    pushes: CSR  # user → the items that they pushed, with a strength
    groups: Indices  # by user: the same for those who pushed the same items
    pulls: Floats  # by item: its pushers' mean rating less everyone's, as they count; 0 for views


def campaigns(interactions: Interactions, influence: Influence) -> Campaigns:
    """An account's fillers may be in crowds too, but those don't pull their items away from the other ratings."""
    ratings, n_items, shares = interactions.ratings, interactions.n_items, influence.shares
    crowded = shares.where((shares.values < SUSPECT) & (influence.users < DISCOUNTED_BELOW)[shares.row_indices()])
    inside = crowded.holds(ratings.row_indices(), ratings.indices)
    mean, deviation = interactions.standardisation()

    def item_means(weights: Floats, prior: float) -> Floats:
        sums, counts = (np.bincount(ratings.indices, weights * each, n_items) for each in (ratings.values - mean, 1))
        return np.asarray(sums / (counts + prior))

    rated = np.bincount(ratings.indices, inside, n_items) > 0
    pulls = rated * (item_means(inside * 1.0, 1e-9) - item_means(influence.weights(ratings), 1.0))
    strengths = -np.log(crowded.values + 1e-9) * (np.abs(pulls[crowded.indices]) / deviation + ATTENTION)
    strongest = np.zeros(crowded.n_rows())
    np.maximum.at(strongest, crowded.row_indices(), strengths)
    pushes = crowded.with_values(strengths).where(strengths >= COVER * strongest[crowded.row_indices()])
    n_users = pushes.n_rows()
    links = pushes._replace(indices=pushes.indices + n_users).padded(n_users + n_items)  # items follow the users
    groups = connected_components(links.to_scipy(links.n_rows()), directed=False)[1]
    return Campaigns(pushes, groups[:n_users], pulls)
