import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import trustgraph as tg
from tests.communities import dataset, dated, random_dataset
from tests.graphs import contents, run, run_json
from trustgraph.cli.evaluate import evaluate, experiment
from trustgraph.data.demo import demo_community
from trustgraph.evaluation import experiments
from trustgraph.io.public import read_public


def test_evaluate_reads_only_what_users_said_and_writes_nothing(club, tmp_path):
    options = "--model", "crbm-prtw", "--set", "min_walks=50", "--sweep", "alpha=0.2,0.9", "--no-lists", "--seed", 4
    direct = tg.evaluate(
        demo_community(), "crbm-prtw", settings={"min_walks": 50}, sweep={"alpha": [0.2, 0.9]}, lists=False, seed=4
    )
    run("fit", "--model", "crbm-prtw", "--set", "fill_trust=true")
    before = contents(club)
    assert run_json("evaluate", *options) == direct.as_objects()
    printed = run("evaluate", "--model", "baseline", "--folds", 2, "--trust-effect", "--report", tmp_path / "a.html")
    assert "Does trust help?" in printed.stdout
    assert "k-fold" in (tmp_path / "a.html").read_text("utf-8")
    assert contents(club) == before


def test_evaluate_rolls_through_a_dated_graph(graph):
    data = dated(demo_community(), days=400)
    graph.load(data)
    direct = tg.evaluate(data, "baseline", dates=2, horizon=30)
    dates = ",".join(direct.record["dates"])
    assert run_json("evaluate", "--model", "baseline", "--dates", dates, "--horizon", 30) == direct.as_objects()
    rows = pd.read_csv(io.StringIO(run("evaluate", "--model", "baseline", "--dates", 2, "--format", "csv").stdout))
    assert rows.dates.tolist() == [dates] * 3
    assert "trending" in run("evaluate", "--model", "baseline").stdout
    assert "split: holdout" in run("evaluate", "--model", "baseline", "--test-share", 0.1).stdout


def test_the_core_is_the_largest_part_without_its_leaves():
    links = ["ab", "bc", "ca", "cd", "dc", "xy", "yz", "zx"]
    data = dataset([(user, "dune", 3) for user in "adxq"], [*((*link, 1) for link in links), ("d", "x", -1)])
    core = experiments.network_core(data)
    assert (core.user_ids.ids, len(core.trust), core.ratings.user.tolist()) == (["a", "b", "c"], 3, ["a"])


def test_the_walks_experiment_sets_everything_against_the_papers_model():
    result = experiments.walks(random_dataset(0, users=20, items=15))
    assert sorted({settings["alpha"] for settings in result.settings[result.model == "crbm-prtw"]})[::9] == [0.1, 1]
    assert ["crbm-prtw improved=true", "baseline"] in result.comparisons[["label", "against"]].to_numpy().tolist()
    assert {"crbm-prtw filling=false", 'crbm-prtw reading="narrow"', "tidaltrust"} < set(result.label)
    assert set(result.comparisons.against) == set(result.label) - {"crbm-prtw alpha=0.6"}


def test_the_cluster_experiment_in_each_format(public_data):
    def printed(*options):
        result = CliRunner().invoke(experiment, ["clusters", "filmtrust", "--from", str(public_data), *options])
        assert result.exit_code == 0, result.output
        assert "The core has 368 users" in result.stderr
        return result.stdout

    objects, rows = json.loads(printed("--format", "json")), pd.read_csv(io.StringIO(printed("--format", "csv")))
    assert rows.rmse.tolist() == pytest.approx([each["rmse"] for each in objects])
    assert {test["against"] for test in objects[0]["comparisons"]} == {"trust-cf"}
    assert {f"{rows.covered_mae[0]:.4f}", rows.data_digest[0]} < set(printed().split())


def test_leave_one_out_on_epinions_agrees_with_the_published_figures(public_data):
    data = read_public("epinions", public_data)
    estimates = tg.fit(data, "moletrust", horizon=2, centred=False).scorer.algorithm.leave_one_out()
    assert np.nanmean(np.abs(estimates - data.interactions.ratings.values)) == pytest.approx(0.852, abs=0.001)
    assert np.isfinite(estimates).mean() == pytest.approx(0.5764, abs=0.0001)


def test_the_leave_one_out_experiment_also_scores_the_other_raters_mean():
    result = experiments.leave_one_out(dataset([("a", "x", 1), ("b", "x", 2), ("c", "x", 6), ("a", "y", 3)]))
    assert len(result) == 7
    assert result.notes == ["The other raters' mean has an MAE of 3.0000, and covers 75.00%."]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sweep", "alpha"], "NAME=VALUE"),
        (["--split", "time", "--folds", "3"], "--folds"),
        (["--folds", "3", "--test-share", "0.1"], "--test-share"),
        (["--report", "ratings.csv"], ".html"),
        (["--report", "missing/report.html"], "no folder missing"),
    ],
)
def test_mistakes_fail_before_any_work(options, message):
    result = CliRunner().invoke(evaluate, options)
    assert result.exit_code == 2
    assert message in result.stderr
