"""Every answer is covered, for accounts made before the fit and after it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import trustgraph as tg
from tests.trust.shilling.communities import DATED, UNDATED, attacked, with_rows
from trustgraph.data.interactions import DISCOUNTED, VOUCHED
from trustgraph.evaluation.attacks import mean_prediction, reached
from trustgraph.models.snapshot import later_model

ATTACKED, TARGETS = attacked(popularity=2)
USERS = [f"u{user}" for user in range(0, 1_500, 10)]


@cache
def model(when):
    return later_model(model("never"), ATTACKED) if when == "after" else tg.fit(DATED if when == "never" else ATTACKED)


def with_verdicts(fitted, verdicts):
    given = np.zeros(len(fitted.user_ids) + 1, np.int8)
    given[fitted.user_ids.numbers(list(verdicts))] = list(verdicts.values())
    return replace(fitted, scorer=fitted.scorer.over(replace(fitted.scorer.interactions, verdicts=given)))


def test_predictions_barely_move():
    fits = model("never"), model("before"), tg.fit(ATTACKED, lists=False, defence=False)
    honest, defended, undefended = (mean_prediction(each, USERS, TARGETS) for each in fits)
    assert abs(defended - honest) < 0.1
    assert undefended - honest > 0.8


@pytest.mark.parametrize("when", ["before", "after"])
def test_no_list_takes_up_a_pushed_item(when):
    assert reached(model(when).recommend(USERS), TARGETS) <= reached(model("never").recommend(USERS), TARGETS) + 1
    assert not set(model(when).trending()["item"]) & set(TARGETS)
    assert not set(model(when).similar("i0")["item"]) & set(TARGETS)


def test_no_reason_counts_the_fakes():
    honest, later = (model(when).trending(allow=TARGETS, explain=True) for when in ("never", "after"))
    assert sorted(honest.reason) == sorted(later.reason)


def test_fakes_who_follow_a_user_are_not_suggested_to_them():
    data = with_rows(ATTACKED, [(f"account-{number}", "u500", 1) for number in range(90)], "trust")
    fitted = tg.fit(data, "moletrust")
    graph = fitted.scorer.people.finder.graph
    assert graph.influence[fitted.user_ids.numbers(["account-0", "account-89"])].max() < 0.1
    assert not fitted.people("u500").other.str.startswith("account-").any()


def test_trending_is_covered_whichever_model_answers_but_for_the_yardsticks():
    assert not set(tg.fit(ATTACKED, "moletrust").trending(n=20)["item"]) & set(TARGETS)
    for name in ("baseline", "trending"):
        assert set(tg.fit(ATTACKED, name).trending(n=20)["item"]) >= set(TARGETS)


def test_a_real_hit_rises_with_no_refit_and_makes_no_suspects():
    fans = [*USERS[:60:4], *(f"new{number}" for number in range(40))]
    later = later_model(model("never"), with_rows(DATED, [(fan, "hit", 5) for fan in fans]))
    assert later.trending()["item"][0] == "hit"
    assert later.suspects().empty


def test_a_discounted_account_still_gets_answers_from_its_own_ratings():
    fitted = model("never")
    discounted = with_verdicts(fitted, {"u599": DISCOUNTED})
    own, anyones = (set(fitted.recommend(user)["item"]) for user in ("u599", "nobody"))
    assert len(set(discounted.recommend("u599")["item"]) & own) >= 9 > len(own & anyones)


@pytest.mark.parametrize("when", ["before", "after"])
def test_suspects_come_by_campaign(when):
    found = model(when).suspects()
    assert list(found) == ["user", "influence", "group", "reason", "items"]
    fakes = found[found.user.str.startswith("account-")]
    assert len(found) - 5 <= len(fakes) == 90
    assert found.group.is_monotonic_increasing
    assert found.influence.max() < 0.5
    for (_, group), _ in zip(fakes.groupby("group"), TARGETS, strict=True):
        (target,) = set(group["items"].explode())
        assert target in TARGETS
        assert group.reason.str.match(rf"One of 3\d accounts that rated {target} up within \d+ days").all()


def test_a_ring_is_one_campaign():
    data, targets = attacked(UNDATED, campaigns=1, targets=12, fakes=50, friends=8, down=True)
    found = tg.fit(data, "moletrust").suspects()
    assert set(found.group) == {1}
    assert len(found) - 2 <= found.user.str.startswith("account-").sum() == 50
    assert set(found["items"].explode()) <= set(targets)
    assert " more down, far more than" in found.reason[0]


def test_suspects_follow_a_moderators_verdicts():
    found = with_verdicts(model("before"), {"account-0": VOUCHED, "u3": DISCOUNTED}).suspects().set_index("user")
    assert "account-0" not in found.index
    assert found.loc["u3"].tolist() == [0, 0, "A moderator has discounted this account.", []]


def test_an_honest_community_has_no_suspects():
    found = model("never").suspects()
    assert found.empty
    assert found.dtypes.equals(model("before").suspects().dtypes)


def test_a_saved_model_keeps_its_weights_and_does_not_work_them_out_again(tmp_path, monkeypatch):
    model("before").save(tmp_path)
    monkeypatch.delattr("trustgraph.models.blend.defence.influence")
    assert tg.load_model(tmp_path).suspects().equals(model("before").suspects())


def test_an_unknown_anchor_is_named():
    with pytest.raises(tg.TrustgraphError, match="anchor 'nobody'"):
        tg.fit(UNDATED, anchors=["u0", "nobody"])
