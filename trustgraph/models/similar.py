"""One item's neighbours, found on demand from the people who liked it and from its categories."""

import numpy as np

from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph._util.compiled import kernel
from trustgraph.models.crowd import Crowd
from trustgraph.sparse.csr import CSR

ACTIVITY, POPULARITY, SHRINKAGE = 0.5, 0.2, 10.0  # the powers by which busy people and well-liked items count for less
CATEGORY_GAIN = 0.5
PRIOR = 0.7  # one or two shared people say little, so the better-liked of such items is the safer guess
FAINT = 0.02  # a link that is weaker gets only part of the prior
FILLER = 1e-5  # below any real link


def similarity(crowd: Crowd, categories: CSR, item: int, ignored: Indices) -> Floats:
    """Each item's score as a neighbour of this one, with no part for the `ignored` people."""
    people, cells = crowd.audience.row(item)
    weights = crowd.likes.values[cells] * (crowd.sizes[people] + SHRINKAGE) ** -ACTIVITY
    kept = (weights > 0) & ~np.isin(people, ignored)
    shared = crowd.pooled(crowd.likes, people[kept], weights[kept])
    wanted = np.zeros(categories.indices.max(initial=-1) + 1, bool)
    wanted[categories.row(item)[0]] = True
    return _scores(shared, crowd.popularity, crowd.popularity.max() or 1.0, categories, wanted)


@kernel
def _scores(shared: Floats, popularity: Floats, most: float, categories: CSR, wanted: Mask) -> Floats:
    """(shared + PRIOR · popularity / most) · (1 + CATEGORY_GAIN · cosine) / (popularity + SHRINKAGE)^POPULARITY.

    Items that share nobody follow: by the cosine of their categories, and by popularity.
    """
    own = wanted.sum()
    for item in range(len(shared)):
        start, stop, common, share = categories.indptr[item], categories.indptr[item + 1], 0, popularity[item] / most
        for cell in range(start, stop):
            common += wanted[categories.indices[cell]]
        cosine = common / np.sqrt(own * (stop - start)) if common else 0.0
        if shared[item]:
            shared[item] += PRIOR * share * min(shared[item] / FAINT, 1.0)
            shared[item] *= (1 + CATEGORY_GAIN * cosine) / (popularity[item] + SHRINKAGE) ** POPULARITY
        shared[item] += FILLER * (cosine + (cosine + 0.01) * share)
    return shared
