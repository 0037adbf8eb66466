"""What every model promises of visitors' lists, similar items, trending and friends' ratings."""

from dataclasses import replace
from functools import cache, partial

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from tests.communities import random_dataset
from trustgraph.models.registry import MODELS

DATA = replace(
    random_dataset(0, users=30, items=24, rated=0.45, trusted=0.12),
    items=tg.Dataset.read(items=pd.DataFrame({"item": ["i3", "i4", "i5"], "category": "a", "hidden": [1, 0, 0]})).items,
)
QUESTIONS = {
    "visitor": lambda model: partial(model.recommend_for, {"i0": 5, "i1": 1}, ["i2"], ["u1"]),
    "similar": lambda model: partial(model.similar, "i0"),
    "similar for a user": lambda model: partial(model.similar, "i0", "u0"),
    "trending": lambda model: model.trending,
    "trending for a user": lambda model: partial(model.trending, "u0"),
}
OWN = set(DATA.ratings.query("user == 'u0'")["item"])
LEFT_OUT = dict(zip(QUESTIONS, [{"i0", "i1", "i2"}, {"i0"}, OWN | {"i0"}, set(), OWN], strict=True))

pytestmark = pytest.mark.parametrize("name", MODELS)


@cache
def fitted(name):
    return tg.fit(DATA, name, seed=1)


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_list_has_one_order_of_all_that_it_may_hold(name, question):
    ask = QUESTIONS[question](fitted(name))
    whole = ask(n=30, explain=True)
    assert list(whole) == ["item", "rank", "score", "reason", "reason_kind", "reason_data"]
    assert sorted(whole["item"]) == sorted(set(DATA.item_ids.ids) - LEFT_OUT[question] - {"i3"})
    assert whole["rank"].tolist() == list(range(1, len(whole) + 1)) and whole["score"].is_monotonic_decreasing
    pages = [ask(n=7, offset=offset, explain=True) for offset in range(0, 35, 7)]
    assert_frame_equal(pd.concat(pages, ignore_index=True), whole)
    assert set(ask(category="a", deny="i5")["item"]) == {"i4"} - LEFT_OUT[question]
    assert list(ask(allow=[])) == ["item", "rank", "score"]


def test_a_visitor_who_says_nothing_that_is_known_is_a_new_user(name):
    model = fitted(name)
    expected = model.recommend("nobody", explain=True).drop(columns="user")
    assert_frame_equal(model.recommend_for(explain=True), expected)
    assert_frame_equal(model.recommend_for({"x": 5}, ["y"], ["z"], liked=[7], explain=True), expected)


def test_a_like_and_a_rating_beyond_the_scale_count_as_its_top(name):
    model = fitted(name)
    expected = model.recommend_for({"i0": 5, "i7": 5})
    assert_frame_equal(model.recommend_for({"i0": 1e300}, seen="i0", liked=["i7", "i7"]), expected)
