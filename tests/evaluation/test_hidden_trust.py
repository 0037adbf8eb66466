"""The inference experiment."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import trustgraph as tg
from tests.communities import dataset, random_dataset
from trustgraph.cli.evaluate import experiment
from trustgraph.errors import InputError
from trustgraph.evaluation.conclusion import conclusion
from trustgraph.evaluation.experiments import inference
from trustgraph.evaluation.glossary import MEANINGS
from trustgraph.evaluation.sections import sections
from trustgraph.trust import estimators

SIGNED = random_dataset(0, users=60, rated=0, trusted=0.07, grades=(-1, -0.4, 0.2, 0.5, 0.8, 1))
ENDS = ["truster", "trustee"]


@cache
def signed():
    return inference(SIGNED)


def hidden_rows(result):
    return pd.MultiIndex.from_frame(SIGNED.trust[ENDS]).isin(pd.MultiIndex.from_frame(result.predictions[ENDS]))


def test_each_estimator_on_a_diamond():
    edges = [("a", "b", 1), ("a", "c", 0.5), ("b", "d", 0.8), ("c", "d", 0.4), ("e", "d", -0.9), ("e", "a", 1)]
    data = dataset(trust=edges)
    pairs = data.interactions, *(data.user_ids.numbers(list(ends)) for ends in ("adb", "dae"))
    reached = 1 - (1 - 0.5 * 0.4) * (1 - 0.25 * 0.2)
    for estimates, expected in (
        (estimators.inferred_trust(*pairs, strength=0.5, samples=2**16, seed=0), [reached / 0.5, np.nan, np.nan]),
        (estimators.tidal_trust(*pairs), [0.8, np.nan, np.nan]),
        (estimators.mole_trust(*pairs, horizon=2, threshold=0), [(0.8 + 0.5 * 0.4) / 1.5, np.nan, np.nan]),
        (estimators.trustee_mean(*pairs), [0.1, 1, np.nan]),
    ):
        assert estimates == pytest.approx(expected, abs=0.01, nan_ok=True)


def test_the_predictions_are_those_of_the_known_statements():
    result = signed()
    known, pairs = replace(SIGNED, trust=SIGNED.trust[~hidden_rows(result)]), result.predictions
    assert len(pairs) == round(len(SIGNED.trust) / 10)
    means = pairs["trustee"].map(known.trust.groupby("trustee")["value"].mean())
    assert pairs["trustee-mean"].tolist() == pytest.approx(means.fillna(known.trust["value"].mean()).tolist())
    reached = pairs.merge(tg.infer_trust(known, strength=result.settings[0]["strength"]), on=ENDS)
    assert len(reached) > 10
    assert reached["inference"].tolist() == pytest.approx(reached["trust"].tolist())


def test_hidden_values_change_no_setting_and_no_prediction():
    result = signed()
    flipped = SIGNED.trust.assign(value=SIGNED.trust["value"].mask(hidden_rows(result), -SIGNED.trust["value"]))
    other = inference(replace(SIGNED, trust=flipped[::-1]))
    assert other.settings.tolist() == result.settings.tolist()
    assert other.predictions.drop(columns="value").equals(result.predictions.drop(columns="value"))
    assert other.rmse.tolist() != result.rmse.tolist()


def test_distrust_is_tested_and_scored_apart():
    result = signed()
    pairs, row = result.predictions, result.set_index("label").loc["trustee-mean"]
    liked, disliked = pairs[pairs.value > 0], pairs[pairs.value <= 0]
    gaps = np.subtract.outer(liked["trustee-mean"].to_numpy(), disliked["trustee-mean"].to_numpy())
    assert row.distrust_pairs == len(disliked) > 0
    assert row.distrust_auc == pytest.approx(np.mean((np.sign(gaps) + 1) / 2))
    assert row.distrust_rmse == pytest.approx(((disliked["trustee-mean"] - disliked.value) ** 2).mean() ** 0.5)
    assert {name for _, _, table in sections(result, True) for name in table} <= {"model", *MEANINGS}


def test_a_sample_is_part_of_the_same_test():
    some = inference(SIGNED, sample=7).predictions
    assert len(some) == len(some.merge(signed().predictions)) == 7


def test_reputation_is_found_where_it_decides_the_grades():
    trust = random_dataset(1, users=60, rated=0, trusted=0.2).trust
    result = inference(tg.Dataset(trust=trust.assign(value=(trust["trustee"].str[1:].astype(int) % 5 + 1) / 5)))
    assert result.set_index("label").rmse["trustee-mean"] == pytest.approx(0)
    assert "distrust_auc" not in result
    assert "trustee-mean" in next(conclusion(result)).headline


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (random_dataset(0, users=30, grades=(1,)), "isn't graded: every statement of trust here is 1"),
        (random_dataset(0, users=30, grades=(-1, 1)), "isn't graded"),
        (random_dataset(0, trusted=0), "nobody here trusts anyone"),
        (random_dataset(0), "needs 50 trust statements"),
    ],
)
def test_trust_that_cannot_be_tested_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        inference(data)


def test_the_command_takes_a_users_own_file(tmp_path):
    def command(*options):
        return CliRunner().invoke(experiment, [*options, "--trust", str(tmp_path / "trust.csv")])

    SIGNED.trust.assign(value=SIGNED.trust["value"] * 10).to_csv(tmp_path / "trust.csv", index=False)
    rows = json.loads(command("inference", "--trust-scale", "10", "--format", "json").stdout)
    assert [row["rmse"] for row in rows] == pytest.approx(signed().rmse.tolist())
    assert "distrust_auc" in command("inference", "--report", str(tmp_path / "report.html")).stdout
    assert "common_rmse" in (tmp_path / "report.html").read_text("utf-8")
    assert command("walks").exit_code == command("inference", "advogato").exit_code == 2
