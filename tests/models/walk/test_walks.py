"""The walks and their weights, against the formulas written out slowly."""

from functools import partial
from math import log, sqrt

import numba
import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset, random_dataset
from tests.models.walk.formulas import (
    MANY,
    all_pairs,
    as_dicts,
    every_walk,
    filled_rows,
    filled_similarity,
    item_similarity,
    mean,
    open_moves,
    sigma,
)
from trustgraph.data.demo import demo_community
from trustgraph.models.walk import similarity as filling_step
from trustgraph.models.walk.crbm_prtw import READINGS
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.products import most_reached
from trustgraph.trust.similarity import deviations_of, similar_items


@pytest.mark.parametrize("reading", [None, *READINGS], ids=["trustwalker", *READINGS])
@pytest.mark.parametrize("seed", range(4))
def test_walks_agree_with_exact_enumeration(reading, seed):
    data = random_dataset(seed, users=8, items=6, rated=0.35, trusted=0.3, grades=(-0.5, 0.3, 0.6, 1.0))
    name, settings = ("crbm-prtw", {"reading": reading, "imputed": 1}) if reading else ("trustwalker", {})
    model, returned = tg.fit(data, name, **settings, **MANY), as_dicts(data.interactions.ratings)
    similarity = partial(item_similarity, returned)
    if reading in ("similarities", "whole"):
        similarity = partial(filled_similarity, returned, filled := filled_rows(data))
    if reading == "whole":
        gaps = as_dicts(model.scorer.algorithm.annotations().imputed)
        returned = [real | {item: filled[user][item] for item in gaps[user]} for user, real in enumerate(returned)]
        assert any(gaps)
    for row in model.predict(all_pairs(data)).itertuples():
        user, item = data.user_ids.number(row.user), data.item_ids.number(row.item)
        similarities = [similarity(item, other) for other in range(len(data.item_ids))]
        walks = list(every_walk(returned, open_moves(model, user), similarities, user, item, forced_stop=bool(reading)))
        assert (row.basis == name) == bool(walks)
        if walks:
            weights = [pr / -log(min(pr, 1 - 1e-6)) if reading else pr for pr, _ in walks]
            assert row.rating == pytest.approx(np.average([rating for _, rating in walks], weights=weights), abs=2e-3)


@pytest.mark.parametrize(("moves", "basis"), [(6, "trustwalker"), (7, "baseline")])
def test_a_walk_makes_six_moves_at_most(moves, basis):
    chain = dataset([(str(moves), "x", 5), ("other", "y", 1)], [(str(k), str(k + 1), 1) for k in range(moves)])
    assert tg.fit(chain, "trustwalker").predict([("0", "x")]).basis[0] == basis


def test_a_seed_gives_one_answer_whatever_the_threads_or_the_order(monkeypatch):
    data = demo_community()
    model, pairs = tg.fit(data, "trustwalker", seed=3, min_walks=50), all_pairs(data).sample(5_000, random_state=0)
    answers = []
    for threads, order in ((1, pairs), (3, pairs[::-1])):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        answers.append(model.predict(order).sort_index())
    pd.testing.assert_frame_equal(*answers, check_exact=True)
    assert model.predict(pairs[:1]).rating.iloc[0] == answers[0].rating[pairs.index[0]]
    assert not tg.fit(data, "trustwalker", seed=4, min_walks=50).predict(pairs).sort_index().equals(answers[0])


def test_walks_go_on_until_the_variance_settles():
    data = demo_community()
    pairs = all_pairs(data).sample(200, random_state=0)

    def ratings(**settings):
        return tg.fit(data, "trustwalker", **settings).predict(pairs).rating

    exact, loose, strict = (
        ratings(min_walks=20_000, max_walks=20_000),
        *(ratings(min_walks=20, epsilon=epsilon) for epsilon in (10, 1e-7)),
    )
    assert (strict - exact).abs().mean() < (loose - exact).abs().mean() / 4


@pytest.mark.parametrize("seed", range(3))
def test_item_similarity_follows_its_formula(seed):
    interactions = random_dataset(seed, users=12, items=9).interactions
    deviations, rated = deviations_of(interactions.ratings, interactions.n_items), as_dicts(interactions.ratings)
    scratch = np.zeros((interactions.n_items, 4))
    for item in range(interactions.n_items):
        expected = {
            j: sim for j in range(interactions.n_items) if j != item and (sim := item_similarity(rated, item, j))
        }
        assert dict(zip(*similar_items(deviations, item, scratch, 0.0), strict=True)) == pytest.approx(expected)


def test_sampled_and_compressed_item_similarities_stay_near_the_exact_ones(monkeypatch):
    monkeypatch.setattr(filling_step, "SAMPLED_USERS", 100)
    monkeypatch.setattr(filling_step, "ITEMS_PER_BLOCK", 7)
    data = demo_community()
    vectors = tg.fit(data, "crbm-prtw").scorer.algorithm.item_vectors()
    rated, filled = as_dicts(data.interactions.ratings), filled_rows(data)
    pairs = [(i, j) for i in range(0, len(data.item_ids), 5) for j in range(1, i, 5)]
    exact = np.array([filled_similarity(rated, filled, *pair) for pair in pairs])
    assert np.abs([vectors[i] @ vectors[j] for i, j in pairs] - exact).mean() < exact.std() / 3
    assert not vectors[data.item_ids.unknown_index].any()


@pytest.mark.parametrize("filling", [True, False])
def test_trust_weights_follow_their_formulas(filling):
    data = random_dataset(1, users=14, items=10, rated=0.4, grades=(-1.0, 0.0, 0.3, 1.0))
    walker = tg.fit(data, "crbm-prtw", alpha=0.4, filling=filling).scorer.algorithm
    filled = filled_rows(data)
    trust, rated = data.interactions.trust, as_dicts(data.interactions.ratings)

    def centred(user, items):
        centre = mean(rated[user]) if rated[user] else data.ratings.rating.mean()
        return np.array([rated[user].get(item, filled[user][item] if filling else centre) - centre for item in items])

    edges = zip(
        trust.row_indices(), trust.indices, trust.values, walker.similarities(trust), walker.weights(trust), strict=True
    )
    for u, v, value, similarity, weight in edges:
        x, y = (centred(user, sorted(rated[u].keys() | rated[v].keys())) for user in (u, v))
        cosine = x @ y / sqrt((x @ x) * (y @ y)) if x.any() and y.any() else 0
        trusters = sum(row.get(v, 0) > 0 for row in as_dicts(trust))
        assert similarity == pytest.approx(cosine, abs=1e-5)
        assert weight == pytest.approx(max(0, 0.4 * value + 0.6 * cosine) * sigma(trusters) * (value > 0), abs=1e-5)


def test_the_most_reached_columns_are_those_of_the_matrix_product():
    interactions = random_dataset(2, users=15, items=20).interactions
    weights = interactions.trust.with_values(np.random.default_rng(0).random(len(interactions.trust.values)))
    rated = interactions.ratings.to_scipy(interactions.n_items).toarray() > 0
    totals = weights.to_scipy(interactions.n_users).toarray() @ rated * ~rated
    found = most_reached(weights, interactions.ratings, interactions.ratings, interactions.n_items, 3)
    for user, row in enumerate(totals):
        assert sorted(found.row(user)[1]) == pytest.approx([total for total in np.sort(row)[-3:] if total])
        assert found.row(user)[1] == pytest.approx(row[found.row(user)[0]])


def test_filled_trust_is_bounded_and_never_over_a_statement():
    data = random_dataset(0, users=40, items=10, trusted=0.12, grades=(-1.0, 0.5, 1.0))
    walker = tg.fit(data, "crbm-prtw", fill_trust=True, imputed_trust=2).scorer.algorithm
    extra, trust = walker.imputed_trust(), data.interactions.trust
    assert extra.sizes().max() == 2
    assert not trust.holds(extra.row_indices(), extra.indices).any()
    assert (extra.row_indices() != extra.indices).all()
    assert ((extra.values > 0) & (extra.values <= 1)).all()
    assert CSR.holds(walker.move_weights(trust), extra.row_indices(), extra.indices).all()
