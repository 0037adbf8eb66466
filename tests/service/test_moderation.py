"""Moderators' verdicts in a live graph."""

from dataclasses import replace

import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset
from tests.faults import interrupted
from tests.graphs import contents, cypher, export_files, run
from trustgraph._util.limits import ID_CHARACTERS
from trustgraph.data.demo import demo_community
from trustgraph.data.interactions import DISCOUNTED, VOUCHED
from trustgraph.errors import InputError
from trustgraph.models.snapshot import Snapshot, later_model
from trustgraph.service.catching_up import Progress, catch_up
from trustgraph.store import reading

USERS = ["ann", "bo", "cy", "dee"]
DATA = dataset([(user, "a", 3) for user in USERS])


def judged(data, **verdicts):
    return replace(data, verdicts=pd.DataFrame({"user": list(verdicts), "verdict": list(verdicts.values())}))


def stored(graph):
    return dict(graph.dataset().verdicts.to_numpy().tolist())


def codes(model):
    pairs = zip([*model.user_ids.ids, None], model.scorer.interactions.verdicts.tolist(), strict=True)
    return {user: code for user, code in pairs if code}


def test_commands_write_no_users_node(graph):
    graph.load(DATA)
    before = contents(graph), graph.status()
    for line in ("vouch ann", "discount bo", "discount cy", "vouch cy", "discount dee", "clear-verdict dee"):
        run(*line.split())
    assert stored(graph) == {"ann": "vouched", "bo": "discounted", "cy": "vouched"}
    assert contents(graph) == before[0] and graph.status()["users"] == before[1]["users"]
    assert "no verdict on 'dee'" in run("clear-verdict", "dee", fails=True).output
    for call in (graph.vouch, graph.discount, graph.clear_verdict):
        with pytest.raises(InputError, match="no user 'nobody'"):
            call("nobody")
    assert len(graph.verdicts()) == 3


def test_any_id_can_have_one(graph, monkeypatch):
    monkeypatch.setattr(reading, "PAGE", 2)
    users = ["state", "load 1", " a\n'", "😀" * ID_CHARACTERS, "\uffff"]
    graph.load(dataset([(user, "a", 3) for user in users]))
    for user in users:
        graph.discount(user)
    assert sorted(graph.verdicts()["user"]) == sorted(users)


def test_forgetting_removes_one_even_with_no_user(graph):
    report = graph.load(judged(DATA, ann="vouched", bo="vouched", ghost="discounted"))
    assert "Kept 1 verdict whose user isn't in the graph" in str(report)
    run("forget", "ann", "--yes")
    run("forget", "ghost", "--yes")
    assert cypher(graph, "MATCH (n:Trustgraph) WHERE n.verdict IS NOT NULL RETURN n.key") == [("verdict bo",)]


def test_exports_loads_and_replacements(graph, tmp_path, monkeypatch):
    graph.load(judged(DATA, ann="vouched", bo="discounted"))
    assert "verdicts.csv" in run("export", tmp_path / "out").output
    graph.vouch("bo")
    graph.clear_verdict("ann")
    assert "2 verdicts (1 new, 1 changed)" in run("load", "--verdicts", tmp_path / "out" / "verdicts.csv").output
    with interrupted(monkeypatch, "load_ratings"):
        graph.load(judged(DATA, cy="vouched"), replace=True)
    backup = tg.Dataset.read(**export_files(graph.status()["backup"]))
    assert backup.verdicts.to_numpy().tolist() == [["ann", "vouched"], ["bo", "discounted"]]
    graph.load(judged(DATA, cy="vouched"), replace=True)
    assert stored(graph) == {"cy": "vouched"}


@pytest.mark.parametrize("statement", ["load_ratings", "load_verdicts"])
def test_a_resumed_load_undoes_no_edit(graph, monkeypatch, statement):
    data = judged(DATA, **dict.fromkeys(USERS, "discounted"))
    graph.load(DATA)
    with interrupted(monkeypatch, statement):
        graph.load(data)
    graph.vouch("ann")
    graph.clear_verdict("bo")
    graph.forget("cy")
    graph.load(replace(data, verdicts=data.verdicts[::-1]))
    assert stored(graph) == {"ann": "vouched", "dee": "discounted"} and graph.status()["cut_short"] == []


def test_fits_and_catch_ups_carry_them(graph):
    graph.load(judged(demo_community(), ann="vouched", early="discounted"))
    fitted = graph.fit()
    progress = Progress(Snapshot.of(fitted))

    def caught_up():
        nonlocal progress
        progress = catch_up(graph._database, graph._read_state(), progress, lambda: None)
        assert codes(later_model(fitted, graph.dataset())) == codes(progress.snapshot.model)
        return codes(progress.snapshot.model)

    assert caught_up() == {"ann": VOUCHED} and progress.snapshot.model is fitted
    graph.discount("ann")
    assert caught_up() == {"ann": DISCOUNTED}
    graph.rate("new", "last-orbit", 5)
    graph.vouch("new")
    assert caught_up() == {"ann": DISCOUNTED, "new": VOUCHED}
    graph.rate("early", "last-orbit", 5)
    graph.clear_verdict("ann")
    assert caught_up() == {"early": DISCOUNTED, "new": VOUCHED}


def test_a_graph_with_only_verdicts_is_not_empty(graph, tmp_path):
    graph.load(tg.Dataset(verdicts=pd.DataFrame({"user": ["ann"], "verdict": "vouched"})))
    assert graph.status()["verdicts"] == 1
    (tmp_path / "ratings.csv").write_text("user,item,rating\nann,dune,4\n")
    replace = "load", "--replace", "--ratings", tmp_path / "ratings.csv"
    assert "1 verdicts?" in run(*replace, stdin="n", fails=True).stderr
    run(*replace, "--yes")
    assert graph.verdicts().empty
