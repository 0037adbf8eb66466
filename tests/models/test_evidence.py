"""Every reason beside a list's row is true of the data, and gives nobody away."""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset, random_dataset
from trustgraph.models.crowd import LIKE, VIEW
from trustgraph.models.headlines import TEMPLATES
from trustgraph.models.overlap import overlaps

LAST = pd.Timestamp("2020-12-31", tz="UTC")


@cache
def community(purchases=False):
    rng, plain = np.random.default_rng(0), random_dataset(2, users=40, items=90, rated=0.1, trusted=0.08)
    events = plain.ratings.assign(at=LAST - pd.to_timedelta(rng.integers(600, size=len(plain.ratings)), "D"))
    events.loc[0, "at"], viewed = LAST, rng.random(len(events)) < 0.3
    items = pd.DataFrame({"item": [f"i{k}" for k in range(92)], "category": rng.choice(list("abcdef"), 92)})
    items = items.assign(released=["2020-12-01"] * 3 + [None] * 89, hidden=[0] * 80 + [1] * 5 + [0] * 7)
    trust = plain.trust.assign(value=np.where(rng.random(len(plain.trust)) < 0.2, -1, plain.trust["value"]))
    ratings = events[~viewed].drop(columns=["rating"] * purchases)
    data = tg.Dataset.read(ratings, trust, items=items)
    return replace(data, seen=events[viewed].drop(columns="rating").reset_index(drop=True))


def checker(data, user):
    """A function that works one of the user's reasons out again, from the frames."""
    likes = data.ratings[data.ratings["rating"] >= min(4, data.ratings["rating"].max())]
    own, trusted = data.trust[data.trust["truster"] == user], data.trust[data.trust["value"] > 0]
    near = set(own["trustee"][own["value"] > 0])
    web = near | (set(trusted["trustee"][trusted["truster"].isin(near)]) - set(own["trustee"]) - {user})
    recent, events = likes[likes["at"] >= LAST - pd.Timedelta(days=90)], pd.concat([data.ratings, data.seen])
    people = [defaultdict(set) for _ in range(4)]
    for found, frame in zip(people, (likes, data.seen, recent, events), strict=True):
        for person, item in zip(frame["user"], frame["item"], strict=True):
            found[item].add(person)
    stars, items = likes.set_index(["user", "item"])["rating"].to_dict(), data.items.set_index("item").to_dict()
    return partial(check, user, near, web, set(data.user_ids.ids), people, stars, items)


def check(user, near, web, everyone, people, stars, items, row, anchor=None):
    kind, facts, (liking, seeing, recent, knowing) = row.reason_kind, row.reason_data, people
    other, item, count = (facts.get(key) for key in ("other", "item", "count"))
    fans, viewers = liking[row.item], seeing[row.item]
    related = (fans | viewers) & (liking[item] | seeing[item])
    claims = {
        "trustees_liked": lambda: count == len(fans & near) > 1 and other in fans,
        "trustee_rated": lambda: facts["rating"] == stars[other, row.item] >= 4,
        "trustee_liked": lambda: other in fans,
        "trustee_seen": lambda: other in viewers,
        "similar_to_rated": lambda: related and facts["rating"] == stars[user, item] >= 4,
        "similar_to_liked": lambda: related and user in liking[item],
        "similar_to_seen": lambda: related and user in seeing[item],
        "also_liked": lambda: item == anchor and count == len(fans & liking[item]) > 1,
        "same_audience": lambda: knowing[row.item] & knowing[item],
        "same_category": lambda: facts["category"] == items["category"][item] == items["category"][row.item],
        "web_liked": lambda: count == len(fans & web) >= 3,
        "web_known": lambda: (fans | viewers) & web and not facts,
        "trending": lambda: count == len(recent[row.item]) > 1 and facts["days"] == 90,
        "new_release": lambda: pd.Timestamp(facts["released"], tz="UTC") == items["released"][row.item],
        "popular": lambda: count == len(fans) > 1,
        "seen": lambda: count == len(viewers) > 1,
        "none": lambda: not facts,
    }
    assert claims[kind](), row
    assert row.reason == TEMPLATES[kind].format_map(json.loads(json.dumps(facts, allow_nan=False)))
    assert everyone.intersection(facts.values()) <= near
    assert item in (None, anchor) or not items["hidden"][item]
    return kind


def test_every_kind_of_reason_is_given_and_is_true():
    kinds = Counter()
    for data in (community(), community(purchases=True)):
        model = tg.fit(data, "trustwalker")
        for user, item in (("u0", "i0"), ("u1", "i7"), ("u2", "i91"), ("nobody", "i9")):
            true_kind = checker(data, user)
            kinds.update(true_kind(row) for row in model.recommend(user, 90, explain=True).itertuples())
            kinds.update(true_kind(row) for row in model.trending(user, 30, explain=True).itertuples())
            kinds.update(true_kind(row, item) for row in model.similar(item, user, explain=True).itertuples())
    assert kinds.keys() == TEMPLATES.keys()


def test_the_docs_give_every_template():
    text = (Path(__file__).parents[2] / "docs" / "questions.md").read_text()
    assert all(f"| `{kind}` | {template.replace(':g', '')} |" in text for kind, template in TEMPLATES.items())


def test_one_list_for_everybody_has_no_personal_reasons():
    lists = tg.fit(community(), "popular").recommend(["u0", "u1"], 50, explain=True)
    assert set(lists["reason_kind"]) <= {"trending", "new_release", "popular", "seen", "none"}


@pytest.mark.parametrize(
    ("visitor", "sentence"),
    [
        ({"ratings": {"dune": 4}}, "It is similar to dune, which you rated 4."),
        ({"ratings": {"dune": 7}}, "It is similar to dune, which you rated 7."),
        ({"liked": "dune"}, "It is similar to dune, which you liked."),
        ({"seen": "dune"}, "It is similar to dune, which you have seen."),
        ({"ratings": {"dune": 2}}, TEMPLATES["none"]),
        ({"trusts": "bo"}, "bo, whom you trust, gave it 5."),
        ({"trusts": "cy"}, TEMPLATES["none"]),
    ],
)
def test_a_visitor_is_told_what_they_said_and_never_a_low_rating(visitor, sentence):
    model = tg.fit(dataset([("bo", "dune", 5), ("bo", "emma", 5), ("cy", "emma", 1)]), "trustwalker")
    assert model.recommend_for(**visitor, allow="emma", explain=True)["reason"].tolist() == [sentence]


@pytest.mark.parametrize("least", [LIKE, VIEW])
def test_overlaps_are_a_dense_product(least):
    crowd = tg.fit(community(), "popular").scorer.crowd
    warm = crowd.events.with_values(crowd.warmths >= least).to_scipy(crowd.interactions.n_items).toarray()
    items, others = np.arange(50, 0, -1), np.arange(40, 93)
    assert np.array_equal(overlaps(crowd, items, others, least), warm[:, items].T @ warm[:, others])
