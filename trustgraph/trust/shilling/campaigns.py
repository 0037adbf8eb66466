"""Detecting shilling groups: accounts that act together to push or nuke items. Ratings here are standardised."""

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.sparse.csr import CSR

LEAST_GROUP = 6
MOST_RATINGS = 1_000  # a user with more shares items with everyone, and costs the square of that
ITEMS_PER_BLOCK = 2_048
LIFT = 3.0  # times the raters that two items would share by chance
SURPRISE = 10.0  # a Poisson log-likelihood ratio
SHARE = 0.1  # of the raters of the better-known item

PUSH = 0.6  # the least gap between a group and an item's other raters, in standard deviations of all ratings
DISCORD = 0.7  # the most that the group's own ratings spread, likewise
PUSHED_ITEMS = 2
EFFORT = 0.3  # of the items that the others in a group push; a user with fewer is there by chance

FLOCK = 0.2  # of a ring's members
FLOCK_LIFT = 5.0  # times the share among everyone else

FLOOD = 5.0  # times the usual number of outsiders for each insider
FLOOD_GROUP = 20
FLOOD_SURPRISE = 2.5  # standard errors


def lockstep_sizes(ratings: CSR, n_items: int) -> Floats:
    """For each user, the size of the group with which they push several items, or 1."""
    pushes = ratings.where(_pushing(ratings, _in_step(ratings, n_items), n_items))
    items, efforts = pushes.indices, pushes.sizes()[pushes.row_indices()]
    usual = np.bincount(items, efforts)[items] / np.bincount(items)[items]
    return _group_sizes(pushes.where(efforts >= np.maximum(PUSHED_ITEMS, EFFORT * usual)), LEAST_GROUP)


def flood_sizes(ratings: CSR, n_items: int, insiders: Mask) -> Floats:
    """For each user, the size of the flood of outsiders with which they overrule an item's insiders, or 1."""
    outside = ~insiders[ratings.row_indices()]
    outsiders, others = (np.bincount(ratings.indices, cells, n_items) for cells in (outside, ~outside))
    flooded = (outsiders * others.sum() >= FLOOD * others * outsiders.sum()) & (others > 0)
    pushing = _pushing(ratings, outside & flooded[ratings.indices], n_items, FLOOD_SURPRISE)
    return _group_sizes(ratings.where(pushing), FLOOD_GROUP)


def boosting_sizes(touched: CSR, n_items: int, rings: Indices) -> Floats:
    """For each user, the size of their ring if it flocks to some item far more than others do, or 1."""
    sizes = np.bincount(rings + 1)
    inside = touched.where(rings[touched.row_indices()] >= 0)
    visits = (rings[inside.row_indices()] + 1).astype(np.int64) * n_items + inside.indices
    keys, flocks = np.unique(visits, return_counts=True)
    numbers, items = np.divmod(keys, n_items)
    shares = flocks / sizes[numbers]
    elsewhere = (np.bincount(touched.indices)[items] - flocks) / np.maximum(len(rings) - sizes[numbers], 1)
    boosting = numbers[(flocks >= LEAST_GROUP) & (shares >= FLOCK) & (shares >= FLOCK_LIFT * elsewhere)]
    return np.where(np.isin(rings + 1, boosting), sizes[rings + 1], 1.0)


def _in_step(ratings: CSR, n_items: int) -> Mask:
    """Marks the ratings of an item whose rater has also rated an item bound to it.

    Two items are bound if they share far more raters than chance would give:  shared ≥ LIFT·expected, where
    expected(i,j) = (other ratings by i's raters) · (j's share of all ratings).
    """
    counts, rows = np.bincount(ratings.indices, minlength=n_items), ratings.row_indices()
    activity = ratings.sizes()[rows]
    counted = (counts[ratings.indices] >= LEAST_GROUP) & (activity <= MOST_RATINGS)
    rated = ratings.with_values(np.ones(len(rows))).where(counted).to_scipy(n_items)
    reach = np.bincount(ratings.indices, (activity - 1) * counted, n_items) / max(len(rows), 1)
    raters, marked = rated.T.tocsr(), [np.empty((2, 0), np.int64)]
    for start in range(0, n_items, ITEMS_PER_BLOCK):
        block = raters[start : start + ITEMS_PER_BLOCK]
        pairs = (block @ rated).tocoo()
        pairs.data[(pairs.data < LEAST_GROUP) | (pairs.row + start == pairs.col)] = 0
        pairs.eliminate_zeros()
        one, other, shared = pairs.row + start, pairs.col, pairs.data
        expected = np.maximum(reach[one] * counts[other], reach[other] * counts[one])
        surprising = shared * np.log(shared / expected) - shared + expected >= SURPRISE
        enough = np.maximum(LIFT * expected, SHARE * np.maximum(counts[one], counts[other]))
        pairs.data *= surprising & (shared >= enough)
        pairs.eliminate_zeros()
        items, users = (pairs @ raters).multiply(block).nonzero()
        marked.append(np.array([users, items + start]))
    users, items = np.concatenate(marked, axis=1)
    return CSR.of(users, items, 1.0, ratings.n_rows()).holds(rows, ratings.indices)


def _pushing(ratings: CSR, grouped: Mask, n_items: int, errors: float = 0.0) -> Mask:
    """Marks the grouped ratings that, in near unison, pull their item away from what its other raters say."""
    items, values = ratings.indices, ratings.values
    size, total, squares = (np.bincount(items, grouped * values**power, n_items) for power in range(3))
    others, others_total = (np.bincount(items, ~grouped * values**power, n_items) for power in range(2))
    mean, others_mean = total / np.maximum(size, 1), others_total / (others + 1)
    gap = mean - others_mean
    united = squares / np.maximum(size, 1) - mean**2 <= np.maximum(DISCORD, np.abs(gap) / 2) ** 2
    pushed = (size >= LEAST_GROUP) & united & (np.abs(gap) >= np.maximum(PUSH, errors / np.sqrt(others + 1)))
    return np.asarray(grouped & pushed[items] & ((values - others_mean[items]) * gap[items] > 0))


def _group_sizes(pushes: CSR, least: int) -> Floats:
    """For each user, the most people with whom they push one item, or 1 if that is under `least`."""
    sizes = np.ones(pushes.n_rows())
    np.maximum.at(sizes, pushes.row_indices(), np.bincount(pushes.indices)[pushes.indices])
    return np.where(sizes >= least, sizes, 1.0)
