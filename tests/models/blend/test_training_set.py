"""The compiled parts of a training set, against the plain ones."""

from dataclasses import replace

import numpy as np
import pytest

from tests.communities import random_dataset
from trustgraph.models.blend.rating import features, neighbour_ratings, neighbour_sums, pooling
from trustgraph.models.blend.rating.entity_features import SHRINKAGE, rating_features, second_order
from trustgraph.models.blend.rating.training import prepare
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.influence import Influence


@pytest.mark.parametrize("rows_are", ["fitted", "fresh", "over budget"])
def test_compiled_sums_equal_those_of_the_single_ratings(monkeypatch, rows_are):
    if rows_are == "over budget":
        monkeypatch.setattr(neighbour_ratings, "BUDGET", 20)
        monkeypatch.setattr(neighbour_ratings, "OWN_RATINGS", 4)
    monkeypatch.setattr(neighbour_sums, "LEAST_PAIRS", 7)
    fitted, later = (random_dataset(seed, 20, 15, grades=(-1, 0, 0.3, 0.6, 1, 1)).interactions for seed in (1, 2))
    rng, n_users, n_items = np.random.default_rng(0), fitted.n_users, fitted.n_items
    fitted = replace(fitted, categories=CSR.of(*np.nonzero(rng.random((n_items, 3)) < 0.4), 1.0, n_items))
    state = prepare(fitted, Influence(rng.uniform(0.2, 1, n_users), CSR.empty(n_users)), 2, rng)[0]
    known, query = features.Features(fitted, state), fitted.histories(rng.permutation(n_users))
    if rows_are == "fresh":  # with unknown items and trustees, and a forgotten user
        known = features.Features(fitted.without_users(np.array([3])), state)
        ratings, trust = (
            table._replace(indices=np.where(table.indices >= count - 3, count - 1, table.indices))
            for table, count in ((later.ratings, n_items), (later.trust, n_users))
        )
        query = query._replace(ratings=ratings, trust=trust, fresh=True)
    asked = known.neighbours, known.standardised(query), *np.divmod(rng.permutation(n_users * n_items), n_items)
    plain = features.channel_sums(*asked)
    monkeypatch.setattr(features, "MOST_UNCOMPILED", 0)
    assert plain.masses.any(axis=0).all()
    np.testing.assert_array_equal(features.channel_sums(*asked), plain)


def test_pooled_statistics_are_shrunken_means_of_the_other_ratings(monkeypatch):
    monkeypatch.setattr(pooling, "COLUMNS_AT_ONCE", 2)
    monkeypatch.setattr(pooling, "RATINGS_AT_ONCE", 16)
    rng, count, scale = np.random.default_rng(0), 60, np.array([-2.0, 2.0])
    ratings, cells = rng.uniform(-2, 2, count), np.arange(0, count, 3)

    def side(size, width):
        rows, weights = rng.integers(size - 1, size=count), rng.uniform(0.1, 1, count)
        counts = np.bincount(rows, weights, size)
        return pooling.Entities(rows, weights, rng.normal(size=count), counts, rng.normal(size=(size, width)))

    def pooled(side, described):
        centre = np.average(described, axis=0, weights=side.weights)
        members = (np.arange(len(side.counts))[:, None] == side.rows) * side.weights
        others = members[side.rows] * (1 - np.eye(count))
        return centre, *(each @ (described - centre) / (each.sum(1) + SHRINKAGE)[:, None] for each in (members, others))

    def first_order(own, other):
        described = other.loo_biases, other.other_counts(slice(None)), other.attributes[other.rows]
        return pooled(own, rating_features(ratings, scale, *described))

    sides = side(7, 5), side(9, 1)
    found = pooling.pooled_stats(ratings, scale, sides, cells, np.empty((len(cells), 2 * 29), np.float32))
    for stats, own, other in zip(found, sides, sides[::-1], strict=True):
        second = pooled(own, second_order(first_order(other, own)[2]))
        centre, whole, loo_means = map(np.hstack, zip(first_order(own, other), second, strict=True))
        np.testing.assert_allclose(stats.centre, centre, atol=1e-5)
        np.testing.assert_allclose(stats.whole, whole, atol=2e-3)
        np.testing.assert_allclose(stats.loo_means, loo_means[cells], atol=1e-5)
