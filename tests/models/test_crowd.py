"""What similar items, trending lists and friends' ratings make of other people's data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from tests.communities import cinema, dataset, random_dataset
from trustgraph.data.demo import demo_community
from trustgraph.errors import InputError
from trustgraph.models import crowd
from trustgraph.models.scorer import Scorer
from trustgraph.models.snapshot import later_model
from trustgraph.sparse.csr import CSR
from trustgraph.trust.shilling.influence import Influence


def dated(ratings, trust=()):
    """Each rating ends with its age in days, or None. Someone rates every week, so the clock never stands still."""
    ratings = [*ratings, *((f"clock{day}", "clock", 1, day) for day in range(0, 800, 7))]
    frame = pd.DataFrame(ratings, columns=["user", "item", "rating", "age"])
    frame["at"] = pd.Timestamp("2020-12-31 10:30:15.250123", tz="UTC") - pd.to_timedelta(frame.pop("age"), "D")
    return replace(dataset([], trust), ratings=frame.astype({"rating": float, "at": "datetime64[us, UTC]"}))


def items(frame):
    return frame["item"].tolist()


def test_similar_items_are_those_that_the_same_people_liked():
    ratings = [(f"fan{k}", item, stars) for k in range(5) for item, stars in (("dune", 5), ("kin", 5), ("hated", 1))]
    ratings += [(f"foe{k}", item, stars) for k in range(9) for item, stars in (("dune", 1), ("foes", 5))]
    ratings += [(f"u{k}", "bestseller", 5) for k in range(200)] + [("fan0", "bestseller", 5)]
    model = tg.fit(dataset(ratings, [("ann", f"fan{k}", -1) for k in range(5)]), "baseline")
    assert items(model.similar("dune")) == ["kin", "bestseller", "foes", "hated"]
    assert items(model.similar("dune", "ann")) == ["bestseller", "foes", "kin", "hated"]


def test_similar_books_share_a_genre_though_the_model_is_not_told_it():
    data = demo_community()
    model, genres = tg.fit(tg.Dataset(data.ratings), "baseline"), data.items.set_index("item")["category"]
    shared = [(genres[items(model.similar(item, n=5))] == genres[item]).mean() for item in model.item_ids.ids]
    assert np.mean(shared) > 0.5  # chance gives 0.2


def test_an_item_that_nobody_has_rated_gets_its_categories_neighbours():
    ratings = [(f"u{k}", "bestseller", 5) for k in range(50)] + [("u0", "half", 5), ("u1", "twin", 5), ("u2", "z", 1)]
    shelf = pd.DataFrame({"item": ["twin", "half", "unread", "new"], "category": ["a|b", "a", "a", "a|b"]})
    data = tg.Dataset.read(dataset(ratings).ratings, items=shelf)
    earlier = replace(data, items=data.items[:3])
    for model in (tg.fit(data, "baseline"), later_model(tg.fit(earlier, "popular"), data)):
        found = model.similar("new", n=4, explain=True)
        assert items(found) == ["twin", "half", "unread", "bestseller"]
        assert found["reason"][0] == "It is in a, like new."


@pytest.mark.parametrize("data", [cinema(240), random_dataset(0)], ids=["dated", "undated"])
def test_trending_is_that_models_list_for_anybody_with_no_web(data):
    model, expected = tg.fit(data, "baseline"), tg.fit(data, "trending").recommend("nobody").drop(columns="user")
    assert_frame_equal(model.trending()[["rank", "score"]], expected[["rank", "score"]])
    assert_frame_equal(model.trending("nobody"), model.trending())


def test_a_web_of_trust_comes_first_while_it_is_not_stale():
    ratings = [("bo", "now", 5, 0), ("bo", "spring", 5, 200), ("bo", "stale", 5, 700), ("bo", "hated", 1, 0)]
    ratings += [("cy", "far", 5, 0), ("foe", "foes", 5, 0), ("bo", "own", 5, 0), ("ann", "own", 1, 0)]
    ratings += [(f"u{k}", "hit", 5, 0) for k in range(9)]
    trust = [("ann", "bo", 1), ("bo", "cy", 1), ("bo", "foe", 1), ("ann", "foe", -1)]
    found = tg.fit(dated(ratings, trust), "baseline").trending("ann", deny="clock", explain=True)
    assert items(found) == ["now", "far", "spring", "hit", "hated", "stale", "foes"]
    assert found["reason_kind"].tolist()[:4] == ["trustee_rated", "web_known", "trustee_rated", "trending"]
    assert found["score"].iloc[-1] == 0


def test_the_first_rating_after_a_long_silence_is_a_trend():
    data = dated([("bo", "old", 5, 300), ("cy", "old", 5, 300)])
    later = dated([("bo", "old", 5, 300), ("cy", "old", 5, 300), ("dee", "new", 5, -900)])
    assert items(later_model(tg.fit(data, "popular"), later).trending(deny="clock")) == ["new", "old"]


def test_ratings_count_by_their_weights(monkeypatch):
    ratings = [(f"fake{k}", item, 5) for k in range(9) for item in ("dune", "spam")]
    data = dataset([*ratings, ("real", "dune", 5), ("real", "emma", 5), ("real", "flop", 1)], [("ann", "fake0", 1)])
    fooled = tg.fit(data, "baseline")
    assert items(fooled.similar("dune"))[0] == items(fooled.trending("ann", deny="dune"))[0] == "spam"
    weights = (np.arange(data.interactions.n_users) == data.user_ids.number("real")).astype(float)
    monkeypatch.setattr(Scorer, "influence", Influence(weights, CSR.empty(len(weights))))
    model = tg.fit(data, "baseline")
    assert items(model.similar("dune"))[0] == items(model.trending("ann", deny="dune"))[0] == "emma"


def test_a_question_adds_up_a_bounded_number_of_cells(monkeypatch):
    monkeypatch.setattr(crowd, "MOST_CELLS", 2)
    everyone = tg.fit(dataset([(user, item, 5) for user in "abc" for item in "xy"]), "popular").scorer.crowd
    assert everyone.pooled(everyone.likes, np.arange(3), np.array([1.0, 3.0, 2.0])).tolist() == [3, 3, 0]


@pytest.mark.parametrize("n", [1, 7, 5000])
def test_the_best_items_are_the_start_of_a_full_sort(n):
    rng = np.random.default_rng(0)
    scores, allowed = rng.integers(50, size=3000).astype(float), rng.random(3000) < 0.5
    order = np.argsort(-scores, kind="stable")
    assert np.array_equal(crowd.best_items(scores, allowed, n).indices, order[allowed[order]][:n])


def test_friends_come_by_trust_then_date_then_id():
    ages = {"old": 9, "b": 1, "a": 1, "undated": None, "dearest": 99, "foe": 0, "far": 0}
    trust = [("ann", other, 0.5) for other in ("old", "b", "a", "undated", "silent")]
    trust += [("ann", "dearest", 1), ("ann", "foe", -1), ("a", "far", 1)]
    data = dated([(other, "dune", 2, age) for other, age in ages.items()], trust)
    model = tg.fit(data, "baseline")
    expected = data.ratings.set_index("user").loc[["dearest", "a", "b", "old", "undated"], ["rating", "at"]]
    assert_frame_equal(model.friends_on("ann", "dune"), expected.rename_axis("other").reset_index())
    for pair in (("nobody", "dune"), ("ann", "nothing")):
        assert_frame_equal(model.friends_on(*pair), model.friends_on("ann", "dune")[:0])


def test_a_visitor_gets_the_list_of_a_member_who_has_just_done_the_same():
    data = cinema(240)
    model, (one, two) = tg.fit(data), data.item_ids.ids[:2]
    rows = pd.DataFrame({"user": "new", "item": [one, two], "rating": [5.0, 4.0], "at": data.ratings["at"].max()})
    later = later_model(model, replace(data, ratings=pd.concat([data.ratings, rows], ignore_index=True)))
    assert items(later.recommend_for({one: 5, two: 4})) == items(later.recommend("new"))


@pytest.mark.parametrize("rating", [np.nan, np.inf, "5", None, True, 10**400, [5]], ids=lambda each: f"{each!r:.9}")
def test_a_visitors_rating_must_be_a_finite_number(rating):
    with pytest.raises(InputError, match="The rating of 'unknown' must be a finite number"):
        tg.fit(random_dataset(0), "popular").recommend_for({"unknown": rating})


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        (lambda model: model.similar("nothing"), "There is no item 'nothing'"),
        (lambda model: model.similar("i0", n=0), "n must be"),
        (lambda model: model.trending(""), "The user is empty"),
        (lambda model: model.trending(genre="a"), "There is no filter 'genre'"),
        (lambda model: model.friends_on(None, "i0"), "The user is missing"),
        (lambda model: model.recommend_for(["i0"]), "ratings maps each item"),
    ],
)
def test_a_bad_question_is_named(question, cause):
    with pytest.raises(InputError, match=cause):
        question(tg.fit(random_dataset(0), "popular"))
