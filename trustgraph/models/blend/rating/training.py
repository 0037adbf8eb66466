"""Build leave-one-out features for each rating, and train the MLP on the factor model's residuals."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.progress import task
from trustgraph.data.interactions import Interactions
from trustgraph.models.base import State
from trustgraph.models.blend.rating.correction import train
from trustgraph.models.blend.rating.entity_features import SHRINKAGE, EntityFeatures, rating_features, second_order
from trustgraph.models.blend.rating.factors import Side, fit_factors
from trustgraph.models.blend.rating.features import Features
from trustgraph.models.blend.rating.neighbour_ratings import CHANNELS, index_neighbours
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


class PooledStats(NamedTuple):
    """Shrunken means of rating features."""

    centre: Floats  # over all ratings
    whole: Floats  # for each user or item
    loo_means: Floats  # for each rating: of its user's or item's other ratings


def learn_ratings(interactions: Interactions, influence: Influence, seed: int, factors: int) -> State:
    rng = np.random.default_rng(seed)
    state, examples = prepare(interactions, influence, factors, rng)
    return state | learn_network(examples, rng)


def learn_network(examples: TrainingSet, rng: np.random.Generator) -> State:
    network = train(*examples, rng)
    sample = rng.permutation(len(examples.targets))[:CALIBRATION_SIZE]
    inputs, residuals, targets, weights = (part[sample] for part in examples)
    output = network.output(inputs)
    errors = np.abs(targets - output.corrections(residuals)) / output.spreads
    # Conformal margin: how many spreads hold COVERAGE of the errors, counting one more, not yet seen, as the worst.
    order = np.argsort(errors)
    place = np.searchsorted(np.cumsum(weights[order]), COVERAGE * (weights.sum() + 1))
    return network.state() | {"margin": np.array(float(np.append(errors[order], WIDEST_MARGIN)[place]))}


def prepare(
    interactions: Interactions, influence: Influence, factors: int, rng: np.random.Generator
) -> tuple[State, TrainingSet]:
    """The state of `Features`, and what the network is to learn."""
    values = interactions.ratings.values
    accounts = np.maximum(influence.users, LEAST_WEIGHT)
    weights = np.maximum(influence.weights(interactions.ratings), LEAST_WEIGHT)
    mean, deviation = interactions.standardisation(weights)
    ratings = interactions.ratings.with_values((values - mean) / deviation)
    sides = users, items = fit_factors(ratings, interactions.n_items, weights, factors, rng)
    state = {
        "standard": np.array([mean, deviation]),
        "scale": (np.array(interactions.scale) - mean) / deviation,
        "user_prior": users.posterior.prior,
        "user_traits": _user_attributes(interactions, accounts, rng).astype(np.float16),
        "item_traits": _category_biases(interactions.categories, items)[:, None].astype(np.float32),
        **index_neighbours(interactions, accounts, ratings, *(side.posterior.loo_means[:, 0] for side in sides)),
    }
    with task("Describing users and items"):
        cells = np.sort(rng.permutation(len(values))[:MOST_RATINGS])
        stored, user, item = _entity_features(ratings, sides, cells, state)
    state |= stored

    features = Features(interactions, state)
    everyone = features.standardised(interactions.histories(np.arange(interactions.n_users)))
    pairs = users.rows[cells], items.rows[cells]
    blocks = features.pairs_from(everyone, *pairs, lambda block: (user.take(block), item.take(block)))
    with task("Gathering evidence"):
        first = next(blocks)  # the inputs are the largest array of a fit, so they are filled in place
        inputs = np.empty((len(cells), first[1].inputs().shape[1]), np.float32)
        residuals, targets = np.empty((len(cells), len(CHANNELS))), ratings.values[cells]
        for block, pair in chain([first], blocks):
            inputs[block], residuals[block] = pair.inputs(), pair.residuals()
            targets[block] -= pair.estimates()
    state["noise"] = np.array((weights[cells] @ targets**2 + 1) / (weights[cells].sum() + 1))
    return state, TrainingSet(inputs, residuals, targets, weights[cells])


def _entity_features(
    ratings: CSR, sides: tuple[Side, Side], cells: Indices, state: State
) -> tuple[State, EntityFeatures, EntityFeatures]:
    """All entities' features as state, then the user's and the item's leave-one-out features for `cells`."""
    counts = [side.sums(1.0) for side in sides]
    other_counts = [np.maximum(count[side.rows] - side.weights, 0) for side, count in zip(sides, counts, strict=True)]
    attributes = state["user_traits"], state["item_traits"]

    def first_stats(own: int, other: int) -> PooledStats:
        described = sides[other].posterior.loo_means[:, 0], other_counts[other], attributes[other][sides[other].rows]
        return _pooled(sides[own], rating_features(ratings.values, state["scale"], *described))

    firsts, loo = (first_stats(0, 1), first_stats(1, 0)), []
    whole: State = {}
    for own, name in enumerate(("users", "items")):
        side, first = sides[own], firsts[own]
        second = _pooled(side, second_order(firsts[1 - own].loo_means))
        whole |= EntityFeatures(side.posterior.means, counts[own], np.hstack([first.whole, second.whole])).named(name)
        stats = np.hstack([first.loo_means[cells], second.loo_means[cells]])
        loo.append(EntityFeatures(side.posterior.loo_means[cells], other_counts[own][cells], stats))
        if name == "users":
            whole["user_impressions"] = np.append(first.centre, second.centre)
    return whole, loo[0], loo[1]


def _pooled(side: Side, features: Floats) -> PooledStats:
    weights, counts = side.weights.astype(np.float32), side.sums(1.0).astype(np.float32) + SHRINKAGE
    summing = csr_array((np.ones_like(weights), side.cells, side.indptr), shape=(len(counts), len(weights)))
    centre = np.einsum("i,ij->j", weights, features, dtype=np.float64) / max(side.weights.sum(), 1e-9)
    features -= centre.astype(np.float32)
    features *= weights[:, None]
    sums = summing @ features
    loo_means = np.subtract(sums[side.rows], features, out=features)
    loo_means /= (counts[side.rows] - weights)[:, None]
    return PooledStats(centre, sums / counts[:, None], loo_means)


def _user_attributes(interactions: Interactions, influence: Floats, rng: np.random.Generator) -> Floats:
    """Log counts, then an embedding: the user's unit row in a truncated SVD of who touches what and whom."""
    weights = diags_array(influence)
    trust = weights @ interactions.trusted.to_scipy(interactions.n_users) @ weights
    touched = interactions.ratings.merged(interactions.seen)
    touches = touched.filled(influence).to_scipy(interactions.n_items)
    links = hstack([touches, trust + trust.T])
    links = diags_array((links.sum(axis=1) + 5) ** -0.5) @ links @ diags_array((links.sum(axis=0) + 5) ** -0.5)
    strongest = randomised_svd(links.T.tocsr(), SVD_RANK, rng, iterations=4, oversamples=8)[0]
    strongest *= (links.sum(axis=1) > 0)[:, None]
    embeddings = strongest / np.maximum(np.linalg.norm(strongest, axis=1, keepdims=True), 1e-9)
    return np.column_stack([np.log1p(np.array([touched.sizes(), trust.sum(axis=1), trust.sum(axis=0)]).T), embeddings])


def _category_biases(categories: CSR, items: Side) -> Floats:
    """For each item, the mean over its categories of the other items' shrunken mean bias, or 0 with no category."""
    members, groups = categories.row_indices(), categories.indices
    weights = np.minimum(items.sums(1.0), 1)[members]
    biases = weights * (items.posterior.means[members, 0] - items.posterior.prior[0, 0])
    others = np.bincount(groups, weights)[groups] - weights
    means = (np.bincount(groups, biases)[groups] - biases) / (others + CATEGORY_SHRINKAGE)
    return categories.with_values(means).means()
