from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.communities import cinema, dataset, dated
from tests.trust.shilling.communities import DATED, UNDATED, attacked, honest_data, with_rows
from trustgraph.data.interactions import DISCOUNTED, VOUCHED
from trustgraph.trust.shilling import limits
from trustgraph.trust.shilling.influence import influence
from trustgraph.trust.shilling.standing import ESTABLISHED, NEWCOMER, REGULAR, standings, trust_credit

RING = {"campaigns": 1, "targets": 12, "fakes": 50, "friends": 8, "admired": 3}


def weights_of(data, anchors=(), verdicts=frozendict(), table="ratings"):
    """A row for each cell of the table: user, item, weight and fake."""
    given = np.zeros(data.interactions.n_users, np.int8)
    given[data.user_ids.numbers(list(verdicts))] = list(verdicts.values())
    interactions = replace(data.interactions, verdicts=given)
    cells = getattr(interactions, table)
    weights = influence(interactions, data.user_ids.numbers(list(anchors))).weights(cells)
    users, items = data.user_ids.names(cells.row_indices()), data.item_ids.names(cells.indices)
    frame = pd.DataFrame({"user": users, "item": items, "weight": weights})
    return frame.assign(fake=frame.user.str.startswith("account-"))


def say(weights, targets):
    """The fakes' votes on a target, on average."""
    return weights.weight[weights.fake & weights["item"].isin(targets)].sum() / len(targets)


@pytest.mark.parametrize(
    "data",
    [
        DATED,
        UNDATED,
        replace(DATED, trust=DATED.trust[:0]),
        replace(UNDATED, trust=DATED.trust[:0]),
        honest_data(5, 0.002),
        cinema(360, 100),
        dated(UNDATED, days=1),
        dated(UNDATED, days=20),
        replace(DATED, ratings=DATED.ratings.assign(at=DATED.ratings["at"].where(DATED.ratings.index % 3 > 0))),
        replace(DATED, ratings=DATED.ratings.assign(rating=1.0)),
        replace(DATED, ratings=DATED.ratings.drop_duplicates("user"), trust=DATED.trust[:0]),
    ],
    ids=[
        *("dated", "undated", "no trust", "no trust or dates", "five loose circles", "circles with items of their own"),
        *("dated by its load", "young", "partly dated", "purchases", "only newcomers"),
    ],
)
def test_honest_communities_count_almost_in_full(data):
    assert weights_of(data).weight.mean() > 0.99
    assert (influence(data.interactions).users < 0.5).mean() < 0.005


def test_an_anchor_in_each_part_of_a_split_network_gives_both_their_say():
    data = honest_data(2, 0)
    assert weights_of(data).weight.mean() < 0.99 < weights_of(data, ["u0", "u1"]).weight.mean()


def test_no_data_is_no_trouble():
    assert influence(dataset().interactions).users.tolist() == [1]


@pytest.mark.parametrize(
    "profile",
    [
        {"fillers": 0},
        {},
        {"down": True},
        {"popularity": 2},
        {"fakes": 300},
        {"aged": 1},
        {"aged": 1, "friends": 8, "admired": 5, "fooled": 3},
        {"fakes": 100, "fooled": 2, "lures": 300},
        RING | {"fooled": 5},
    ],
    ids=str,
)
def test_bought_reviews_share_less_than_a_vote(profile):
    data, targets = attacked(**profile)
    weights = weights_of(data)
    assert say(weights, targets) < 1
    assert weights.weight[weights.fake].mean() < 0.1
    assert weights.weight[~weights.fake].mean() > 0.97


@pytest.mark.parametrize("fakes", [3, 6, 12, 25, 100, 1_000])
@pytest.mark.parametrize("days", [1, 90])
def test_no_number_of_fakes_buys_more_than_a_few_votes(fakes, days):
    data, targets = attacked(fakes=fakes, days=days, fillers=0)
    assert say(weights_of(data), targets) <= (4 if days == 1 else 8)


def test_fakes_are_limited_where_they_are_the_only_newcomers():
    regulars = replace(UNDATED, ratings=UNDATED.ratings.groupby("user").filter(lambda rows: len(rows) >= 5))
    data, targets = attacked(regulars, fillers=0)
    assert say(weights_of(data), targets) < 3
    late = dated(data, days=14).ratings["at"].where(data.ratings.user.str.startswith("account-"))
    assert say(weights_of(replace(data, ratings=data.ratings.assign(at=late))), targets) < 0.1


def test_newcomers_are_limited_where_nobody_states_trust():
    data, targets = attacked(replace(DATED, trust=DATED.trust[:0]))
    assert say(weights_of(data), targets) < 1


@pytest.mark.parametrize(
    "profile", [{}, {"friends": 0, "admired": 0}, {"fooled": 5}, {"down": True}, {"fakes": 200}], ids=str
)
def test_a_ring_has_no_say_even_with_no_dates(profile):
    data, targets = attacked(UNDATED, **RING | profile)
    weights = weights_of(data)
    assert say(weights, targets) < 0.1
    assert weights.weight[~weights.fake].mean() > 0.99


def test_bought_views_are_limited_too():
    data, targets = attacked()
    views = replace(data, ratings=data.ratings[:0], seen=data.ratings.drop(columns="rating"))
    assert say(weights_of(views, table="seen"), targets) < 1


@pytest.mark.parametrize(("regulars", "newcomers"), [(10, 30), (20, 150), (0, 2)])
def test_a_real_hit_counts_in_full(regulars, newcomers):
    fans = [*(f"u{29 * number}" for number in range(regulars)), *(f"new{number}" for number in range(newcomers))]
    weights = weights_of(with_rows(DATED, [(fan, "hit", 5) for fan in fans]))
    assert weights.weight[weights["item"] == "hit"].min() > 0.9


@pytest.mark.parametrize("stars", [1, 3])
def test_a_campaign_against_an_item_does_not_silence_the_newcomers_who_like_it(stars):
    rows = [("fan", "i200", 5), ("friend", "i200", 5), *((f"account-{number}", "i200", stars) for number in range(30))]
    weights = weights_of(with_rows(DATED, rows))
    assert say(weights, ["i200"]) < 1
    assert weights.weight[weights.user.isin(["fan", "friend"])].tolist() == [1, 1]


def test_verdicts_and_anchors_overrule_what_is_earned():
    data, _ = attacked()
    weights = weights_of(data, ["account-40"], {"account-0": VOUCHED, "u0": DISCOUNTED}).groupby("user").weight.mean()
    assert weights[["account-0", "account-40", "u0"]].tolist() == [1, 1, 0]
    assert weights["account-1"] < 0.2


def test_standing_is_earned_by_a_record_or_by_the_trust_of_several_members():
    data = with_rows(DATED, [(user, f"i{item}", 3) for user in ("busy", "backed", "liked") for item in range(9)])
    data = with_rows(data, [*((f"u{user}", "backed", 1) for user in range(6)), ("u7", "liked", 1)], "trust")
    nobody, users = np.empty(0, int), data.user_ids.numbers(["busy", "backed", "liked", "u599"])
    earned = standings(data.interactions, trust_credit(data.interactions, nobody), nobody)
    assert earned[users].tolist() == [NEWCOMER, ESTABLISHED, NEWCOMER, REGULAR]


def test_anchors_expose_a_ring_that_outnumbers_the_network():
    data, targets = attacked(UNDATED, **RING | {"fakes": 500, "admired": 0})
    assert say(weights_of(data), targets) > 100
    assert say(weights_of(data, ["u0", "u1"]), targets) < 0.1


def test_bursts_are_limited_as_the_formula_says(monkeypatch):
    monkeypatch.setattr(limits, "HEADROOM", 0)
    monkeypatch.setattr(limits, "WINDOWS", {10: limits.Limit(free=2, slack=1)})
    rng, interactions = np.random.default_rng(0), dated(UNDATED, days=150).interactions
    events = limits.Events.of(interactions.ratings.with_values(np.ones(len(UNDATED.ratings))), interactions.dates)
    earned = ESTABLISHED * (rng.random(interactions.n_users) < 0.3)
    found, above = limits.limit_bursts(events, earned, np.ones(len(events.days))), earned[events.users] > 0
    expected = np.ones(len(found))
    for event in np.flatnonzero(~above):
        near = (events.items == events.items[event]) & (abs(events.days - events.days[event]) <= 10)
        size, backers, past = (near & ~above).sum(), (near & above).sum(), events.days <= events.days[event]
        usual = (past & ~above).sum() / ((past & above).sum() + 1)
        earlier = (events.items == events.items[event]) & (events.days < events.days[event] - 10)
        free = 2 * max(earlier.sum() / 30, 1)
        limit, floor = free + max(usual, min(backers / 2, 10)) * (backers + 0.5), usual * backers / 2
        if size > limit:
            expected[event] = (floor + (limit - floor) * min(1.3 * limit / size, 1) ** 4) / size
    assert (expected < 0.9).sum() > 20
    assert found == pytest.approx(expected)
