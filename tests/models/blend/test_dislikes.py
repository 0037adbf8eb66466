"""What a user has said against an item or a person, and what all their trustees say for an item."""

from dataclasses import replace

import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import cinema
from trustgraph.data.demo import demo_community
from trustgraph.models.snapshot import later_model

PERSONAL = {"similar_item", "alike", "category"}


@pytest.fixture(scope="module", params=[demo_community, cinema])
def fitted(request):
    data = request.param()
    return data, tg.fit(data)


def adding(fitted, **tables):
    data, model = fitted
    frames = {name: getattr(data, name) for name in tables}
    added = {name: pd.DataFrame(rows, columns=frames[name].columns[: len(rows[0])]) for name, rows in tables.items()}
    return later_model(model, replace(data, **{name: pd.concat([frames[name], added[name]]) for name in tables}))


def reasons(model, user):
    lists = model.recommend(user)
    return [reason for item in lists["item"] for reason in model.explain(user, item, score=0).reasons]


def favourites(data):
    """Three items that the same people like."""
    ratings = data.ratings[data.ratings["rating"] == 5]
    return ratings["item"][ratings["user"] == ratings["user"].mode()[0]].tolist()[-3:]


def test_one_star_is_no_reason_for_more_of_the_same(fitted):
    items = favourites(fitted[0])
    model = adding(
        fitted, ratings=[(user, item, stars) for user, stars in (("fan", 5), ("hater", 1)) for item in items]
    )
    fan, hater, nobody = (set(model.recommend(user)["item"]) for user in ("fan", "hater", "nobody"))
    assert len(fan & hater) <= len(fan & nobody) + 1 < 8
    assert hater.isdisjoint(items)
    assert PERSONAL & {reason.kind for reason in reasons(model, "fan")}
    assert not PERSONAL & {reason.kind for reason in reasons(model, "hater")}


def test_a_dismissal_is_a_dislike_even_of_what_was_seen(fitted):
    pairs = [("picky", item) for item in favourites(fitted[0])]
    model = adding(fitted, dismissed=pairs, seen=pairs[:1])
    assert not model.recommend("picky", 1000)["item"].isin([item for _, item in pairs]).any()
    assert not PERSONAL & {reason.kind for reason in reasons(model, "picky")}


def test_a_distrusted_person_is_behind_no_item(fitted):
    data, model = fitted
    user = data.trust["truster"][0]
    named = {person for reason in reasons(model, user) for person in reason.path[1:]}
    others = named - set(data.trust["trustee"][data.trust["truster"] == user])
    assert others
    later = adding(fitted, trust=[(user, other, -1.0) for other in others])
    assert others.isdisjoint(person for reason in reasons(later, user) for person in reason.path)


def test_a_new_item_that_all_trustees_love_leads_the_list(fitted):
    data = fitted[0]
    for user in data.trust["truster"].value_counts().loc[lambda counts: counts >= 3].index[::25]:
        trustees = data.trust["trustee"][data.trust["truster"] == user]
        model = adding(fitted, ratings=[(trustee, "new", 5) for trustee in trustees])
        _, item, _, score = model.recommend(user).iloc[0]
        found = model.explain(user, "new", score=score).reasons
        assert item == "new"
        assert found[0].kind == "trusted"
        assert sum(reason.amount for reason in found) == pytest.approx(score, rel=1e-4)


def test_nobody_is_named_for_an_item_that_they_disliked_or_dismissed(fitted):
    data, model = fitted
    user = data.trust["truster"][0]
    paths = {
        (reason.path[-1], item)
        for item in model.recommend(user)["item"]
        for reason in model.explain(user, item, score=0).reasons
        if len(reason.path) == 3
    }
    (hater, hated), (picky, dismissed) = pairs = [min(paths), max(paths)]
    kept = ~pd.MultiIndex.from_frame(data.ratings[["user", "item"]]).isin(pairs)
    fewer = replace(data, ratings=data.ratings[kept]), model
    later = adding(fewer, ratings=[(hater, hated, 1)], dismissed=[(picky, dismissed)])
    for person, item in pairs:
        assert all(person not in reason.path[-1:] for reason in later.explain(user, item, score=0).reasons)


def test_a_zero_is_a_dislike_even_where_most_ratings_are_zero():
    ratings = cinema(120).ratings
    model = tg.fit(tg.Dataset(ratings.assign(rating=(ratings["rating"] == 1) * 1.0)))
    assert {reason.rating for user in model.user_ids.ids[:8] for reason in reasons(model, user)} == {None, 1}
