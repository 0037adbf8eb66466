"""One item's neighbours, found on demand from the people who liked it and from its categories."""

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import kernel
from trustgraph.models.crowd import Crowd
from trustgraph.sparse.csr import CSR

ACTIVITY = 0.5  # the power by which busy people count for less
POPULARITY = 0.3  # and well-liked items
SHRINKAGE = 10.0
CATEGORY_GAIN = 0.5
PRIOR = 0.05
FILLER = 1e-4


def similarity(crowd: Crowd, categories: CSR, item: int, ignored: Indices) -> Floats:
    """Each item's score as a neighbour of this one, with no part for the `ignored` people."""
    people, cells = crowd.audience.row(item)
    weights = crowd.warmths[cells] * (crowd.sizes[people] + SHRINKAGE) ** -ACTIVITY
    kept = (weights * crowd.weights[cells] > 0) & ~np.isin(people, ignored)
    shared = crowd.pooled(crowd.likes, people[kept], (weights * crowd.weights[cells])[kept])
    wanted = np.zeros(categories.indices.max(initial=-1) + 1, bool)
    wanted[categories.row(item)[0]] = True
    return _scores(shared, crowd.popularity, crowd.popularity.max() + 1, categories, wanted)


@kernel
def _scores(shared: Floats, popularity: Floats, most: float, categories: CSR, wanted: Floats) -> Floats:
    own = wanted.sum()
    for item in range(len(shared)):
        start, stop, common = categories.indptr[item], categories.indptr[item + 1], 0.0
        for cell in range(start, stop):
            common += wanted[categories.indices[cell]]
        cosine = common / np.sqrt(own * (stop - start)) if common else 0.0
        if shared[item]:
            shared[item] *= (1 + CATEGORY_GAIN * cosine) / (popularity[item] + SHRINKAGE) ** POPULARITY
        shared[item] += FILLER * (cosine + (cosine + PRIOR) * popularity[item] / most)
    return shared
