"""Each kernel behind the lists, against dense arithmetic."""

from functools import partial

import numpy as np
import pytest

from trustgraph.models.blend.mlp import MLP
from trustgraph.models.blend.optimiser import gradients
from trustgraph.models.blend.ranking.candidates import Retrieved
from trustgraph.models.blend.ranking.retrieval import Catalogue, Links, first_allowed, retrieve
from trustgraph.models.blend.ranking.softmax import add_outputs, loss_gradient, train
from trustgraph.models.blend.ranking.training import sample_of
from trustgraph.models.blend.signals.category import PRIOR, category_lifts
from trustgraph.models.blend.signals.factors import folded_products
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
def test_the_top_k_product_holds_the_largest_cells_of_the_product(rng, to_self):
    (left, left_rows), (right, right_rows) = sparse(rng, 20, 9), sparse(rng, 9, 20)
    product, lengths = left @ right * (1 if to_self else 1 - np.eye(20)), rng.integers(0, 12, 20)
    product[np.argsort(np.argsort(-product)) >= lengths[:, None]] = 0
    top = top_k_product(left_rows, right_rows, lengths, 20, None if to_self else CSR.identity(20))
    assert np.allclose(top.to_scipy(20).toarray(), product)


def test_candidates_have_the_best_retrieval_scores(rng):
    signals, sums = [], []
    for _ in range(7):
        (users, user_rows), (table, table_rows) = sparse(rng, 12, 3), sparse(rng, 3, 80)
        signals.append(Links(user_rows, table_rows._replace(values=table_rows.values.astype(np.float32))))
        sums.append(users @ table)
    (own, excluded), allowed = sparse(rng, 12, 80), rng.random(80) < rng.choice([0.1, 0.7])
    popularity, liking = rng.random((2, 80), np.float32)
    fillers = first_allowed(np.argsort(-popularity * liking).astype(np.int32), allowed, 8 + int(excluded.sizes().max()))
    items, _, found = retrieve(tuple(signals), excluded, Catalogue(allowed, fillers, popularity, liking), 8)
    scores = liking * (popularity + sum(sums)) * allowed * (own == 0)
    for user, chosen in enumerate(items):
        assert sorted(chosen[chosen >= 0]) == sorted(
            item for item in np.argsort(-scores[user])[:8] if scores[user, item]
        )
        assert np.allclose(found[:, user], np.array(sums)[:, user, chosen] * (chosen >= 0))


def test_folded_products_are_dot_products_with_a_normalised_sum(rng):
    (users, rows), vectors = sparse(rng, 10, 7), rng.standard_normal((7, 19), np.float32)
    wanted, folded = rng.integers(7, size=(10, 4), dtype=np.int32), users @ vectors
    found = folded_products(rows, vectors, np.array([2, 19]), wanted, 0.5)
    for level, rank in enumerate((2, 19)):
        dots = folded[:, :rank] @ vectors[:, :rank].T / np.sqrt((folded[:, :rank] ** 2).sum(1, keepdims=True) + 0.25)
        assert np.allclose(found[:, level], np.take_along_axis(dots, wanted, 1), atol=1e-5)


def test_category_lifts_compare_a_users_shares_with_everyones(rng):
    (users, user_rows), (members, categories) = sparse(rng, 10, 6), sparse(rng, 30, 6)
    shares, items = rng.random(6) + 0.1, rng.integers(30, size=(10, 8), dtype=np.int32)
    for user, lifts in enumerate(category_lifts(user_rows, categories, shares, items)):
        of_categories = (users[user] / shares + PRIOR) / (users[user].sum() + PRIOR)
        expected = [of_categories[members[item] > 0].mean() if members[item].any() else 1 for item in items[user]]
        assert np.allclose(lifts, expected)


def test_a_sample_of_candidates_stands_for_all_of_them(rng):
    scores, relevant = rng.random((300, 256)), rng.random((300, 256)) < 0.02
    places, multiples = sample_of(Retrieved({}, np.zeros((300, 256)), scores, None), relevant, rng)
    assert np.array_equal(np.take_along_axis(relevant, places, 1).sum(axis=1), relevant.sum(axis=1))
    assert np.allclose(multiples.sum(axis=1), 256)
    assert (np.take_along_axis(scores, places, 1) * multiples).sum() == pytest.approx(scores.sum(), rel=0.02)


def test_the_network_and_its_gradient_match_torch(rng):
    import torch

    inner, outer = rng.standard_normal((5, 7), np.float32), rng.standard_normal(5, np.float32)
    network = MLP([inner[:, 1:].T, outer[:, None]], [inner[:, 0], np.zeros(1, np.float32)])
    features, (offsets, gains) = rng.standard_normal((66, 6), np.float32), rng.random((2, 6, 11), np.float32)
    parameters = [torch.tensor(each, requires_grad=True) for each in network.weights + network.biases]
    first, last, biases, offset = parameters
    outputs = torch.relu(torch.tensor(features) @ first + biases) @ last + offset
    (-torch.tensor(gains) * torch.log_softmax(torch.tensor(offsets) + outputs.reshape(6, 11), 1)).sum().backward()
    logits = offsets.copy()
    add_outputs(inner, outer, features.reshape(6, 11, 6).swapaxes(1, 2).copy(), logits)
    assert np.allclose(logits - offsets, outputs.detach().numpy().reshape(6, 11), atol=1e-5)
    found = gradients(network, features, partial(loss_gradient, offsets, gains))
    for ours, parameter in zip(found, parameters, strict=True):
        assert np.allclose(ours, parameter.grad.numpy(), atol=1e-3)


def test_training_learns_a_curve_in_the_features_own_units(rng):
    features = rng.normal(50, 10, (2000, 8, 1)).astype(np.float32)
    best = np.abs(features[..., 0] - 50).argmax(axis=1)
    state = train(features.copy(), np.zeros((2000, 8), np.float32), np.eye(8, dtype=np.float32)[best], rng)
    outputs = np.zeros((2000, 8), np.float32)
    add_outputs(state["inner"], state["outer"], features.swapaxes(1, 2).copy(), outputs)
    assert np.mean(outputs.argmax(axis=1) == best) > 0.9
    assert abs(outputs.mean()) < 0.1


def test_subsampling_bounds_long_rows_and_spreads_over_them():
    rows = CSR.of([0] * 3 + [2] * 50_000, np.arange(50_003), 1.0, 3).subsampled(100)
    assert list(rows.sizes()) == [3, 0, 100]
    assert set(np.diff(rows.row(2)[0])) == {500}
