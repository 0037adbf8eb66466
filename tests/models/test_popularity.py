from dataclasses import replace

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from tests.communities import dataset, dated, random_dataset

UNDATED = random_dataset(0, users=30, items=24)
DATA = dated(UNDATED, days=200)


def scores(data, model, **settings):
    return tg.fit(data, model, **settings).recommend("nobody", n=100).set_index("item").score.to_dict()


def with_rating(data, at):
    row = pd.DataFrame({"user": ["x"], "item": "extra", "rating": data.ratings.rating.mean()})
    return replace(
        data, ratings=pd.concat([data.ratings, row.assign(at=pd.Timestamp(at, tz="UTC"))], ignore_index=True)
    )


def test_a_like_counts_for_more_than_another_rating_or_a_view():
    data = dataset([("ann", "a", 5), ("bo", "a", 1), ("cy", "b", 1), ("cy", "c", 4)], seen=[("ann", "b")])
    assert scores(data, "popular") == pytest.approx({"a": 1.3, "c": 1, "b": 0.6})
    assert tg.fit(data, "popular").recommend(["ann", "bo"]).item.tolist() == ["c", "c", "b"]
    assert scores(replace(data, ratings=data.ratings.assign(rating=0.1)), "popular")["a"] == pytest.approx(2)
    assert scores(tg.Dataset(seen=data.seen), "trending") == pytest.approx({"b": 0.3})


@pytest.mark.parametrize(("settings", "half_life"), [({}, 90), ({"half_life": 7}, 7)])
def test_trending_halves_each_rating_with_its_age(settings, half_life):
    expected = dict.fromkeys(DATA.item_ids.ids, 0.0)
    for _, item, rating, at in DATA.ratings.itertuples(index=False):
        age = (DATA.ratings["at"].max() - at) / pd.Timedelta(days=1)
        expected[item] += (1 if rating > DATA.ratings.rating.mean() else 0.3) * 0.5 ** (age / half_life)
    assert scores(DATA, "trending", **settings) == pytest.approx(expected)


def test_trending_is_popular_on_undated_data_and_after_a_first_dated_rating():
    for data in UNDATED, with_rating(UNDATED, "2024-01-01"):
        assert_frame_equal(tg.fit(data, "trending").recommend(), tg.fit(data, "popular").recommend())


def test_a_rating_in_the_far_future_moves_no_other_item():
    after = scores(with_rating(DATA, "2099-01-01"), "trending")
    del after["extra"]
    assert after == pytest.approx(scores(DATA, "trending"))


@pytest.mark.parametrize("name", ["popular", "trending"])
def test_the_same_state_ranks_later_data(name):
    old, later = tg.fit(DATA, name).scorer.algorithm, with_rating(DATA, DATA.ratings["at"].max().tz_convert(None))
    model = tg.fit(later, name)
    new = type(old)(later.interactions, old.settings, old.seed, old.state)
    assert old.ranks_new_data
    assert_frame_equal(replace(model, scorer=replace(model.scorer, algorithm=new)).recommend(), model.recommend())


def test_a_place_in_the_list_is_explained_in_full():
    model = tg.fit(DATA, "trending")
    item, score = model.recommend("u0", n=1)[["item", "score"]].iloc[0]
    reasons = model.explain("u0", item, score=score).reasons
    assert sum(reason.amount for reason in reasons) == pytest.approx(score)
    assert all("lately" in reason.text for reason in reasons)


def test_a_half_life_is_above_zero():
    with pytest.raises(tg.TrustgraphError, match="half_life"):
        tg.fit(DATA, "trending", half_life=0)
