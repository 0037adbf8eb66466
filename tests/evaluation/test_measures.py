from math import log2

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

import trustgraph as tg
from tests.communities import dataset
from trustgraph.evaluation import measures
from trustgraph.evaluation.significance import paired_test, rmse_test


def ratings(*rows):
    return dataset(rows).ratings


TRAIN = ratings(*(("ann", f"t{k}", rating) for k, rating in enumerate([1, 5, 1, 5, 3])), ("bo", "t0", 5))


def test_rating_measures_by_hand():
    test = ratings(("ann", "a", 4), ("ann", "b", 2), ("ann", "c", 1), ("bo", "a", 5))
    answers = pd.DataFrame({"predicted": [3, 2, 2, 2], "covered": [True, True, False, False], "low": 2, "high": 4})
    precision = 1 - 0.5**0.5 / 4
    assert measures.rating_measures(measures.with_views(TRAIN, test), answers, span=4) == pytest.approx(
        {
            "rmse": (11 / 4) ** 0.5,
            "mae": 5 / 4,
            "user_mae": (2 / 3 + 3) / 2,
            "cold_rmse": 3,
            "covered_rmse": 0.5**0.5,
            "covered_mae": 0.5,
            "covered_user_mae": 0.5,
            "coverage": 0.5,
            "item_coverage": 2 / 3,
            "f": precision / (precision + 0.5),
            "in_interval": 0.5,
            "cold_in_interval": 0,
            "interval_width": 2,
        }
    )


def test_outside_predictions_are_clipped_and_never_skipped():
    test = ratings(("ann", "a", 4), ("bo", "a", 1))
    assert measures.rating_scores(TRAIN, test, [9, 1])["mae"] == 0.5
    assert np.isnan(measures.rating_scores(TRAIN, test, [4, np.nan])["rmse"])
    with pytest.raises(tg.TrustgraphError, match="2 test pairs"):
        measures.rating_scores(TRAIN, test, [4])


def test_views():
    crowd = [(f"u{user}", f"p{item}", 5) for user in range(5) for item in range(11)]
    train = pd.concat([TRAIN, ratings(*crowd, *(("grump", f"p{item}", 1) for item in range(5)))], ignore_index=True)
    test = ratings(("ann", "p9", 1), ("u0", "t0", 1), ("grump", "p9", 1), ("new", "new", 1))
    viewed = measures.with_views(train, test).set_index("user")
    assert {view: viewed.index[viewed[view]].tolist() for view in measures.VIEWS[1:]} == {
        "cold users": ["new"],
        "heavy raters": ["u0"],
        "opinionated users": ["ann"],
        "black sheep": ["grump"],
        "niche items": ["u0", "new"],
        "controversial items": ["u0"],
    }


def test_list_measures_by_hand():
    test = ratings(("ann", "a", 5), ("ann", "b", 4), ("ann", "c", 1), ("bo", "t1", 5), ("cy", "a", 1), ("di", "a", 5))
    rows = [("ann", "c", 1), ("ann", "a", 2), ("ann", "b", 11), ("bo", "t1", 1), ("cy", "t2", 1)]
    lists = pd.DataFrame(rows, columns=["user", "item", "rank"])
    ann = (1 / log2(3)) / (1 + 1 / log2(3))
    assert sorted(measures.ranked_users(TRAIN, test)) == ["ann", "bo", "di"]
    assert measures.list_scores(TRAIN, test, lists) == pytest.approx(
        {"ndcg": (ann + 1 + 0) / 3, "cold_ndcg": 0.5, "recall": 0.5, "catalogue_coverage": 1 / 5}
        | {"distinct_items": 3, "novelty": 1}
    )
    with pytest.raises(tg.TrustgraphError, match="distinct"):
        measures.list_scores(TRAIN, test, pd.concat([lists, lists]))


def test_paired_tests_agree_with_scipy():
    first, second = np.random.default_rng(0).normal(size=(2, 50))
    test, reference = paired_test(first, second), ttest_rel(first, second)
    assert (test["low"], test["high"], test["p"]) == pytest.approx((*reference.confidence_interval(), reference.pvalue))
    test = rmse_test(first, second)
    assert test["difference"] == pytest.approx(np.mean(first**2) ** 0.5 - np.mean(second**2) ** 0.5)
    assert test["p"] == pytest.approx(ttest_rel(first**2, second**2).pvalue)
    assert test["low"] < test["difference"] < test["high"]


def test_testing_the_same_pairs_twice_adds_no_evidence():
    once = np.random.default_rng(0).normal(size=(2, 50))
    twice = paired_test(*np.tile(once, 2), clusters=np.tile(np.arange(50) * 2, 2))
    assert twice == pytest.approx(paired_test(*once) | {"count": 100})


def test_paired_tests_of_too_little():
    same = paired_test(np.arange(5.0), np.arange(5.0) + 1e-15)
    assert (same["difference"], same["low"], same["high"], same["p"], same["differing"]) == (0, 0, 0, 1, 0)
    assert np.isnan(paired_test(np.ones(1), np.zeros(1))["p"])
    assert np.isnan(rmse_test(np.ones(0), np.ones(0))["difference"])
