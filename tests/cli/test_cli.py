"""The command line, on a real Neo4j."""

import csv
import io
import subprocess
import sys

import pytest

from tests.graphs import contents, cypher, run, run_json

RATINGS = "user,item,rating\nann,dune,4.5\nann,solaris,3\nbo,dune,2\nbo,emma,5\n"


@pytest.fixture
def small(graph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ratings.csv").write_text(RATINGS)
    (tmp_path / "trust.csv").write_text("follower,followee\nann,bo\nann,bo\nann,ann\ncy,ann\n")
    report = run("load", "--ratings", "ratings.csv", "--trust", "trust.csv").stdout
    assert "4 ratings (4 new)" in report
    assert "self-trust" in report
    return graph


def test_from_files_to_answers(small):
    assert {"users": 3, "items": 3, "ratings": 4, "trusts": 2, "imputed": 0}.items() <= run_json("status").items()
    run("fit")
    (answer,) = run_json("predict", "ann", "emma")
    assert list(answer) == ["user", "item", "rating", "basis", "low", "high"]
    assert answer["low"] <= answer["rating"] <= answer["high"]
    batch = run("predict", "--pairs", "-", "--format", "csv", stdin="user,item\nnobody,dune\nann,emma\n").stdout
    assert [row["basis"] for row in csv.DictReader(io.StringIO(batch))] == ["blend", "blend"]
    assert [(row["item"], row["rank"]) for row in run_json("recommend", "ann")] == [("emma", 1)]
    assert len(run_json("recommend", "--all", "-n", 2)) == 4
    (explained,) = run_json("predict", "ann", "emma", "--explain")
    assert sum(reason["amount"] for reason in explained["reasons"]) == pytest.approx(answer["rating"], abs=1e-4)
    assert run_json("recommend", "ann", "--anonymous")[0]["user"] == "you"
    assert run_json("infer", "cy", "bo", "--strength", 1)[0]["probability"] == 1
    assert sum(row["size"] for row in run_json("cluster")) == 3


def test_titles_appear_in_every_table(small):
    run("load", "--items", "-", stdin="item,title,category\nemma,Emma,novel\n")
    run("fit", "--model", "baseline")
    for command in (["predict", "ann", "emma"], ["recommend", "ann", "--category", "novel"], ["recommend", "--all"]):
        assert "Emma" in run(*command).stdout


def test_list_options_reach_the_lists(club):
    club.fit("baseline")
    genres = ["--category", "mystery", "--category", "Western", "--category", "travel", "--exclude-category", "travel"]
    whole = run_json("recommend", "ann", "-n", 6, "--diversity", 0.5, *genres)
    assert [row["category"] for row in whole] == ["mystery"] * 6
    page = ["-n", 3, "--offset", 3, "--diversity", 0.5, "--require-category", "mystery"]
    assert run_json("recommend", "ann", *page) == whole[3:]
    assert [row for row in run_json("recommend", "--all", *page) if row["user"] == "ann"] == whole[3:]
    assert [row["rank"] for row in run_json("recommend", "ann", "--explain", *page)] == [4, 5, 6]
    run("recommend", "--all", "--write", *page)
    stored = cypher(club, "MATCH (:User {id: 'ann'})-[r:RECOMMENDED]->(i) RETURN r.rank, i.id ORDER BY r.rank")
    assert stored == [(row["rank"], row["item"]) for row in whole[3:]]
    assert "diversity must be" in run("recommend", "ann", "--diversity", 2, fails=True).stderr


def test_distrust_ends_inferred_trust_at_once(small):
    run("trust", "cy", "bo", -1)
    assert run_json("infer", "cy", "bo", "--strength", 1)[0]["trust"] == 0
    assert [row["trustee"] for row in run_json("infer", "cy", "--strength", 1)] == ["ann"]


def test_edits_and_their_removal(small):
    run("fit", "--model", "baseline")
    before = contents(small)
    run("rate", "ann", "emma", 1)
    run("trust", "bo", "cy", -0.5)
    assert small.dataset().trust["value"].min() == -0.5
    assert "ratings: +1, trusts: +1, given or changed ratings: 1" in run("status").stdout
    run("unrate", "ann", "emma")
    run("untrust", "bo", "cy")
    assert contents(small) == before


def test_what_destroys_data_asks_first(small):
    before = contents(small)
    for command in (["forget", "ann"], ["load", "--ratings", "ratings.csv", "--replace"]):
        for answer in ("n\n", ""):
            assert "--yes" in run(*command, stdin=answer, fails=True).stderr
    assert contents(small) == before
    run("forget", "ann", stdin="y\n")
    assert run_json("status")["users"] == 2


def test_replacing_speaks_of_deleting_only_when_there_is_data(graph, tmp_path):
    (tmp_path / "ratings.csv").write_text("user,item,rating\nann,dune,4\nbo,dune,2\n")
    command = "load", "--ratings", tmp_path / "ratings.csv", "--replace", "--yes"
    assert "Deleting" not in run(*command).stderr
    assert "Deleting" in run(*command).stderr


def test_an_empty_graph_never_overwrites_an_export(graph, tmp_path):
    assert "empty" in run("export", tmp_path / "backup", fails=True).stderr
    assert not (tmp_path / "backup").exists()


def test_status_sees_a_changed_value(small):
    small.fit("baseline")
    assert "no change shows" in run("status").stdout
    run("trust", "ann", "bo", -1)
    assert "some values have changed" in run("status").stdout


def test_evaluate_says_that_error_means_nothing_on_one_level(graph):
    run("load", "--ratings", "-", stdin="user,item,rating\nann,dune,1\nann,solaris,1\nbo,dune,1\n")
    assert "means nothing" in run("evaluate").output


def test_users_text_stays_text(graph):
    run("load", "--ratings", "-", stdin='user,item,rating\nann,=1+1,5\nann,"\x1b[2J[red]x",4\nbo,plain,1\n')
    run("fit", "--model", "baseline")
    assert [row["item"] for row in run_json("recommend", "bo")] == ["=1+1", "\x1b[2J[red]x"]
    assert "bo,'=1+1," in run("recommend", "bo", "--format", "csv").stdout
    for options in ([], ["--explain"]):
        assert "\\x1b[2J[red]x" in run("recommend", "bo", *options).stdout


MISTAKES = {
    "predict zed dune": "no user 'zed'",
    "predict ann zed": "no item 'zed'",
    "predict ann": "USER and ITEM",
    "recommend": "--all",
    "recommend ann --write": "--write goes with --all",
    "load": "Name a public data set",
    "load --ratings nowhere.csv": "nowhere.csv",
    "load --ratings .": "directory",
    "load movielens": "filmtrust",
    "load filmtrust --ratings ratings.csv": "not",
    "fit --model svd": "blend",
    "fit --model crbm-prtw --set alpha=2": "alpha",
    "fit --set colour=red": "no setting 'colour'",
    "fit --set alpha": "NAME=VALUE",
    "rate ann dune good": "good",
    "rate ann dune 11": "scale",
    "rate --user ann 3": "--user",
    "trust ann -1": "argument missing",
    "recommend ann --deny ratings.csv": "No line",
    "recommend ann bo --anonymous": "one user",
    "unrate ann emma": "hasn't rated",
    "infer zed": "no user 'zed'",
    "infer ann --strength 2": "strength",
    "infer ann --samples 99999999999": "samples",
    "cluster --radius -1": "radius",
    "export .": "no export wrote",
    "forget zed --yes": "no user 'zed'",
    "recommend ann -n 0": "n must be",
    "recommend --all --write -n 99999999": "n must be",
    "recommend ann --category poetry": "poetry",
    "recommend ann --deny nowhere.txt": "nowhere.txt",
    "predict --pairs nowhere.csv": "nowhere.csv",
}


def test_mistakes_name_their_cause_and_change_nothing(small):
    assert "trustgraph fit" in run("predict", "ann", "dune", fails=True).stderr
    run("fit", "--model", "baseline")
    before = contents(small)
    for command, cause in MISTAKES.items():
        assert cause in run(*command.split(), fails=True).stderr, command
    assert contents(small) == before
    assert not run_json("status")["cut_short"]


def test_help_and_answers_import_only_what_they_need(small):
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "trustgraph", *arguments]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
        return {line.rpartition("|")[2].strip() for line in lines}

    small.fit()
    assert not imported("--help") & {"numpy", "neo4j", "rich"}
    assert not imported("predict", "ann", "emma") & {"torch", "numba", "scipy", "matplotlib"}
    assert "torch" not in imported("recommend", "ann")
