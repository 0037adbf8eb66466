"""The conclusion in plain words."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import random_dataset
from trustgraph.data.demo import demo_community
from trustgraph.evaluation.conclusion import conclusion
from trustgraph.evaluation.differences import between


def with_effect(result, none, shuffled):
    """With these intervals for the RMSE of moletrust."""
    rows = [
        {"against": against, "difference": (low + high) / 2, "low": low, "high": high}
        for against, (low, high) in {"no trust": none, "shuffled trust": shuffled}.items()
    ]
    result.trust_effect = pd.DataFrame(rows).assign(
        label="moletrust", measure="rmse", on="all pairs", p=0.5, differing=1
    )
    return result


def test_a_clear_lead_is_named_with_its_size_and_its_interval():
    result = tg.evaluate(random_dataset(0, users=60, items=40), ["moletrust", "baseline"], settings={"horizon": 1})
    ratings, lists, trust = conclusion(result)
    test = result.comparisons.iloc[0]
    assert ratings.headline == "baseline predicts ratings best."
    assert (
        f"{test.difference:.4f} ({test.difference / result.rmse[0]:.1%}), which is unlikely to be chance"
        in ratings.details[1]
    )
    assert f"{test.low:.4f} to {test.high:.4f}" in ratings.details[1]
    assert ratings.details[0] == f"The error (RMSE) of baseline is {result.rmse[1]:.4f}. Lower is better."
    assert f"{result.label[result.ndcg.idxmax()]} is {result.ndcg.max():.4f}. Higher" in lists.details[0]
    assert "wasn't tested" in trust.headline and "--trust-effect" in trust.details[0]


def test_a_lead_within_the_noise_makes_no_winner():
    result = tg.evaluate(random_dataset(0, users=20), "moletrust", sweep={"horizon": [3, 4, 5]}, lists=False)
    assert result.comparisons.p.min() > 0.05
    found = next(conclusion(result))
    assert found.headline.startswith("No clear winner")
    assert all(label in found.headline for label in result.label)


def test_one_model_or_one_pair_or_no_trust_claims_nothing():
    data = random_dataset(0, users=20, trusted=0)
    alone, trust = conclusion(tg.evaluate(data, "baseline", lists=False))
    assert alone.headline.startswith("Only baseline") and trust.details == ["The data has none."]
    single = tg.evaluate(data, ["baseline", "user-cf"], lists=False, sample=1)
    assert next(conclusion(single)).headline.startswith("No clear winner")


def test_trust_is_found_to_help_only_where_it_carries_taste():
    def said(data):
        return [
            *conclusion(tg.evaluate(data, ["trust-cf", "baseline"], split="k-fold", lists=False, trust_effect=True))
        ][-1]

    club = demo_community()
    assert said(club).headline == "Trust helps the predicted ratings of trust-cf."
    assert said(club).details[-1] == "Trust changes nothing for baseline."
    noise = club.ratings.assign(rating=np.random.default_rng(0).permutation(club.ratings["rating"]))
    assert not said(replace(club, ratings=noise)).headline.startswith("Trust helps")


@pytest.mark.parametrize(
    ("none", "shuffled", "words"),
    [
        ((-0.2, -0.1), (-0.1, 0.1), "but a shuffled network may do as well"),
        ((-0.2, 0.1), (-0.2, -0.1), "can't tell whether trust helps"),
        ((0.1, 0.2), (-0.2, -0.1), "Trust hurts"),
    ],
)
def test_what_is_said_of_trust_follows_both_intervals(none, shuffled, words):
    result = with_effect(tg.evaluate(random_dataset(0), "moletrust", lists=False), none, shuffled)
    assert words in [*conclusion(result)][-1].headline


def test_a_comparison_that_an_experiment_dropped_is_worked_out_again():
    result = tg.evaluate(random_dataset(0, users=20), ["moletrust", "baseline"], lists=False)
    kept = between(result, "baseline", "moletrust", "rmse")
    assert kept.difference == pytest.approx(result.rmse[1] - result.rmse[0])
    result.comparisons = result.comparisons[:0]
    assert between(result, "baseline", "moletrust", "rmse")[1:] == pytest.approx(kept[1:])
