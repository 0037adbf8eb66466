"""The pieces of the blend, each against a slow and obvious reference."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from tests.communities import random_dataset
from trustgraph.models.blend.mlp import MLP, ensemble
from trustgraph.models.blend.optimiser import Adam, gradients
from trustgraph.models.blend.rating import neighbour_ratings as neighbours
from trustgraph.models.blend.rating.correction import Correction, loss_gradient
from trustgraph.models.blend.rating.factors import Side, first_factors, fit_factors
from trustgraph.models.blend.rating.features import Features
from trustgraph.models.blend.rating.training import prepare
from trustgraph.sparse import joins
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.influence import Influence


def test_the_regression_matches_solving_each_row_with_and_without_each_rating():
    rng = np.random.default_rng(0)
    rows, weights, ratings = rng.integers(0, 5, 30), rng.uniform(0.1, 1, 30), rng.normal(size=30)
    side, other = (Side.of(rows, weights, 6, np.array([0.3, 0.2, 0.1])) for _ in range(2))
    other.posterior.loo_means[:], side.posterior.prior[0] = rng.normal(size=(30, 3)), [0.1, -0.2, 0.3]
    side.update(other, ratings, np.full(30, 0.5))

    x, targets = (
        np.column_stack([np.ones(30), other.posterior.loo_means[:, 1:]]),
        ratings - other.posterior.loo_means[:, 0],
    )
    (means, variances), precisions = side.posterior.prior, weights / (0.5 + other.posterior.loo_variances)

    def posterior(cells):
        covariance = np.linalg.inv(np.diag(1 / variances) + x[cells].T * precisions[cells] @ x[cells])
        return covariance @ (means / variances + x[cells].T @ (precisions * targets)[cells]), covariance

    for row in range(6):
        assert side.posterior.means[row] == pytest.approx(posterior(rows == row)[0])
    for cell in range(30):
        mean, covariance = posterior((rows == rows[cell]) & (np.arange(30) != cell))
        assert side.posterior.loo_means[cell] == pytest.approx(mean, abs=1e-6)
        assert side.posterior.loo_variances[cell] == pytest.approx(x[cell] @ covariance @ x[cell])


def test_factors_recover_a_low_rank_matrix():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(200, 2)) @ rng.normal(size=(2, 80)) * 0.6
    known = rng.random(truth.shape) < 0.25
    ratings = CSR.of(*np.nonzero(known), truth[known] + rng.normal(0, 0.4, known.sum()), 200)
    users, items = (
        side.posterior.means for side in fit_factors(ratings, np.ones(len(ratings.values)), first_factors(80, 8, rng))
    )
    estimates = users[:, :1] + items[:, 0] + users[:, 1:] @ items[:, 1:].T
    assert (estimates - truth)[~known].std() < 0.3 * truth.std()


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    channels = len(neighbours.CHANNELS)
    shapes = [(5, 4), (4, 2 + channels)]
    network = MLP([rng.normal(0, 0.3, shape) for shape in shapes], [rng.normal(0, 0.3, n) for _, n in shapes])
    correction = Correction(network, np.array([-9, 9]))
    inputs, residuals = rng.normal(size=(9, 5)), rng.normal(size=(9, channels))
    targets, weights = rng.normal(size=9), rng.random(9)
    start = correction.output(inputs)

    def loss():
        now = correction.output(inputs)
        fit = (now.corrections(residuals) - targets) ** 2 / 2
        spread = np.log(now.spreads) + np.abs(start.corrections(residuals) - targets) / now.spreads
        return np.mean(weights * (fit + 0.2 * spread))

    found = gradients(network, inputs, partial(loss_gradient, residuals, targets, weights))
    for parameter, gradient in zip(network.weights + network.biases, found, strict=True):
        for place in np.ndindex(parameter.shape):
            before = loss()
            parameter[place] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[place], abs=1e-4)
            parameter[place] -= 1e-7


def test_an_ensemble_gives_the_mean_of_its_members():
    rng, shapes = np.random.default_rng(0), [(5, 4), (4, 3), (3, 6)]
    members = [
        MLP([rng.normal(size=shape) for shape in shapes], [rng.normal(size=n) for _, n in shapes]) for _ in range(3)
    ]
    inputs, means, scales = rng.normal(size=(7, 5)), rng.normal(size=5), rng.uniform(0.5, 2, 5)
    expected = np.mean([member.activations((inputs - means) / scales)[-1] for member in members], axis=0)
    np.testing.assert_allclose(ensemble(members, means, scales).activations(inputs)[-1], expected)


@pytest.mark.parametrize("cells", [7, 1 << 18], ids=["many blocks", "one block"])
def test_neighbour_weights_match_their_formulas(monkeypatch, cells):
    monkeypatch.setattr(joins, "CELLS_PER_BLOCK", cells)
    monkeypatch.setattr(joins, "SCRATCH_CELLS", 5 * cells)
    monkeypatch.setattr(joins, "LEAST_KEYS", 1)
    interactions = random_dataset(1, users=12, items=9, trusted=0.3, grades=(-1, 0, 0.3, 0.6, 1, 1)).interactions
    rng = np.random.default_rng(0)
    kinds = rng.random((interactions.n_items, 3)) < 0.4
    assert {0, 1, 2} <= set(kinds.sum(axis=1))
    interactions = replace(interactions, categories=CSR.of(*np.nonzero(kinds), 1.0, interactions.n_items))
    n_users, n_items, influence = interactions.n_users, interactions.n_items, rng.uniform(0.2, 1, interactions.n_users)
    state = prepare(interactions, Influence(influence, CSR.empty(n_users)), 2, rng)[0]
    features, (users, items) = Features(interactions, state), np.divmod(np.arange(n_users * n_items), n_items)
    found = np.zeros((len(users), len(neighbours.CHANNELS), n_users))
    everyone = features.standardised(interactions.histories(np.arange(n_users)))
    for each in features.neighbours.ratings(everyone, users, items):
        np.add.at(found, (each.pairs, each.channel, each.sources), each.weights)

    rated, trust = (
        interactions.ratings.to_scipy(n_items).toarray() > 0,
        interactions.trusted.to_scipy(n_users).toarray(),
    )
    stated = interactions.trust.filled(np.ones(n_users)).to_scipy(n_users).toarray() > 0
    errors = CSR.from_named("errors", state).to_scipy(n_items).toarray()
    centred = CSR.from_named("raters", state).to_scipy(n_users).toarray().T
    two_hop = trust * influence / np.sqrt(np.maximum(stated.sum(axis=1), 1)) @ trust
    for weights, user, item in zip(found, users, items, strict=True):
        others, own = np.arange(n_users) != user, rated[user] & (np.arange(n_items) != item)
        raters = rated[:, item] * others
        heard = raters * np.minimum(influence / influence[user], 1)
        assert weights[neighbours.TRUSTEES] == pytest.approx(heard * trust[user])
        heard *= ~stated[user]
        assert weights[neighbours.TWO_HOP] == pytest.approx(heard * np.minimum(two_hop[user], 1))
        assert weights[neighbours.FOLLOWERS] == pytest.approx(heard * trust[:, user])

        counts, shared = (influence * others) @ rated, (influence * raters) @ rated
        cosines = own * shared / np.sqrt((counts + 3) * (counts[item] + 3))
        bias = centred[user, item] - errors[user, item] if rated[user, item] else state["items/vectors"][item, 0]
        agreement = own * ((influence * raters * (centred[:, item] - bias)) @ errors) / (shared + 10)
        category = (
            own * (kinds & kinds[item]).sum(axis=1) / np.sqrt(np.maximum(kinds.sum(axis=1) * kinds[item].sum(), 1))
        )
        assert weights[neighbours.COSINE, :n_items] == pytest.approx(cosines, abs=1e-6)
        assert weights[neighbours.COVARIANCE, :n_items] == pytest.approx(agreement, abs=1e-6)
        assert weights[neighbours.SAME_CATEGORY, :n_items] == pytest.approx(0.25 * category)


def test_only_the_cheapest_cells_are_within_budget():
    rows = CSR.of([0, 0, 0, 2, 2], [0, 1, 2, 0, 1], 1.0, 3)
    costs = np.array([6, 2, 3, 9, 1]) * neighbours.BUDGET // 7
    assert neighbours.within_budget(rows, costs).tolist() == [False, True, True, False, True]


def test_adam_follows_its_formula():
    rng = np.random.default_rng(0)
    network = MLP([rng.standard_normal((3, 2), np.float32)], [rng.standard_normal(2, np.float32)])
    expected = [each.astype(np.float64) for each in network.weights + network.biases]
    optimiser, means, squares = Adam(network, penalty=0.3, weight_decay=2.0), [0, 0], [0, 0]
    for step in range(1, 6):
        slopes = [rng.standard_normal(each.shape, np.float32) for each in expected]
        optimiser.step(slopes, 0.05)
        for k, decay in enumerate((2.0, 0.0)):
            slope = slopes[k] + 0.3 * expected[k]
            means[k], squares[k] = 0.9 * means[k] + 0.1 * slope, 0.99 * squares[k] + 0.01 * slope**2
            expected[k] = (expected[k] - 0.05 * means[k] / np.sqrt(squares[k] / (1 - 0.99**step))) * (1 - 0.05 * decay)
    for ours, theirs in zip(network.weights + network.biases, expected, strict=True):
        assert np.allclose(ours, theirs, atol=1e-5)
