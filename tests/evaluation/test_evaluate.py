import json
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from tests.communities import random_dataset
from trustgraph.data.demo import demo_community
from trustgraph.evaluation import attacks, splits
from trustgraph.evaluation.evaluate import shuffled
from trustgraph.evaluation.profiles import plan_attack
from trustgraph.models.registry import MODELS
from trustgraph.models.walk.crbm_prtw import CrbmPrtw

DATA = random_dataset(0, users=30, items=24, rated=0.5, trusted=0.12)


def pairs_of(frame):
    return set(zip(frame.user, frame.item, strict=True))


def test_the_holdout_is_the_documented_hash():
    train, test, _ = splits.holdout(DATA, seed=7)
    hidden = {(u, i) for u, i in pairs_of(DATA.ratings) if sha256(f"7:{u}:{i}".encode()).digest()[0] < 64}
    assert pairs_of(test) == hidden
    assert pairs_of(train.ratings) == pairs_of(DATA.ratings) - hidden


def test_k_fold_tests_each_rating_once():
    folds = splits.k_fold(DATA, 4)
    assert np.ptp([len(fold.test) for fold in folds]) <= 1
    assert all(pairs_of(fold.train.ratings) == pairs_of(DATA.ratings) - pairs_of(fold.test) for fold in folds)
    result = tg.evaluate(DATA, "baseline", split="k-fold", folds=4)
    assert len(result.predictions) == len(pairs_of(result.predictions)) == len(DATA.ratings)


def test_a_split_by_time_tests_on_the_future():
    days = pd.to_datetime(np.arange(len(DATA.ratings)) * 7 % 40, unit="D", utc=True)
    timed = replace(DATA, ratings=DATA.ratings.assign(at=days))
    train, test, _ = splits.by_time(timed)
    assert train.ratings["at"].max() < test.merge(timed.ratings)["at"].min()
    assert len(test) / len(days) == pytest.approx(0.25, abs=0.03)


def test_a_test_pair_stays_in_training_neither_as_a_rating_nor_as_a_view(tmp_path):
    viewed = replace(DATA, seen=DATA.ratings[["user", "item"]])
    for train, test, _ in splits.holdout(viewed), splits.given(viewed, DATA.ratings[::5]):
        assert not pairs_of(test) & (pairs_of(train.seen) | pairs_of(train.ratings))
    DATA.ratings[::5].to_csv(tmp_path / "test.csv", index=False)
    result = tg.evaluate(DATA, "baseline", test=tmp_path / "test.csv")
    assert pairs_of(result.predictions) == pairs_of(DATA.ratings[::5])
    assert "left out of training" in result.notes[0]


def test_changing_the_test_ratings_changes_no_prediction():
    hidden = splits.draws(DATA.ratings, 0) < 0.25
    changed = replace(DATA, ratings=DATA.ratings.assign(rating=DATA.ratings.rating.mask(hidden, lambda r: 60 - 9 * r)))
    before, after = (tg.evaluate(data, MODELS, lists=False) for data in (DATA, changed))
    assert_frame_equal(before.predictions[list(MODELS)], after.predictions[list(MODELS)], check_exact=True)
    assert (after.rmse > before.rmse).all()


def test_leave_one_out_never_sees_the_hidden_rating_even_in_its_fallback():
    def predictions(data):
        result = tg.evaluate(data, ["user-cf", ("moletrust", {"horizon": 1})], split="leave-one-out")
        assert result.coverage[1] < 0.95
        return result.predictions.drop(columns="rating").set_index(["user", "item"])

    before = predictions(DATA)
    for row in range(0, len(DATA.ratings), 60):
        ratings = DATA.ratings.copy()
        ratings.loc[row, "rating"] = ratings.rating[row] % 5 + 1
        pair = ratings.user[row], ratings.item[row]
        assert predictions(replace(DATA, ratings=ratings)).loc[pair].tolist() == pytest.approx(
            before.loc[pair].tolist()
        )


def test_a_guess_for_an_unknown_id_is_not_coverage():
    data = random_dataset(0, users=60, items=60, rated=0.04, trusted=0)
    train, test, _ = splits.holdout(data, seed=3)
    known = test["user"].isin(train.user_ids.ids) & test["item"].isin(train.item_ids.ids)
    assert 0 < known.mean() < 1
    result = tg.evaluate(data, ["crbm", "baseline"], seed=3).set_index("model")
    assert result.loc[["crbm", "baseline"], "coverage"].tolist() == pytest.approx([known.mean(), 1])


def test_the_result_is_a_frame_of_the_figures_of_an_ordinary_fit():
    result = tg.evaluate(DATA, ["moletrust", "baseline"], settings={"horizon": 1}, seed=3)
    train, test, _ = splits.holdout(DATA, seed=3)
    answers = tg.fit(train, "moletrust", horizon=1).predict(test)
    errors, covered = answers.rating - test.rating, answers.basis == "moletrust"
    assert isinstance(result, pd.DataFrame)
    assert result.label.tolist() == ["moletrust horizon=1", "baseline"]
    assert result.set_index("model").loc["moletrust", ["rmse", "covered_mae", "coverage"]].tolist() == pytest.approx(
        [(errors**2).mean() ** 0.5, errors[covered].abs().mean(), covered.mean()]
    )
    tests = result.comparisons.set_index(["measure", "on"]).difference
    assert tests["rmse", "all pairs"] == pytest.approx(result.rmse[0] - result.rmse[1])
    assert tests["ndcg", "lists"] == pytest.approx(result.ndcg[0] - result.ndcg[1])


def test_the_record_tells_data_apart_but_not_row_orders():
    def objects(data):
        return json.loads(json.dumps(tg.evaluate(data, "moletrust", seed=2).as_objects(), allow_nan=False))

    (row,) = objects(DATA)
    assert (row["seed"], row["split"], row["settings"]["horizon"], len(row["views"])) == (2, "holdout", 2, 7)
    assert objects(tg.Dataset(DATA.ratings[::-1], DATA.trust[::-1])) == [row]
    (other,) = objects(replace(DATA, trust=DATA.trust[1:]))
    assert other["data_digest"] != row["data_digest"]
    assert other["test_digest"] == row["test_digest"]


def test_a_sweep_applies_to_the_models_that_have_the_setting():
    result = tg.evaluate(DATA, ["moletrust", "baseline"], sweep={"horizon": [1, 3], "centred": [False]}, lists=False)
    assert result.label.tolist() == [*(f"moletrust centred=false horizon={far}" for far in (1, 3)), "baseline"]
    assert result.coverage.is_monotonic_increasing
    assert len(result.comparisons.groupby(["label", "against"])) == 3


def test_sharing_one_fit_across_a_sweep_equals_refitting(monkeypatch):
    sweep = {"alpha": [0.1, 0.9], "similarity": [True, False], "trust_factor": [True, False]}
    others = [{"reading": "narrow"}, {"reading": "similarities"}, {"improved": True}]
    assert set(sweep).union(*others) == CrbmPrtw.late_settings
    models = [("crbm-prtw", changes) for changes in (*others, {})]
    shared = tg.evaluate(DATA, models, sweep=sweep, lists=False)
    monkeypatch.setattr(CrbmPrtw, "late_settings", frozenset())
    assert_frame_equal(shared.predictions, tg.evaluate(DATA, models, sweep=sweep, lists=False).predictions)
    assert shared.rmse.nunique() == 4 * 6


def test_a_sample_is_part_of_the_whole_test():
    whole, part = (tg.evaluate(DATA, "user-cf", split="k-fold", sample=sample, lists=False) for sample in (None, 3))
    assert len(part.predictions) == len(part.predictions.merge(whole.predictions)) == 3


def test_trust_helps_where_it_follows_taste_and_changes_nothing_where_it_is_unused():
    result = tg.evaluate(demo_community(0), ["moletrust", "baseline"], trust_effect=True, lists=False)
    effect = result.trust_effect.query("measure == 'rmse' and on == 'all pairs'").set_index(["label", "against"])
    assert effect.high["moletrust", "shuffled trust"] < 0
    assert effect.difference["moletrust", "no trust"] == pytest.approx(result.rmse[0] - result.rmse[1])
    assert (effect.loc["baseline", ["low", "high", "differing"]] == 0).all(axis=None)


def test_shuffling_keeps_the_shape_of_the_network():
    trust = shuffled(DATA.trust, seed=0)
    assert trust.truster.value_counts().tolist() == DATA.trust.truster.value_counts().tolist()
    assert not trust.duplicated(["truster", "trustee"]).any()
    assert len(trust.merge(DATA.trust)) < len(trust) / 4


@pytest.mark.parametrize("profile", attacks.PROFILES, ids=lambda each: f"{each.name}-{each.down}-{each.fooled}")
def test_the_fake_accounts_do_what_their_profile_says(profile):
    data = demo_community(0)
    attack = plan_attack(data, profile, seed=0)
    after, size = attack.added_to(data), profile.fakes or 50
    new = set(after.user_ids.ids) - set(data.user_ids.ids)
    by_fakes, of_fakes = after.trust.truster.isin(new), after.trust.trustee.isin(new)
    assert len(new) == size * min(profile.campaigns, len(attack.targets))
    assert (by_fakes.any(), after.trust.truster[of_fakes & ~by_fakes].nunique()) == (
        profile.friends > 0,
        profile.fooled,
    )
    assert not after.ratings.duplicated(["user", "item"]).any()
    assert (after.trust.truster != after.trust.trustee).all()
    pushing, stars = attack.ratings.item.isin(attack.targets), data.ratings.rating
    extreme = stars.min() if profile.down else stars.max()
    assert attack.ratings.rating[pushing].tolist() == [extreme] * size * len(attack.targets)
    assert (~pushing).sum() == profile.fillers * len(new)
    assert ((stars.groupby(data.ratings.item).mean()[attack.targets] > stars.mean()) == profile.down).all()


def test_fakes_move_the_baseline_and_reach_trust_cf_through_the_fooled():
    rows = tg.evaluate(demo_community(0), ["baseline", "trust-cf"], fake_accounts=True, lists=False).fake_accounts
    up, down = (rows[(rows.label == "baseline") & (rows.direction == way)] for way in ("up", "down"))
    assert {"ring", "lone", "random", "average", "bandwagon"} <= set(up.attack)
    assert down["shift"].max() < -0.3 < 0.3 < up["shift"].min()
    assert (up.in_top_10 > up.in_top_10_before).all()
    assert (down.in_top_10 < down.in_top_10_before).all()
    shifts = rows[rows.ring].set_index(["label", "fooled"])["shift"]
    assert shifts["trust-cf", 0] < shifts["baseline"].min() / 2
    assert shifts["trust-cf", 0] < shifts["trust-cf", 50]


def test_with_one_rating_level_only_lists_are_scored():
    result = tg.evaluate(replace(DATA, ratings=DATA.ratings.assign(rating=1.0)), ["baseline", "moletrust"])
    assert "means nothing" in result.notes[0]
    assert result[["rmse", "mae", "f"]].isna().all(axis=None)
    assert (result.ndcg > 0).all()
    assert result.comparisons.measure.tolist() == ["ndcg"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": []}, "at least one model"),
        ({"models": "oracle"}, "no model 'oracle'"),
        ({"settings": {"horizon": 2}}, "None of these models has a setting 'horizon'"),
        ({"sweep": {"user_shrinkage": 2}}, "list of values"),
        ({"sweep": {"user_shrinkage": [1, "high"]}}, "must be a number"),
        ({"split": "random"}, "no split 'random'"),
        ({"split": "time"}, "needs a time"),
        ({"split": "leave-one-out"}, "would refit baseline"),
        ({"split": "k-fold", "folds": 1}, "folds"),
        ({"split": "k-fold", "test": DATA}, "not both"),
        ({"test": DATA}, "0 ratings for training"),
        ({"test_share": 1}, "test_share"),
        ({"sample": 0}, "sample"),
        ({"data": tg.Dataset(trust=DATA.trust)}, "no ratings"),
        ({"data": tg.Dataset(DATA.ratings), "trust_effect": True}, "no trust"),
        ({"data": random_dataset(0, users=4), "fake_accounts": True}, "an item to push"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(tg.TrustgraphError, match=message):
        tg.evaluate(**{"data": DATA, "models": "baseline"} | options)
