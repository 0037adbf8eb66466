"""Each kernel behind the lists, against dense arithmetic."""

import numpy as np
import pytest

from trustgraph.models.blend.ranking.candidates import Catalogue, Signal, agreements, first_allowed, shortlists
from trustgraph.models.blend.ranking.softmax import Network, gradient, outputs_of, train
from trustgraph.models.blend.signals.feedback import thinned
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.products import largest, top_k_product


@pytest.fixture(params=range(4))
def rng(request):
    return np.random.default_rng(request.param)


def sparse(rng, height, width):
    dense = rng.random((height, width)) * (rng.random((height, width)) < 0.25)
    return dense, CSR.of(*dense.nonzero(), dense[dense > 0], height)


def test_largest_gives_ties_to_the_earlier_place(rng):
    values = rng.choice([-np.inf, -1, 0, 1, 2, 3], 30).astype(np.float32)
    for count in range(1, 33):
        assert list(largest(values, count)) == sorted(np.argsort(-values, kind="stable")[:count])


@pytest.mark.parametrize("to_self", [True, False])
def test_strongest_links_are_the_largest_cells_of_the_product(rng, to_self):
    (left, left_rows), (right, right_rows) = sparse(rng, 20, 9), sparse(rng, 9, 20)
    product, lengths = left @ right * (1 if to_self else 1 - np.eye(20)), rng.integers(0, 12, 20)
    product[np.argsort(np.argsort(-product)) >= lengths[:, None]] = 0
    assert np.allclose(top_k_product(left_rows, right_rows, lengths, 20, to_self).to_scipy(20).toarray(), product)


def test_shortlists_hold_the_best_rough_scores(rng):
    signals, sums = [], []
    for _ in range(7):
        (clues, clue_rows), (table, table_rows) = sparse(rng, 12, 3), sparse(rng, 3, 80)
        signals.append(Signal(clue_rows, table_rows._replace(values=table_rows.values.astype(np.float32))))
        sums.append(clues @ table)
    (own, barred), allowed = sparse(rng, 12, 80), rng.random(80) < rng.choice([0.1, 0.7])
    popularity, liking = rng.random((2, 80), np.float32)
    fillers = first_allowed(np.argsort(-popularity * liking).astype(np.int32), allowed, 8 + int(barred.sizes().max()))
    items, found = shortlists(tuple(signals), barred, Catalogue(allowed, fillers, popularity, liking), 8)
    rough = liking * (popularity + sum(sums)) * allowed * (own == 0)
    for user, chosen in enumerate(items):
        assert sorted(chosen[chosen >= 0]) == sorted(item for item in np.argsort(-rough[user])[:8] if rough[user, item])
        assert np.allclose(found[user], np.array(sums)[:, user, chosen] * (chosen >= 0))


def test_agreements_are_dot_products_with_a_normalised_sum(rng):
    (clues, rows), vectors = sparse(rng, 10, 7), rng.standard_normal((7, 19), np.float32)
    wanted, tastes = rng.integers(7, size=(10, 4), dtype=np.int32), clues @ vectors
    dots = tastes @ vectors.T / np.sqrt((tastes**2).sum(1, keepdims=True) + 0.25)
    assert np.allclose(agreements(rows, vectors, wanted, 0.5), np.take_along_axis(dots, wanted, 1), atol=1e-5)


def test_the_network_and_its_gradient_match_torch(rng):
    import torch

    network = Network(rng.standard_normal((5, 4), np.float32), rng.standard_normal(5, np.float32))
    features, (offsets, gains) = rng.standard_normal((6, 4, 11), np.float32), rng.random((2, 6, 11), np.float32)
    inner, outer = (torch.tensor(weights, requires_grad=True) for weights in network)
    outputs = outer @ torch.relu(inner @ torch.tensor(features))
    (-torch.tensor(gains) * torch.log_softmax(torch.tensor(offsets) + outputs, 1)).sum().backward()
    assert np.allclose(outputs_of(network, features), outputs.detach().numpy(), atol=1e-5)
    for ours, weights in zip(gradient(network, features, offsets, gains, np.arange(6)), (inner, outer), strict=True):
        assert np.allclose(ours, weights.grad.numpy(), atol=1e-3)


def test_training_learns_a_curve_in_the_features_own_units(rng):
    features = np.ones((2000, 2, 8), np.float32)
    features[:, 1] = rng.normal(50, 10, (2000, 8))
    best = np.abs(features[:, 1] - 50).argmax(axis=1)
    network = train(features.copy(), np.zeros((2000, 8), np.float32), np.eye(8, dtype=np.float32)[best], rng)
    assert np.mean(outputs_of(network, features).argmax(axis=1) == best) > 0.9


def test_thinning_bounds_long_rows_and_spreads_over_them():
    rows = thinned(CSR.of([0] * 3 + [2] * 50_000, np.arange(50_003), 1.0, 3), 100)
    assert list(rows.sizes()) == [3, 0, 100]
    assert set(np.diff(rows.row(2)[0])) == {500}
