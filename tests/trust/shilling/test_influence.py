from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset
from trustgraph.trust.shilling.influence import influence

USERS, ITEMS = 600, 300
TARGETS = [f"i{item}" for item in range(150, 162)]


def honest_data(circles=1, stray=1.0):
    """Popularity falls with an item's number. Half the users are in the trust network, mostly within their circle."""
    rng = np.random.default_rng(0)
    fame = 1 / np.arange(5, ITEMS + 5)
    opinions = rng.normal(0, 0.6, (circles, ITEMS))
    opinions[:, 150:162] = -0.3
    ratings, trust, members = [], [], np.arange(USERS // 2)
    for user in range(USERS):
        items = rng.choice(ITEMS, rng.integers(3, 25), replace=False, p=fame / fame.sum())
        stars = np.clip(np.round(3.2 + opinions[user % circles, items] + rng.normal(0, 0.7, len(items))), 1, 5)
        ratings += [(f"u{user}", f"i{item}", star) for item, star in zip(items, stars, strict=True)]
    for user in members:
        pull = np.where(members % circles == user % circles, 1.0, stray) * (members != user)
        trust += [(f"u{user}", f"u{other}", 1) for other in rng.choice(members, 5, replace=False, p=pull / pull.sum())]
    return dataset(ratings, trust)


HONEST = honest_data()


def attacked(fakes=30, targets=12, each=None, stars=(5,), ring=False, outward=3, fooled=0, fillers=8):
    rng = np.random.default_rng(1)
    names, ratings, trust = [f"fake{number}" for number in range(fakes)], [], []
    for name in names:
        ratings += [(name, item, rng.choice(stars)) for item in rng.permutation(TARGETS[:targets])[:each]]
        ratings += [(name, f"i{item}", 3) for item in rng.choice(60, fillers, replace=False)]
        if ring:
            others = {*rng.choice(names, 8), *(f"u{user}" for user in rng.choice(USERS // 2, outward))} - {name}
            trust += [(name, other, 1) for other in others]
    added = dataset(ratings, trust + [(f"u{user}", names[user], 1) for user in range(fooled)])
    return tg.Dataset(pd.concat([HONEST.ratings, added.ratings]), pd.concat([HONEST.trust, added.trust]))


def weights_of(data, anchors=()):
    weights = influence(data.interactions, data.user_ids.numbers(list(anchors)))
    return pd.Series(weights[:-1], data.user_ids.ids)


@pytest.mark.parametrize(
    "data",
    [HONEST, replace(HONEST, trust=HONEST.trust[:0]), honest_data(2, 0), honest_data(5, 0.002), dataset()],
    ids=["one network", "no trust", "two separate circles", "five loose circles", "nothing"],
)
def test_honest_users_count_in_full(data):
    assert (weights_of(data) == 1).all()


@pytest.mark.parametrize(
    "attack",
    [
        {},
        {"ring": True},
        {"ring": True, "fooled": 5},
        {"stars": (1,)},
        {"stars": (4, 5, 5)},
        {"fakes": 12},
        {"fakes": 120},
        {"fakes": 60, "each": 6},
        {"fillers": 0},
        {"targets": 1, "ring": True, "outward": 0},
        {"targets": 1, "ring": True, "fooled": 2},
        {"targets": 1, "stars": (1,), "fakes": 80},
    ],
    ids=str,
)
def test_fakes_share_one_vote(attack):
    weights = weights_of(attacked(**attack))
    assert weights.filter(like="fake").sum() <= 1.5
    assert weights.filter(regex="^u").mean() > 0.98


def test_a_ring_that_boosts_views_loses_its_influence():
    data = attacked(ring=True)
    assert weights_of(tg.Dataset(trust=data.trust, seen=data.ratings[["user", "item"]])).filter(like="fake").sum() <= 1


def test_trust_from_established_users_restores_a_suspect():
    data = attacked()
    vouching = dataset(trust=[(f"u{user}", "fake0", 1) for user in range(6)]).trust
    weights = weights_of(replace(data, trust=pd.concat([data.trust, vouching])))
    assert weights["fake0"] == 1
    assert weights["fake1"] < 0.05


def test_anchors_expose_a_ring_that_outnumbers_the_network():
    data = attacked(fakes=400, targets=1, ring=True, outward=0)
    assert weights_of(data).filter(like="fake").mean() > 0.9
    weights = weights_of(data, ["u0", "u1"])
    assert weights.filter(like="fake").sum() <= 1
    assert weights.filter(regex="^u").mean() > 0.98


def test_fakes_barely_move_predictions():
    probes = [(f"u{user}", item) for user in range(10, USERS, 10) for item in TARGETS]

    def shift(*model, **settings):
        before, after = (tg.fit(data, *model, **settings).predict(probes) for data in (HONEST, attacked(fooled=3)))
        return abs((after.rating - before.rating).mean())

    assert shift(lists=False) < 0.05 < shift(lists=False, defence=False)
    assert shift("baseline") > 0.8


def test_an_unknown_anchor_is_named():
    with pytest.raises(tg.TrustgraphError, match="anchor 'nobody'"):
        tg.fit(HONEST, anchors=["u0", "nobody"])
