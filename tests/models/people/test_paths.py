"""The kernels against dense formulas."""

import numpy as np
import pytest

from tests.communities import random_dataset
from trustgraph.models.people import paths, tally
from trustgraph.models.people.candidates import CandidateFinder
from trustgraph.models.people.training import _sample
from trustgraph.sparse.csr import CSR


@pytest.mark.parametrize("seed", range(3))
def test_the_evidence_is_that_of_the_formulas(seed):
    data = random_dataset(seed, users=25, items=12, rated=0.3, trusted=0.12).interactions
    finder, n = CandidateFinder(data), data.n_users
    graph, stated = finder.graph, data.trust.to_scipy(n).toarray()
    weights = graph.links.with_values(graph.links.values[:, 0]).to_scipy(n).toarray()
    assert np.array_equal(weights > 0, stated > 0)
    either, stars = np.maximum(weights, weights.T), data.ratings.to_scipy(data.n_items).toarray()
    trusting, trusted, linked, rated = weights.sum(1), weights.sum(0), either.sum(1), stars > 0
    rare, raters = 1 / np.log(2 + linked), rated.sum(0)
    found = finder.shortlists(finder.query(data.histories(np.arange(n))), np.ones(n, bool))

    for user in range(n):
        out, back, columns = stated[user], weights[:, user], []
        for first, second, degrees in [
            (out, weights, trusting),
            (out, weights.T, trusted),
            (back, weights, trusting),
            (back, weights.T, trusted),
            (np.maximum(out, back), either, linked),
        ]:
            columns += [first * rare @ second, first / (1 + degrees) @ second]
        columns.append(np.minimum(out, back) * rare @ np.minimum(weights, weights.T))
        both = rated & rated[user]
        alike = both & (np.abs(stars - stars[user]) <= finder.alike)
        columns += [both @ (1 / np.log(2 + raters)), both @ (1 / (1 + raters)), alike @ (1 / np.log(2 + raters))]
        for similarity in [
            columns[paths.SAME_TRUSTEES] ** 2 / (5 + trusting),
            columns[paths.SAME_FOLLOWERS] ** 2 / (5 + trusted),
            columns[paths.EITHER_WAY + 1],
            columns[paths.EITHER_WAY] ** 2 / (5 + linked),
            columns[paths.TASTE] ** 2 / (10 + rated.sum(1)) * graph.standing,
            columns[paths.EITHER_WAY] / np.sqrt(5 + linked) * (out + back > 0),
        ]:
            peers = similarity * (np.arange(n) != user) * (linked > 0)
            columns += [peers / (peers.sum() + 1e-3) @ table for table in (weights, weights.T)]
        others = found.others[user][found.others[user] >= 0]
        assert set(others) == set(np.flatnonzero(out[:-1] == 0)) - {user}
        expected = np.column_stack([*columns, back, np.zeros(n)])[others]
        np.testing.assert_allclose(found.evidence[user, : len(others)], expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("budget", [10, 100, 1000, 10_000])
def test_long_rows_are_thinned_to_the_budget_and_short_ones_kept(budget):
    sizes = np.array([2, 0, 50, 3000, 400])
    table = CSR.of(np.repeat(np.arange(5), sizes), np.concatenate([*map(np.arange, sizes)]), 1.0, 5)
    limit = tally.row_limit(table, np.arange(5), budget)
    read = [len(range(*tally.thinned_cells(table, row, limit))) for row in range(5)]
    assert min(budget, sizes.sum()) / 2 <= sum(read) <= budget
    assert read[0] == 2


def test_a_sample_holds_the_hits_and_stands_for_the_whole_list():
    hits = np.zeros((2000, 150), bool)
    hits[:, [3, 140]] = True
    places, multiples = _sample(hits, np.random.default_rng(0))
    assert (multiples[np.take_along_axis(hits, places, 1)] == np.ones(4000)).all()
    assert multiples.sum(axis=1).mean() == pytest.approx(150, rel=0.02)
