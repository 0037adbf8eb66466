"""What every model promises, whatever its method."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from tests.communities import dataset, random_dataset
from trustgraph.models.registry import FALLBACK, MODELS

DATA = random_dataset(0, users=30, items=24, rated=0.45, trusted=0.12)
PAIRS = pd.MultiIndex.from_product([DATA.user_ids.ids, DATA.item_ids.ids], names=["user", "item"]).to_frame(False)
UNRATED = PAIRS[PAIRS.merge(DATA.ratings, how="left").rating.isna()].reset_index(drop=True)

pytestmark = pytest.mark.parametrize("name", MODELS)


@cache
def fitted(name):
    return tg.fit(DATA, name, seed=1)


def test_every_pair_gets_a_rating_on_the_scale(name):
    answers = fitted(name).predict(PAIRS)
    assert_frame_equal(answers[["user", "item"]], PAIRS)
    assert answers.rating.between(1, 5).all()
    assert set(answers.basis) <= {name, FALLBACK}
    assert (answers.basis == name).mean() > 0.5 or not fitted(name).scorer.algorithm.predicts_ratings
    if "low" in answers:
        assert answers.rating.between(answers.low, answers.high).all()


def test_unknown_ids_get_the_fallback(name):
    answers = fitted(name).predict([("nobody", "i0"), ("u0", "nothing"), ("nobody", "nothing")])
    assert answers.basis.tolist() == [FALLBACK] * 3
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
