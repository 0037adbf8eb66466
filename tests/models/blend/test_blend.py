import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import trustgraph as tg
from tests.communities import random_dataset
from trustgraph.data.demo import demo_community
from trustgraph.data.interactions import UserHistories
from trustgraph.sparse.csr import CSR

CLUB = demo_community()
HIDDEN = np.random.default_rng(0).random(len(CLUB.ratings)) < 0.25
TRAIN, TEST = replace(CLUB, ratings=CLUB.ratings[~HIDDEN]), CLUB.ratings[HIDDEN]
FIRST = np.zeros(1, np.int64)


@pytest.fixture(scope="module")
def model():
    return tg.fit(TRAIN, lists=False)


def rmse(model, test=TEST):
    return np.sqrt(np.mean((model.predict(test).rating - test.rating) ** 2))


def fresh(user, ratings=(), trust=()):
    """One user's rows, from {item: rating} and a list of trustees, by number."""
    ratings = dict(ratings)
    rated = CSR.of([0] * len(ratings), list(ratings), list(ratings.values()), 1)
    return UserHistories(
        np.array([user]), rated, CSR.of([0] * len(trust), trust, 1.0, 1), *[CSR.empty(1)] * 3, fresh=True
    )


def predicted(scorer, query, item):
    return scorer.predict(query, FIRST, np.array([item], np.int32)).ratings[0]


def test_it_beats_the_baseline_and_trust_helps(model):
    without_trust = tg.fit(replace(TRAIN, trust=TRAIN.trust[:0]), lists=False)
    assert rmse(model) < rmse(without_trust) - 0.03
    assert rmse(without_trust) < rmse(tg.fit(TRAIN, "baseline"))


def test_fifty_ratings_do_as_well_as_the_baseline():
    gaps = []
    for seed in range(8):
        few = replace(TRAIN, ratings=TRAIN.ratings.sample(50, random_state=seed))
        gaps.append(rmse(tg.fit(few, lists=False)) - rmse(tg.fit(few, "baseline")))
    assert np.mean(gaps) < 0.005


def test_intervals_hold_about_four_ratings_in_five(model):
    answers = model.predict(TEST)
    assert 0.76 < TEST.rating.between(answers.low, answers.high).mean() < 0.88


def test_the_scale_does_not_matter(model):
    stretched = tg.fit(
        replace(TRAIN, ratings=TRAIN.ratings.assign(rating=TRAIN.ratings.rating * 25 - 300)), lists=False
    )
    columns = ["rating", "low", "high"]
    np.testing.assert_allclose((stretched.predict(TEST)[columns] + 300) / 25, model.predict(TEST)[columns], atol=0.01)


def test_factors_are_optional():
    assert rmse(tg.fit(TRAIN, lists=False, factors=0)) < rmse(tg.fit(TRAIN, "baseline"))
    with pytest.raises(tg.TrustgraphError, match="factors must be"):
        tg.fit(TRAIN, factors=-1)


def test_a_newcomer_follows_the_person_they_trust(model):
    raters, newcomer = model.scorer.interactions.raters, model.user_ids.unknown_index
    item = int(raters.sizes().argmax())
    people, stars = raters.row(item)
    keen, put_off = (fresh(newcomer, trust=[people[place]]) for place in (stars.argmax(), stars.argmin()))
    assert predicted(model.scorer, keen, item) > predicted(model.scorer, put_off, item) + 0.3
    (direct,) = (part for part in model.scorer.explain(keen, item) if len(part.path) == 1)
    assert (direct.path, direct.rating) == ((people[stars.argmax()],), stars.max())
    assert direct.amount > 0.1


def test_trust_stated_after_a_fit_without_any_counts_modestly():
    model = tg.fit(replace(TRAIN, trust=TRAIN.trust[:0]), lists=False)
    interactions, newcomer = model.scorer.interactions, model.user_ids.unknown_index
    unrated = min(set(range(30)) - set(interactions.ratings.row(0)[0]))
    alone, following = fresh(newcomer), fresh(newcomer, trust=[0])
    assert predicted(model.scorer, following, unrated) == pytest.approx(predicted(model.scorer, alone, unrated))
    items, stars = interactions.ratings.row(0)
    favourite = items[stars.argmax()]
    assert 0 < predicted(model.scorer, following, favourite) - predicted(model.scorer, alone, favourite) < 1


def test_fresh_ratings_move_a_fitted_user(model):
    rated = dict(zip(*model.scorer.interactions.ratings.row(0), strict=True))
    *others, item = sorted(set(range(30)) - set(rated))[:6]
    low, same, high = (
        predicted(model.scorer, fresh(0, rated | added), item)
        for added in (dict.fromkeys(others, 1), {}, dict.fromkeys(others, 5))
    )
    assert low + 0.05 < same < high - 0.05


def test_one_changed_user_leaves_the_others_in_a_batch_alone(model):
    query = model.scorer.interactions.histories(np.arange(3))
    changed = query._replace(ratings=query.ratings.with_rows(np.array([2]), CSR.of([0], [5], [1.0], 1)), fresh=True)
    rows, items = np.repeat([0, 1], 20), np.tile(np.arange(20, dtype=np.int32), 2)
    before, after = (model.scorer.predict(each, rows, items).ratings for each in (query, changed))
    np.testing.assert_allclose(after, before, atol=1e-9)


def test_parts_add_up_and_the_named_ones_carry_the_answer(model):
    algorithm, kinds, named, unnamed = model.scorer.algorithm, set(), 0.0, 0.0
    for user, item in zip(range(0, 120, 3), range(40), strict=True):
        query = algorithm.interactions.histories(np.array([user]))
        parts = algorithm.explain(query, item)
        estimate = algorithm.predict(query, FIRST, np.array([item], np.int32)).ratings[0]
        assert sum(part.amount for part in parts) == pytest.approx(estimate, abs=1e-9)
        kinds |= {(part.kind, len(part.path)) for part in parts}
        named += sum(abs(part.amount) for part in parts if part.kind not in ("average", "model"))
        unnamed += sum(abs(part.amount) for part in parts if part.kind == "model")
    assert {("trusted", 1), ("trusted", 2), ("similar_item", 0), ("category", 0), ("trusted_habits", 0)} <= kinds
    assert unnamed < named / 3


def test_someone_who_trusts_nobody_gets_no_reasons_from_trust(model):
    parts = model.scorer.explain(fresh(model.user_ids.unknown_index, {1: 5, 2: 4}), 3)
    assert not {part.kind for part in parts} & {"trusted", "trusted_habits"}


def test_a_forgotten_user_is_a_stranger_and_no_longer_evidence(model):
    interactions = model.scorer.interactions
    friend = int(interactions.trust.row(0)[0][0])
    scorer, items = model.scorer.without_users(np.array([friend])), interactions.ratings.row(friend)[0]

    def people(scorer):
        query = scorer.interactions.histories(FIRST)
        return {person for item in items for part in scorer.explain(query, item) for person in part.path}

    assert friend in people(model.scorer)
    assert friend not in people(scorer)
    gone, unknown = (scorer.interactions.histories(np.array([user])) for user in (friend, model.user_ids.unknown_index))
    assert predicted(scorer, gone, items[0]) == pytest.approx(predicted(scorer, unknown, items[0]))


def test_noise_is_not_mistaken_for_signal():
    """A rating that leaked into its own features would teach the network rules that fail on new pairs."""
    data = random_dataset(0, users=400, items=400, rated=0.05, trusted=0.02)
    hidden = np.arange(len(data.ratings)) % 4 == 0
    train, test = replace(data, ratings=data.ratings[~hidden]), data.ratings[hidden]
    assert rmse(tg.fit(train, lists=False), test) < test.rating.std() * 1.02


def test_answering_loads_no_heavy_library(model, tmp_path):
    model.save(tmp_path)
    script = (
        "import sys, trustgraph; trustgraph.load_model(sys.argv[1]).predict([('ann', 'last-orbit')]);"
        "assert not {'numba', 'scipy', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
