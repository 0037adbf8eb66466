"""Fitting: describe every rating as if it hadn't been given, and teach the network to predict it from that."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from trustgraph._util.arrays import Array
from trustgraph._util.progress import task
from trustgraph.data.interactions import Interactions
from trustgraph.models.base import State
from trustgraph.models.blend.rating.correction import train
from trustgraph.models.blend.rating.entity_features import (
    SHRINKAGE,
    EntityFeatures,
    first_impressions,
    second_impressions,
)
from trustgraph.models.blend.rating.factors import Side, fit_factors
from trustgraph.models.blend.rating.features import Features, PairFeatures
from trustgraph.models.blend.rating.neighbour_ratings import CHANNELS, learn_evidence
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.svd import randomised_svd

POSITIONS = 24
MOST_LESSONS = 1_000_000  # ratings that the network learns from; the rest of the model uses all
CALIBRATION_LESSONS = 50_000
COVERAGE = 0.83  # of the lessons; a little over 80%, since the network has seen them
WIDEST_MARGIN = 100.0  # with too few ratings to tell, the interval is the whole scale
CATEGORY_SHRINKAGE = 10.0


class TrainingSet(NamedTuple):
    inputs: Array
    pulls: Array
    targets: Array  # what the factor model misses
    weights: Array


class Pooled(NamedTuple):
    """Shrunken means of impressions."""

    centre: Array  # over all ratings
    whole: Array  # for each user or item
    without: Array  # for each rating: of its owner's other ratings


def learn_network(lessons: TrainingSet, rng: np.random.Generator) -> State:
    network = train(*lessons, rng)
    sample = rng.permutation(len(lessons.targets))[:CALIBRATION_LESSONS]
    inputs, pulls, targets, weights = (part[sample] for part in lessons)
    verdicts = network.output(inputs)
    misses = np.abs(targets - verdicts.corrections(pulls)) / verdicts.spreads
    return network.state() | {"margin": np.array(_conformal(misses, weights))}


def prepare(
    interactions: Interactions, influence: Array, factors: int, rng: np.random.Generator
) -> tuple[State, TrainingSet]:
    """The state of `Features`, and what the network is to learn."""
    values, weights = interactions.ratings.values, influence[interactions.ratings.row_indices()]
    mean, deviation = interactions.standardisation(weights)
    ratings = interactions.ratings.with_values((values - mean) / deviation)
    sides = users, items = fit_factors(ratings, interactions.n_items, influence, factors, rng)
    state = {
        "standard": np.array([mean, deviation]),
        "scale": (np.array(interactions.scale) - mean) / deviation,
        "user_prior": users.beliefs.prior,
        "user_traits": _user_traits(interactions, influence, rng).astype(np.float16),
        "item_traits": _category_biases(interactions.categories, items)[:, None].astype(np.float32),
        **learn_evidence(interactions, influence, ratings, users.beliefs.without[:, 0], items.beliefs.without[:, 0]),
    }
    with task("Describing users and items"):
        cells = np.sort(rng.permutation(len(values))[:MOST_LESSONS])
        portraits, user, item = _portraits(ratings, sides, cells, state)
    state |= portraits

    features = Features(interactions, state)
    everyone = features.standardised(interactions.histories(np.arange(interactions.n_users)))
    cases = features.cases_with(
        everyone, users.owners[cells], items.owners[cells], lambda block: (user.take(block), item.take(block))
    )
    with task("Gathering evidence"):
        inputs, pulls, targets = _lessons(cases, ratings.values[cells])
    state["noise"] = np.array((weights[cells] @ targets**2 + 1) / (weights[cells].sum() + 1))
    return state, TrainingSet(inputs, pulls, targets, weights[cells])


def _lessons(cases: Iterator[tuple[slice, PairFeatures]], ratings: Array) -> tuple[Array, Array, Array]:
    """Inputs, pulls and targets. The inputs are the largest array of a fit, so they are filled in place."""
    first = next(cases)
    inputs = np.empty((len(ratings), first[1].inputs().shape[1]), np.float32)
    pulls, targets = np.empty((len(ratings), len(CHANNELS))), np.empty(len(ratings))
    for block, case in chain([first], cases):
        inputs[block], pulls[block], targets[block] = case.inputs(), case.pulls(), ratings[block] - case.estimates()
    return inputs, pulls, targets


def _portraits(
    ratings: CSR, sides: tuple[Side, Side], cells: Array, state: State
) -> tuple[State, EntityFeatures, EntityFeatures]:
    """The whole portraits as state, then the user's and the item's portrait without each rating in `cells`."""
    counts = [side.sums(1.0) for side in sides]
    other_counts = [np.maximum(count[side.owners] - side.weights, 0) for side, count in zip(sides, counts, strict=True)]
    traits = state["user_traits"], state["item_traits"]

    def first_habits(own: int, other: int) -> Pooled:
        described = sides[other].beliefs.without[:, 0], other_counts[other], traits[other][sides[other].owners]
        return _pooled(sides[own], first_impressions(ratings.values, state["scale"], *described))

    firsts, without = (first_habits(0, 1), first_habits(1, 0)), []
    whole: State = {}
    for own, name in enumerate(("users", "items")):
        side, first = sides[own], firsts[own]
        second = _pooled(side, second_impressions(firsts[1 - own].without))
        whole |= EntityFeatures(side.beliefs.means, counts[own], np.hstack([first.whole, second.whole])).named(name)
        habits = np.hstack([first.without[cells], second.without[cells]])
        without.append(EntityFeatures(side.beliefs.without[cells], other_counts[own][cells], habits))
        if name == "users":
            whole["user_impressions"] = np.append(first.centre, second.centre)
    return whole, without[0], without[1]


def _pooled(side: Side, impressions: Array) -> Pooled:
    weights, counts = side.weights.astype(np.float32), side.sums(1.0).astype(np.float32) + SHRINKAGE
    summing = csr_array((np.ones_like(weights), side.cells, side.indptr), shape=(len(counts), len(weights)))
    centre = np.einsum("i,ij->j", weights, impressions, dtype=np.float64) / max(side.weights.sum(), 1e-9)
    impressions -= centre.astype(np.float32)
    impressions *= weights[:, None]
    sums = summing @ impressions
    without = np.subtract(sums[side.owners], impressions, out=impressions)
    without /= (counts[side.owners] - weights)[:, None]
    return Pooled(centre, sums / counts[:, None], without)


def _user_traits(interactions: Interactions, influence: Array, rng: np.random.Generator) -> Array:
    """Log counts, then a position: the direction of the user's row in a truncated SVD of who touches what and whom."""
    voices = diags_array(influence)
    trust = voices @ interactions.trusted.to_scipy(interactions.n_users) @ voices
    touched = interactions.ratings.merged(interactions.seen)
    touches = touched.with_values(influence[touched.row_indices()]).to_scipy(interactions.n_items)
    links = hstack([touches, trust + trust.T])
    links = diags_array((links.sum(axis=1) + 5) ** -0.5) @ links @ diags_array((links.sum(axis=0) + 5) ** -0.5)
    strongest = randomised_svd(links.T.tocsr(), POSITIONS, rng, iterations=4, oversamples=8)[0]
    strongest *= (links.sum(axis=1) > 0)[:, None]
    positions = strongest / np.maximum(np.linalg.norm(strongest, axis=1, keepdims=True), 1e-9)
    return np.column_stack([np.log1p(np.array([touched.sizes(), trust.sum(axis=1), trust.sum(axis=0)]).T), positions])


def _category_biases(categories: CSR, items: Side) -> Array:
    """For each item, the mean over its categories of the other items' shrunken mean bias, or 0 with no category."""
    members, groups = categories.row_indices(), categories.indices
    voices = np.minimum(items.sums(1.0), 1)[members]
    biases = voices * (items.beliefs.means[members, 0] - items.beliefs.prior[0, 0])
    others = np.bincount(groups, voices)[groups] - voices
    means = (np.bincount(groups, biases)[groups] - biases) / (others + CATEGORY_SHRINKAGE)
    return categories.with_values(means).means()


def _conformal(misses: Array, weights: Array) -> float:
    """How many spreads hold COVERAGE of the misses, counting one more miss, not yet seen, as the worst of all."""
    order = np.argsort(misses)
    place = np.searchsorted(np.cumsum(weights[order]), COVERAGE * (weights.sum() + 1))
    return float(np.append(misses[order], WIDEST_MARGIN)[place])
