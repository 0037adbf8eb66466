"""What every model promises, whatever its method."""

import re
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from tests.communities import dataset, random_dataset
from trustgraph.models.registry import FALLBACK, MODELS
from trustgraph.sparse.csr import CSR

DATA = random_dataset(0, users=30, items=24, rated=0.45, trusted=0.12)
PAIRS = pd.MultiIndex.from_product([DATA.user_ids.ids, DATA.item_ids.ids], names=["user", "item"]).to_frame(False)
UNRATED = PAIRS[PAIRS.merge(DATA.ratings, how="left").rating.isna()].reset_index(drop=True)
MANY_ITEMS = random_dataset(1, users=24, items=600, rated=0.12, trusted=0.15)  # more than one round of candidates

pytestmark = pytest.mark.parametrize("name", MODELS)


@cache
def fitted(name):
    return tg.fit(DATA, name, seed=1)


@cache
def fitted_on_many_items(name):
    return tg.fit(MANY_ITEMS, name, seed=1)


def test_every_pair_gets_a_rating_on_the_scale(name):
    answers = fitted(name).predict(PAIRS)
    assert_frame_equal(answers[["user", "item"]], PAIRS)
    assert answers.rating.between(1, 5).all()
    assert set(answers.basis) <= {name, FALLBACK}
    assert (answers.basis == name).mean() > 0.5 or not fitted(name).scorer.algorithm.predicts_ratings
    if "low" in answers:
        assert answers.rating.between(answers.low, answers.high).all()


def test_unknown_ids_get_a_rating_whose_basis_gave_it(name):
    pairs = [("nobody", "i0"), ("u0", "nothing"), ("nobody", "nothing")]
    answers, fallback = fitted(name).predict(pairs), fitted(FALLBACK).predict(pairs)
    assert ((answers.basis == FALLBACK) == (answers.rating == fallback.rating)).all()
    assert [fitted(name).explain(*pair).basis for pair in pairs] == answers.basis.tolist()
    assert answers.rating.between(1, 5).all()
    assert fitted(name).recommend("nobody", n=5)["rank"].tolist() == [1, 2, 3, 4, 5]


def test_empty_questions_get_empty_answers(name):
    model = fitted(name)
    assert_frame_equal(model.predict(PAIRS[:0]), model.predict(PAIRS[:1])[:0])
    assert list(model.recommend([])) == ["user", "item", "rank", "score"]
    assert model.recommend([]).empty


def test_no_ratings_is_an_error(name):
    with pytest.raises(tg.TrustgraphError, match="no ratings"):
        tg.fit(tg.Dataset(trust=DATA.trust), name)


@pytest.mark.parametrize("trust", [DATA.trust[:0], DATA.trust.assign(value=-1.0)], ids=["no trust", "only distrust"])
def test_it_needs_no_trust(name, trust):
    model = tg.fit(replace(DATA, trust=trust), name)
    assert model.predict(UNRATED).rating.between(1, 5).all()
    assert len(model.recommend("u0", n=3)) == 3


def test_one_rating_is_enough(name):
    model = tg.fit(dataset([("ann", "dune", 4)]), name)
    assert model.predict([("ann", "dune"), ("bo", "dune")]).rating.tolist() == [4, 4]
    assert model.recommend(["ann", "bo"])[["user", "item"]].to_numpy().tolist() == [["bo", "dune"]]


def test_one_rating_level(name):
    model = tg.fit(replace(DATA, ratings=DATA.ratings.assign(rating=1.0)), name)
    assert (model.predict(UNRATED).rating == 1).all()
    assert np.isfinite(model.recommend("u0", n=3).score).sum() == 3


def test_a_saved_model_answers_alike(name, tmp_path):
    model = fitted(name)
    model.save(tmp_path)
    loaded = tg.load_model(tmp_path)
    assert_frame_equal(loaded.predict(PAIRS), model.predict(PAIRS), check_exact=True)
    assert_frame_equal(loaded.recommend(n=4), model.recommend(n=4), check_exact=True)


def test_the_seed_decides_and_the_order_of_rows_does_not(name):
    backwards = tg.Dataset(DATA.ratings[::-1], DATA.trust[::-1])
    assert_frame_equal(tg.fit(backwards, name, seed=1).predict(PAIRS), fitted(name).predict(PAIRS), check_exact=True)


def test_an_answer_does_not_depend_on_the_rest_of_the_batch(name):
    model = fitted(name)
    some = PAIRS.sample(40, random_state=0, replace=True)
    assert_frame_equal(model.predict(some), model.predict(PAIRS).loc[some.index], atol=1e-5)


def test_lists_are_full_ordered_and_new(name):
    lists = fitted(name).recommend(n=4)
    assert (lists.groupby("user")["rank"].agg(tuple) == (1, 2, 3, 4)).sum() == len(DATA.user_ids)
    assert lists.groupby("user").score.is_monotonic_decreasing.all()
    assert not lists.duplicated(["user", "item"]).any()
    assert lists.merge(DATA.ratings, on=["user", "item"]).empty


def test_lists_obey_filters(name):
    lists = fitted(name).recommend(n=24, allow=["i1", "i2", "i3"], deny=["i2"])
    wanted = UNRATED[UNRATED.item.isin(["i1", "i3"])]
    assert set(zip(lists.user, lists.item, strict=True)) == set(zip(wanted.user, wanted.item, strict=True))


@pytest.mark.parametrize("diversity", [0, 0.6])
@pytest.mark.parametrize("filters", [{}, {"deny": [f"i{number}" for number in range(0, 600, 3)]}], ids=["all", "some"])
def test_each_user_has_one_order_which_pages_share_out(name, diversity, filters):
    users = ["u0", "u7", "nobody"]
    page = partial(fitted_on_many_items(name).recommend, users, diversity=diversity, **filters)
    whole = page(1_000)
    left = set(MANY_ITEMS.item_ids.ids) - set(filters.get("deny", ()))
    for user, order in whole.groupby("user"):
        assert sorted(order["item"]) == sorted(left - set(MANY_ITEMS.ratings.query("user == @user")["item"]))
        assert diversity or order.score.is_monotonic_decreasing, user
    for offset, n in [(0, 1), (0, 10), (0, 100), (10, 10), (45, 10), (95, 10), (190, 30), (260, 500)]:
        expected = whole[whole["rank"].between(offset + 1, offset + n)].reset_index(drop=True)
        assert_frame_equal(page(n, offset), expected, atol=1e-5)


def test_hidden_and_dismissed_items_are_in_no_list(name):
    model, every = fitted(name), DATA.item_ids.ids
    hidden, dismissed, *rest = model.recommend("u0", 24)["item"]
    interactions = replace(
        DATA.interactions,
        hidden=np.arange(len(every) + 1) == model.item_ids.number(hidden),
        dismissed=CSR.of(
            [model.user_ids.number("u0")], [model.item_ids.number(dismissed)], 1.0, len(DATA.user_ids) + 1
        ),
    )
    old = model.scorer.algorithm
    model = replace(model, scorer=replace(model.scorer, algorithm=type(old)(interactions, old.settings, 1, old.state)))
    assert set(model.recommend("u0", 24, allow=every)["item"]) == set(rest)
    assert len(model.recommend("u0", 1)) == 1
    assert set(model.recommend(["nobody"], allow=[hidden, dismissed])["item"]) == {dismissed}


def test_the_explanation_of_a_score_adds_up_to_the_listed_one_whatever_is_passed(name):
    model = fitted(name)
    for row in model.recommend(["u0", "u7", "nobody"], 3, explain=True).itertuples():
        explanation = model.explain(row.user, row.item, score=999)
        assert explanation.score == pytest.approx(row.score, rel=1e-4)
        assert sum(reason.amount for reason in explanation.reasons) == pytest.approx(row.score, rel=1e-4)
        trustees = DATA.trust.query("truster == @row.user and value > 0")["trustee"]
        assert row.reason.endswith(".") and set(re.findall(r"\bu\d+", row.reason)) <= set(trustees)


def test_a_distrusted_person_is_behind_no_rating(name):
    model, user = fitted(name), DATA.user_ids.number("u0")
    query = DATA.interactions.histories(np.array([user]))._replace(fresh=True)

    def named(query):
        items = range(0, len(DATA.item_ids), 3)
        return {person for item in items for part in model.scorer.explain(query, item) for person in part.path}

    barred = sorted(named(query) - set(query.trust.indices) - {user})[::2]
    distrust = CSR.of(np.zeros(len(barred)), barred, np.resize([-1.0, 0.0], len(barred)), 1)
    assert not named(query._replace(trust=query.trust.merged(distrust))) & set(barred)


def test_explanations_add_up_and_follow_real_edges(name):
    model, interactions = fitted(name), DATA.interactions
    for user, item, rating in model.predict(UNRATED[::15])[["user", "item", "rating"]].itertuples(index=False):
        user, item = model.user_ids.number(user), model.item_ids.number(item)
        contributions = model.scorer.explain(interactions.histories(np.array([user])), item)
        assert sum(each.amount for each in contributions) == pytest.approx(rating, abs=1e-4)
        for each in contributions:
            people = np.array([user, *each.path])
            if each.kind == "trusted":
                assert interactions.trusted.holds(people[:-1], people[1:]).all()
            if each.rating is not None and each.kind in ("trusted", "alike", "similar_item"):
                used = item if each.item is None else each.item
                assert interactions.ratings.at(people[-1:], np.array([used])) == each.rating


def test_fresh_rows_that_are_unchanged_give_the_batch_answer(name):
    model, items = fitted(name), np.arange(len(DATA.item_ids), dtype=np.int32)
    for user in ("u3", "u17"):
        query = DATA.interactions.histories(model.user_ids.numbers([user]))._replace(fresh=True)
        answers = model.scorer.predict(query, np.zeros(len(items), np.int64), items)
        assert answers.ratings == pytest.approx(model.predict(PAIRS[PAIRS.user == user]).rating.to_numpy(), abs=1e-5)


def test_a_newcomer_is_answered_from_fresh_rows(name):
    model, items = fitted(name), np.arange(len(DATA.item_ids), dtype=np.int32)
    twin = DATA.interactions.histories(model.user_ids.numbers(["u3"]))
    query = twin._replace(users=model.user_ids.numbers(["newcomer"]), fresh=True)
    answers = model.scorer.predict(query, np.zeros(len(items), np.int64), items)
    assert answers.covered.mean() > 0.5 or not model.scorer.algorithm.predicts_ratings
    assert not np.allclose(answers.ratings, model.predict([("newcomer", item) for item in DATA.item_ids.ids]).rating)


def test_an_unknown_setting_is_named(name):
    with pytest.raises(tg.TrustgraphError, match="no setting 'colour'"):
        tg.fit(DATA, name, colour="red")
