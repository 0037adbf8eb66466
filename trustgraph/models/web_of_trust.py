"""The people within two steps of a user, what they have liked lately, and what the nearest said of an item."""

import numpy as np

from trustgraph._util.arrays import Array, Floats, Indices, Mask
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.crowd import Crowd, distrusted, trustees

MOST_BRANCHES = 64  # of a user's trustees, whose own trustees count
MOST_EDGES = 100  # of each of those
SECOND_STEP = 0.5  # the weight that a trustee shares among the people whom they trust


def web_of(query: UserHistories, interactions: Interactions) -> tuple[Indices, Floats]:
    """The one user's trustees and theirs, in rising order, each with a weight. None is distrusted by that user."""
    people, trust = trustees(query, interactions)
    nearest = np.argsort(-trust, kind="stable")[:MOST_BRANCHES]
    onward = interactions.trusted.take(people[nearest]).subsampled(MOST_EDGES)
    onward = onward.scaled(SECOND_STEP * trust[nearest] / np.maximum(onward.sizes(), 1))
    further, places = np.unique(onward.indices, return_inverse=True)
    weights = np.minimum(np.bincount(places, onward.values, len(further)), SECOND_STEP * trust.max(initial=0))
    kept = ~np.isin(further, np.append(query.trust.indices, query.users[0]))
    everyone = np.append(people, further[kept])
    order = np.argsort(everyone)
    return everyone[order], np.append(trust, weights[kept])[order]


def trending_in_web(crowd: Crowd, query: UserHistories) -> tuple[Floats, Mask]:
    """Each item's score for the one user, and whether it comes from their web. The rest follow by overall trend."""
    overall = crowd.trend
    if len(barred := distrusted(query)):
        theirs = crowd.trend_votes.take(barred)
        overall = overall - np.bincount(theirs.indices, theirs.values, len(overall))
        overall[overall < 1e-9 * crowd.trend] = 0  # what rounding leaves
    people, weights = web_of(query, crowd.interactions)
    if not len(people):
        return overall, np.zeros(len(overall), bool)
    scores = crowd.pooled(crowd.recent_votes, people, weights)
    if not (inside := scores > 0).any():
        return overall, inside
    # Everyone's trend also settles ties within the web.
    scores += overall * (0.001 * scores[inside].min() / (overall.max() or 1))
    return scores, inside


def friends_ratings(query: UserHistories, interactions: Interactions, item: int) -> tuple[Array, ...]:
    """The one user's trustees who rated the item, each with the trust, the rating and its day or NaN."""
    people, trust = trustees(query, interactions)
    cells = np.arange(len(people)), np.full(len(people), item)
    ratings, days = (table.take(people).at(*cells) for table in (interactions.ratings, interactions.dates))
    return tuple(column[~np.isnan(ratings)] for column in (people, trust, ratings, days))
