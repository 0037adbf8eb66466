"""CRBM_PrTW's imputed ratings, and its `improved` option."""

from math import sqrt

import numpy as np
import pytest

import trustgraph as tg
from tests.communities import dataset, random_dataset
from tests.models.walk.formulas import MANY, all_pairs, as_dicts, every_walk, open_moves
from trustgraph.data.demo import demo_community

CHAIN = dataset([("cy", "x", 5), ("cy", "y", 1), ("dee", "x", 2)], [("ann", "bo", 1), ("bo", "cy", 1)])


def test_an_explanation_says_when_a_rating_was_imputed():
    model, guess = tg.fit(CHAIN, "crbm-prtw"), tg.fit(CHAIN, "crbm").predict([("bo", "x")]).rating[0]
    own, theirs = model.explain("bo", "x"), model.explain("ann", "x")
    assert own.rating == theirs.rating == pytest.approx(guess)
    assert own.reasons[1].text == f"bo didn't rate it, but is imputed {guess:.1f}"
    assert theirs.reasons[1].text == f"ann trusts bo, who didn't rate it, but is imputed {guess:.1f}"
    assert all("imputed" in str(each.anonymous()) for each in (own, theirs))


@pytest.mark.parametrize("settings", [{"reading": "narrow"}, {"reading": "similarities"}, {"filling": False}])
def test_only_the_whole_reading_returns_imputed_ratings(settings):
    explanation = tg.fit(CHAIN, "crbm-prtw", **settings).explain("ann", "x")
    assert explanation.reasons[1].text == "ann trusts bo, who trusts cy, who gave it 5"


def test_an_unknown_reading_is_refused():
    with pytest.raises(tg.TrustgraphError, match="narrow, similarities or whole"):
        tg.fit(CHAIN, "crbm-prtw", reading="wide")


@pytest.mark.parametrize("settings", [{}, {"improved": True}], ids=["whole", "improved"])
def test_explanations_add_up_and_name_real_and_imputed_ratings_truly(settings):
    data = demo_community()
    model, kinds = tg.fit(data, "crbm-prtw", **settings), set()
    real, imputed = map(as_dicts, (data.interactions.ratings, model.scorer.algorithm.annotations().imputed))
    for row in model.predict(all_pairs(data).sample(40, random_state=0)).itertuples():
        reasons = model.explain(row.user, row.item).reasons
        assert sum(reason.amount for reason in reasons) == pytest.approx(row.rating)
        for reason in (reason for reason in reasons if reason.path):
            ratings = (imputed if "imputed" in reason.kind else real)[data.user_ids.number(reason.path[-1])]
            assert reason.rating == ratings[data.item_ids.number(reason.item or row.item)]
            kinds.add(reason.kind)
    assert kinds == {"trusted", "similar_item"} | (set() if settings else {"imputed", "trusted_imputed"})


@pytest.mark.parametrize("seed", range(3))
def test_the_improved_option_agrees_with_exact_enumeration(seed):
    data = random_dataset(seed, users=8, items=6, rated=0.35, trusted=0.3, grades=(-0.5, 0.3, 0.6, 1.0))
    model, pairs = tg.fit(data, "crbm-prtw", improved=True, **MANY), all_pairs(data)
    biases = tg.fit(data, "baseline").predict(pairs).rating.to_numpy().reshape(len(data.user_ids), -1)
    residuals = [
        {item: rating - biases[user, item] for item, rating in row.items()}
        for user, row in enumerate(as_dicts(data.interactions.ratings))
    ]

    def similarity(i, j):
        x, y = np.array([(row[i], row[j]) for row in residuals if i in row and j in row]).reshape(-1, 2).T
        return x @ y / sqrt((x @ x) * (y @ y)) * len(x) / (len(x) + 50) if i != j and x @ y > 0 else 0

    for row in model.predict(pairs).itertuples():
        user, item = data.user_ids.number(row.user), data.item_ids.number(row.item)
        own = [(similarity(item, other), residual) for other, residual in residuals[user].items()]
        walks = list(every_walk(residuals, open_moves(model, user), np.zeros(6), user, item, forced_stop=False))
        first, second = (
            sum(weight * residual for weight, residual in terms) / (sum(weight for weight, _ in terms) + shrinkage)
            for terms, shrinkage in ((own, 1), (walks, 0.03))
        )
        assert row.rating == pytest.approx(biases[user, item] + first + second / 4, abs=2e-3)
        assert (row.basis == "crbm-prtw") == any(weight for weight, _ in own + walks)


def test_the_improved_option_beats_the_baseline_where_tastes_differ():
    improved, baseline = tg.evaluate(
        demo_community(), [("crbm-prtw", {"improved": True}), "baseline"], lists=False
    ).rmse
    assert improved < baseline - 0.02
