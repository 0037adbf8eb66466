"""What lists remember of a community: links to items, and a vector for each well-known item and person.

Every count is a sum of influence, so an account with none leaves no trace.
"""

import numpy as np
lazy from scipy.linalg import inv
lazy from scipy.sparse import csr_array, diags_array, hstack

from trustgraph._util.arrays import Array
from trustgraph.models.base import State
from trustgraph.models.blend.signals.feedback import multiplied, scaled, thinned, unit_rows
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.products import top_k_product

LINKS = 100  # the most items that an item, a person or a category points to
LINKS_PER_COUNT = 6  # the rarely rated and the rarely trusted keep fewer
RATERS = 200  # of an item, among whom to look for people alike
LONGEST_ROW = 1000
SHRINKAGE = 5.0
HEAD = 200, 3000  # the least and the most items in the regression, whose cost is cubic
HEAD_COUNT = 8
RIDGE = 22.0
TASTES = 64
OPINIONS = 8
SWEEPS = 8
LEAST_COUNT = 3.5  # for a vector of one's own
CONTACT_WEIGHT = 0.3  # beside an item's


def learn_tables(likes: CSR, contacts: CSR, categories: CSR, influence: Array, rng: np.random.Generator) -> State:
    votes, activity = influence[likes.row_indices()], likes.sizes()
    counts = np.bincount(likes.indices, votes, categories.n_rows())
    degrees = contacts.sums(influence[contacts.indices])

    def item_means(values: Array) -> Array:
        """Shrunken towards the mean of all, which the last item, a stranger, therefore holds."""
        usual = (votes @ values + 1) / (votes.sum() + 1)
        means: Array = (np.bincount(likes.indices, votes * values, len(counts)) + SHRINKAGE * usual) / (
            counts + SHRINKAGE
        )
        return means

    figures = {
        "influence": influence,
        "counts": counts,
        "degrees": degrees,
        "liking": item_means(likes.values),
        "rater_activity": item_means(np.log1p(activity)[likes.row_indices()]),
        "rater_degree": item_means(np.log1p(degrees)[likes.row_indices()]),
    }
    state = {name: array.astype(np.float32) for name, array in figures.items()}

    touches = thinned(likes, LONGEST_ROW)
    # A slight lean to popular items settles ties, which would otherwise go by number.
    targets = touches.with_values(1 + 0.01 * np.log1p(counts[touches.indices]))
    raters = scaled(touches, influence / np.sqrt(activity + 10)).transposed(len(counts))
    says = circle_weights(influence, activity, degrees)
    members = multiplied(contacts.with_values(says[contacts.indices]), (degrees + 5) ** -0.8)
    tables = {
        "similar": top_k_product(
            multiplied(raters, (counts + 10) ** -0.7), targets, _lengths(counts), len(counts), CSR.identity(len(counts))
        ),
        "raters": multiplied(raters, (counts + 3) ** -0.4).best(RATERS),
        "regression": _regression(touches, counts, influence),
        "circle": top_k_product(members, targets, _lengths(degrees), len(counts)),
        "category": _category_favourites(categories, counts),
    }
    for name, table in tables.items():
        state |= table._replace(values=table.values.astype(np.float16)).named(name)
    return state | _vectors(touches, contacts, state, rng)


def circle_weights(influence: Array, activity: Array, degrees: Array) -> Array:
    """How much people say about the circles they are in: less, the more items and contacts they have."""
    weights: Array = influence * (activity + 5.0) ** -0.7 * (degrees + 5.0) ** -0.6
    return weights


def surprises(likes: CSR, liking: Array) -> tuple[Array, Array]:
    """Each user's leniency, and how much more each item was liked than its liking and that leniency foretell."""
    excess = likes.values - liking[likes.indices]
    leniency = likes.sums(excess) / (likes.sizes() + SHRINKAGE)
    return leniency, excess - leniency[likes.row_indices()]


def _lengths(counts: Array) -> Array:
    lengths: Array = np.minimum(np.ceil(LINKS_PER_COUNT * counts), LINKS).astype(np.int64)
    return lengths


def _regression(touches: CSR, counts: Array, influence: Array) -> CSR:
    """EASE (Steck, 2019) on the most touched items: B = I - P / diag(P), with P = (XᵀWX + λI)⁻¹.

    W discounts busy users.
    """

    head = np.argsort(-counts, kind="stable")[: np.clip(np.count_nonzero(counts >= HEAD_COUNT), *HEAD)]
    touched = scaled(touches, np.sqrt(influence / np.sqrt(touches.sizes() + 10))).to_scipy(len(counts))[:, head]
    gram = (touched.T @ touched).astype(np.float32).toarray()
    np.fill_diagonal(gram, gram.diagonal() + RIDGE)
    weights = np.ascontiguousarray(inv(gram, overwrite_a=True))
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    kept = np.argpartition(-np.abs(weights), min(LINKS, len(head) - 1), axis=1)[:, :LINKS]
    values = np.take_along_axis(weights, kept, 1).ravel()
    table = CSR.of(np.repeat(head, kept.shape[1]), head[kept].ravel(), values, len(counts))
    return table.where(np.abs(table.values) > 1e-7)


def _category_favourites(categories: CSR, counts: Array) -> CSR:
    """Each category's most touched items, with their share of its touches. An item in k of them counts 1/√k in each."""
    members = multiplied(unit_rows(categories), counts + 1).transposed(categories.indices.max(initial=-1) + 1)
    return multiplied(members, 1 / (members.sums() + 10)).best(LINKS)


def _vectors(touches: CSR, contacts: CSR, state: State, rng: np.random.Generator) -> State:
    """Tastes factorise the users' rows [items | contacts], and opinions their surprises.

    `places` gives the vector of each item, then of each person. Those with too few counts share vector 0, all zeros.
    """

    influence, n_items, n_users = state["influence"], len(state["counts"]), contacts.n_rows()
    counts = np.append(state["counts"], state["degrees"])
    known = np.flatnonzero(counts >= LEAST_COUNT)
    places = np.zeros(len(counts), np.int32)
    places[known] = np.arange(1, len(known) + 1)
    weights = np.append(np.ones(n_items), CONTACT_WEIGHT * influence)[known] * (counts[known] + 15) ** -0.45
    says = np.sqrt(influence) * (touches.sizes() + CONTACT_WEIGHT * state["degrees"] + 15) ** -0.4
    rows = hstack([scaled(touches, says).to_scipy(n_items), scaled(contacts, says).to_scipy(n_users)], "csr")
    opinions = multiplied(touches.with_values(surprises(touches, state["liking"])[1]), says)
    columns = diags_array(weights)
    return {
        "places": places,
        "place_weights": np.append(0, weights).astype(np.float32),
        "tastes": _leading_vectors(rows[:, known] @ columns, TASTES, rng),
        "opinions": _leading_vectors(opinions.to_scipy(len(counts))[:, known] @ columns, OPINIONS, rng),
    }


def _leading_vectors(matrix: csr_array[np.float64], count: int, rng: np.random.Generator) -> Array:
    """Right singular vectors by subspace iteration, each scaled by its singular value, below a row of zeros."""
    rows, width = matrix.astype(np.float32), matrix.shape[1]
    vectors = rng.standard_normal((width, min(count, width)), np.float32)
    for _ in range(SWEEPS):
        vectors = rows.T @ (rows @ vectors)
        powers, turn = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))  # the singular values to the fourth
        powers, top = np.maximum(powers, 0), powers.max(initial=1e-20)
        vectors = vectors @ (turn / np.sqrt(powers + 1e-6 * top)).astype(np.float32)
    return np.pad(vectors * (powers / top) ** 0.25 * np.sqrt(width / count), ((1, 0), (0, 0))).astype(np.float16)
