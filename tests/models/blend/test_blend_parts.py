"""The pieces of the blend, each against a slow and obvious reference."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pytest

from tests.communities import random_dataset
from trustgraph.models.blend.rating import neighbour_ratings as evidence
from trustgraph.models.blend.rating.correction import Network, averaged
from trustgraph.models.blend.rating.factors import Side, fit_factors
from trustgraph.models.blend.rating.features import Features
from trustgraph.models.blend.rating.training import prepare
from trustgraph.sparse import joins as sparse_join
from trustgraph.sparse.csr import CSR


def test_the_regression_matches_solving_each_owner_with_and_without_each_rating():
    rng = np.random.default_rng(0)
    owners, weights, ratings = rng.integers(0, 5, 30), rng.uniform(0.1, 1, 30), rng.normal(size=30)
    side, other = (Side.of(owners, weights, 6, np.array([0.3, 0.2, 0.1])) for _ in range(2))
    other.beliefs.without[:], side.beliefs.prior[0] = rng.normal(size=(30, 3)), [0.1, -0.2, 0.3]
    side.update(other, ratings, np.full(30, 0.5))

    x, targets = np.column_stack([np.ones(30), other.beliefs.without[:, 1:]]), ratings - other.beliefs.without[:, 0]
    (means, variances), precisions = side.beliefs.prior, weights / (0.5 + other.beliefs.doubts)

    def posterior(cells):
        covariance = np.linalg.inv(np.diag(1 / variances) + x[cells].T * precisions[cells] @ x[cells])
        return covariance @ (means / variances + x[cells].T @ (precisions * targets)[cells]), covariance

    for owner in range(6):
        assert side.beliefs.means[owner] == pytest.approx(posterior(owners == owner)[0])
    for cell in range(30):
        mean, covariance = posterior((owners == owners[cell]) & (np.arange(30) != cell))
        assert side.beliefs.without[cell] == pytest.approx(mean, abs=1e-6)
        assert side.beliefs.doubts[cell] == pytest.approx(x[cell] @ covariance @ x[cell])


def test_factors_recover_hidden_tastes():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(200, 2)) @ rng.normal(size=(2, 80)) * 0.6
    known = rng.random(truth.shape) < 0.25
    ratings = CSR.of(*np.nonzero(known), truth[known] + rng.normal(0, 0.4, known.sum()), 200)
    users, items = (side.beliefs.means for side in fit_factors(ratings, 80, np.ones(200), 8, rng))
    estimates = users[:, :1] + items[:, 0] + users[:, 1:] @ items[:, 1:].T
    assert (estimates - truth)[~known].std() < 0.3 * truth.std()


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    channels = len(evidence.CHANNELS)
    shapes = [(5, 4), (4, 2 + channels)]
    network = Network(
        [rng.normal(0, 0.3, shape) for shape in shapes], [rng.normal(0, 0.3, n) for _, n in shapes], np.array([-9, 9])
    )
    inputs, pulls, targets, weights = (
        rng.normal(size=(9, 5)),
        rng.normal(size=(9, channels)),
        rng.normal(size=9),
        rng.random(9),
    )
    start = network.verdicts(inputs)

    def loss():
        now = network.verdicts(inputs)
        fit = (now.corrections(pulls) - targets) ** 2 / 2
        spread = np.log(now.spreads) + np.abs(start.corrections(pulls) - targets) / now.spreads
        return np.mean(weights * (fit + 0.2 * spread))

    gradients = network.gradients(inputs, pulls, targets, weights)
    for parameter, gradient in zip(network.weights + network.biases, gradients, strict=True):
        for place in np.ndindex(parameter.shape):
            before = loss()
            parameter[place] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[place], abs=1e-4)
            parameter[place] -= 1e-7


def test_an_averaged_network_gives_the_mean_of_its_members():
    rng, shapes = np.random.default_rng(0), [(5, 4), (4, 3), (3, 6)]
    members = [
        Network([rng.normal(size=shape) for shape in shapes], [rng.normal(size=n) for _, n in shapes], None)
        for _ in range(3)
    ]
    inputs = rng.normal(size=(7, 5))
    expected = np.mean([member.layers(inputs)[-1] for member in members], axis=0)
    np.testing.assert_allclose(averaged(members).layers(inputs)[-1], expected)


@pytest.mark.parametrize("cells", [7, 1 << 18], ids=["many blocks", "one block"])
def test_clue_weights_match_their_formulas(monkeypatch, cells):
    monkeypatch.setattr(sparse_join, "CELLS_PER_BLOCK", cells)
    monkeypatch.setattr(sparse_join, "SCRATCH_CELLS", 5 * cells)
    monkeypatch.setattr(sparse_join, "LEAST_KEYS", 1)
    interactions, rng = random_dataset(1, users=12, items=9, trusted=0.2).interactions, np.random.default_rng(0)
    kinds = rng.random((interactions.n_items, 3)) < 0.4
    assert {0, 1, 2} <= set(kinds.sum(axis=1))
    interactions = replace(interactions, categories=CSR.of(*np.nonzero(kinds), 1.0, interactions.n_items))
    n_users, n_items, voices = interactions.n_users, interactions.n_items, rng.uniform(0.2, 1, interactions.n_users)
    state = prepare(interactions, voices, 2, rng)[0]
    features, (users, items) = Features(interactions, state), np.divmod(np.arange(n_users * n_items), n_items)
    found = np.zeros((len(users), len(evidence.CHANNELS), n_users))
    everyone = features.standardised(interactions.histories(np.arange(n_users)))
    for clues in chain(*features.evidence.clues(everyone, users, items)):
        np.add.at(found, (clues.pairs, clues.channel, clues.sources), clues.weights)

    rated, trust = interactions.ratings.to_scipy(n_items).toarray() > 0, interactions.trust.to_scipy(n_users).toarray()
    errors = CSR.from_named("errors", state).to_scipy(n_items).toarray()
    centred = CSR.from_named("raters", state).to_scipy(n_users).toarray().T
    second_hand = trust * voices / np.sqrt(np.maximum((trust != 0).sum(axis=1), 1)) @ trust
    for weights, user, item in zip(found, users, items, strict=True):
        others, own = np.arange(n_users) != user, rated[user] & (np.arange(n_items) != item)
        raters = rated[:, item] * others
        heard = raters * np.minimum(voices / voices[user], 1)
        assert weights[evidence.TRUSTEES] == pytest.approx(heard * trust[user])
        heard *= trust[user] == 0
        assert weights[evidence.SECOND_HAND] == pytest.approx(heard * np.minimum(second_hand[user], 1))
        assert weights[evidence.FOLLOWERS] == pytest.approx(heard * trust[:, user])

        counts, shared = (voices * others) @ rated, (voices * raters) @ rated
        cosines = own * shared / np.sqrt((counts + 3) * (counts[item] + 3))
        bias = centred[user, item] - errors[user, item] if rated[user, item] else state["items/vectors"][item, 0]
        agreement = own * ((voices * raters * (centred[:, item] - bias)) @ errors) / (shared + 10)
        category = (
            own * (kinds & kinds[item]).sum(axis=1) / np.sqrt(np.maximum(kinds.sum(axis=1) * kinds[item].sum(), 1))
        )
        assert weights[evidence.ALIKE, :n_items] == pytest.approx(cosines, abs=1e-6)
        assert weights[evidence.AGREEING, :n_items] == pytest.approx(agreement, abs=1e-6)
        assert weights[evidence.SAME_CATEGORY, :n_items] == pytest.approx(0.25 * category)


def test_only_the_cheapest_cells_are_within_reach():
    rows = CSR.of([0, 0, 0, 2, 2], [0, 1, 2, 0, 1], 1.0, 3)
    assert evidence.within_reach(rows, np.array([6, 2, 3, 9, 1]) * evidence.REACH // 7).tolist() == [
        False,
        True,
        True,
        False,
        True,
    ]
