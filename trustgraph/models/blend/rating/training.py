"""Build leave-one-out features for each rating, and train the MLP on the factor model's residuals."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.memory import release_freed_memory
from trustgraph._util.progress import task
from trustgraph.data.interactions import Interactions, UserHistories
from trustgraph.models.base import State
from trustgraph.models.blend.rating.correction import train
from trustgraph.models.blend.rating.entity_features import EntityFeatures
from trustgraph.models.blend.rating.factors import Side, first_factors, fit_factors
from trustgraph.models.blend.rating.features import (
    Features,
    PairFeatures,
    channel_sums,
    input_widths,
    pair_blocks,
    standardised,
)
from trustgraph.models.blend.rating.neighbour_ratings import CHANNELS, NeighbourIndex, index_neighbours
from trustgraph.models.blend.rating.pooling import Entities, pooled_stats
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.svd import randomised_svd
from trustgraph.trust.shilling.influence import Influence

SVD_RANK = 24
MOST_RATINGS = 1_000_000  # that the MLP trains on; the rest of the model uses all
CALIBRATION_SIZE = 50_000
COVERAGE = 0.83  # of the training set; a little over 80%, since the network has seen them
WIDEST_MARGIN = 100.0  # with too few ratings to tell, the interval is the whole scale
CATEGORY_SHRINKAGE = 10.0
LEAST_WEIGHT = 1e-6  # the factor model divides by weights


class TrainingSet(NamedTuple):
    inputs: Floats
    residuals: Floats
    targets: Floats  # what the factor model misses
    weights: Floats


def learn_ratings(interactions: Interactions, influence: Influence, seed: int, factors: int) -> State:
    release_freed_memory()  # by the stage before
    rng = np.random.default_rng(seed)
    state, examples = prepare(interactions, influence, factors, rng)
    return state | learn_network(examples, rng)


def learn_network(examples: TrainingSet, rng: np.random.Generator) -> State:
    network = train(*examples, rng)
    sample = rng.permutation(len(examples.targets))[:CALIBRATION_SIZE]
    errors, weights = np.empty(len(sample)), examples.weights[sample]
    for block in pair_blocks(len(sample)):
        inputs, residuals, targets, _ = (part[sample[block]] for part in examples)
        output = network.output(inputs)
        errors[block] = np.abs(targets - output.corrections(residuals)) / output.spreads
    # Conformal margin: how many spreads hold COVERAGE of the errors, counting one more, not yet seen, as the worst.
    order = np.argsort(errors)
    place = np.searchsorted(np.cumsum(weights[order]), COVERAGE * (weights.sum() + 1))
    return network.state() | {"margin": np.array(float(np.append(errors[order], WIDEST_MARGIN)[place]))}


def prepare(
    interactions: Interactions, influence: Influence, factors: int, rng: np.random.Generator
) -> tuple[State, TrainingSet]:
    """The state of `Features`, and what the network is to learn."""
    accounts = np.maximum(influence.users, LEAST_WEIGHT)
    weights = np.maximum(influence.weights(interactions.ratings), LEAST_WEIGHT)
    mean, deviation = interactions.standardisation(weights)
    state = {"standard": np.array([mean, deviation]), "scale": (np.array(interactions.scale) - mean) / deviation}
    start = first_factors(interactions.n_items, factors, rng)
    state["user_traits"] = _user_attributes(interactions, accounts, rng).astype(np.float16)
    ratings, cells = standardised(interactions.ratings, state), np.sort(rng.permutation(len(weights))[:MOST_RATINGS])
    sides, loo_vectors = _factorised(interactions, ratings, weights, start, cells, state)
    del start
    state |= index_neighbours(interactions, accounts, ratings, *(side.loo_biases for side in sides))
    users, items = (side.rows[cells] for side in sides)
    unused = CSR.empty(interactions.n_users)
    everyone = UserHistories(np.arange(interactions.n_users), ratings, interactions.trust, unused, unused, unused)
    sums = channel_sums(NeighbourIndex(interactions, state), everyone, users, items)

    release_freed_memory()
    # The inputs are the largest array of a fit, so the statistics wait in their rows until those are filled.
    width, n_stats = input_widths(state)
    inputs, residuals = np.empty((len(cells), width), np.float32), np.empty((len(cells), len(CHANNELS)))
    with task("Describing users and items"):
        stats = pooled_stats(ratings.values, state["scale"], sides, cells, inputs[:, :n_stats])
    state |= {"users/habits": stats[0].whole, "items/habits": stats[1].whole, "user_impressions": stats[0].centre}
    user, item = (
        EntityFeatures(vectors, side.other_counts(cells), pooled.loo_means)
        for vectors, side, pooled in zip(loo_vectors, sides, stats, strict=True)
    )
    features, targets = Features(interactions, state), ratings.values[cells]
    with task("Describing ratings", len(cells)) as advance:
        for block in pair_blocks(len(cells)):
            some, rows = np.unique(users[block], return_inverse=True)
            social = features.social(some, interactions.trust.take(some)).take(rows)
            categories = state["item_traits"][items[block], 0]
            pair = PairFeatures(user.take(block), item.take(block), social, categories, sums.take(block))
            inputs[block], residuals[block] = pair.inputs(), pair.residuals()
            targets[block] -= pair.estimates()
            advance(len(rows))
    state["noise"] = np.array((weights[cells] @ targets**2 + 1) / (weights[cells].sum() + 1))
    return state, TrainingSet(inputs, residuals, targets, weights[cells])


def _factorised(
    interactions: Interactions, ratings: CSR, weights: Floats, start: Floats, cells: Indices, state: State
) -> tuple[tuple[Entities, Entities], list[Floats]]:
    """Adds the factor model to the state. Gives both sides, and their leave-one-out vectors for `cells`."""
    users, items = fit_factors(ratings, weights, start)
    state["user_prior"] = users.posterior.prior
    state["item_traits"] = _category_biases(interactions.categories, items)[:, None].astype(np.float32)

    def described(side: Side, name: str, attributes: Floats) -> Entities:
        counts = side.sums(1.0)
        state.update(EntityFeatures(side.posterior.means, counts, np.empty(0)).named(name))
        return Entities(side.rows, side.weights, side.posterior.loo_means[:, 0].copy(), counts, attributes)

    sides = described(users, "users", state["user_traits"]), described(items, "items", state["item_traits"])
    return sides, [side.posterior.loo_means[cells] for side in (users, items)]


def _user_attributes(interactions: Interactions, influence: Floats, rng: np.random.Generator) -> Floats:
    """Log counts, then an embedding: the user's unit row in a truncated SVD of who touches what and whom."""
    links, counts = _links(interactions, influence)
    linked, links = links.sum(axis=1) > 0, links.T.tocsr()
    strongest = randomised_svd(links, SVD_RANK, rng, iterations=4, oversamples=8)[0]
    strongest *= linked[:, None]
    embeddings = strongest / np.maximum(np.linalg.norm(strongest, axis=1, keepdims=True), 1e-9)
    return np.column_stack([np.log1p(counts), embeddings])


def _links(interactions: Interactions, influence: Floats) -> tuple[csr_array[np.float64], Floats]:
    """The users' rows [items | contacts], normalised by degree, and their counts of items, trustees and followers."""
    weights = diags_array(influence)
    trust = weights @ interactions.trusted.to_scipy(interactions.n_users) @ weights
    touched = interactions.ratings.merged(interactions.seen)
    links = hstack([touched.filled(influence).to_scipy(interactions.n_items), trust + trust.T])
    links = diags_array((links.sum(axis=1) + 5) ** -0.5) @ links @ diags_array((links.sum(axis=0) + 5) ** -0.5)
    return links, np.array([touched.sizes(), trust.sum(axis=1), trust.sum(axis=0)]).T


def _category_biases(categories: CSR, items: Side) -> Floats:
    """For each item, the mean over its categories of the other items' shrunken mean bias, or 0 with no category."""
    members, groups = categories.row_indices(), categories.indices
    weights = np.minimum(items.sums(1.0), 1)[members]
    biases = weights * (items.posterior.means[members, 0] - items.posterior.prior[0, 0])
    others = np.bincount(groups, weights)[groups] - weights
    means = (np.bincount(groups, biases)[groups] - biases) / (others + CATEGORY_SHRINKAGE)
    return categories.with_values(means).means()
