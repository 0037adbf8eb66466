"""One rule for rows and edits that disagree, and loads that were cut short."""

import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset, random_dataset
from tests.faults import hurry, interrupted
from tests.graphs import cypher, run, tables
from trustgraph.errors import StoreError
from trustgraph.store import loading
from trustgraph.store.lock import Lock

HEADERS = {"ratings": "user,item,rating", "trust": "truster,trustee,value", "seen": "user,item"}
DATA = random_dataset(0, users=12, items=8)


def load(table, row, date=None):
    text = f"{HEADERS[table]},at\n{row},{date}\n" if date else f"{HEADERS[table]}\n{row}\n"
    return run("load", f"--{table}", "-", stdin=text).stdout


def edges(graph):
    query = "MATCH (u)-[x:RATED|TRUSTS|SEEN]->(n) RETURN u.id, n.id, coalesce(x.rating, x.value), x.at.year"
    return {(user, end): (value, year) for user, end, value, year in cypher(graph, query)}


@pytest.mark.parametrize(("table", "newer", "older"), [("ratings", 2, 5), ("trust", -1, 1)])
def test_an_older_row_never_overrides_a_newer_one(graph, table, newer, older):
    load(table, f"ann,bo,{newer}", "2024-06-01")
    assert "Skipped 1 row" in load(table, f"ann,bo,{older}", "2020-01-01")
    assert edges(graph) == {("ann", "bo"): (newer, 2024)}
    assert "1 changed" in load(table, f"ann,bo,{older}", "2024-06-01")
    load(table, f"ann,bo,{older}", "2025-01-01")
    assert edges(graph) == {("ann", "bo"): (older, 2025)}


def test_a_seen_pair_keeps_its_latest_date(graph):
    for date, year in ((None, None), ("2024-06-01", 2024), ("2020-01-01", 2024), (None, 2024), ("2025-01-01", 2025)):
        load("seen", "ann,dune", date)
        assert edges(graph) == {("ann", "dune"): (None, year)}


@pytest.mark.parametrize(
    ("table", "edit", "values"), [("ratings", "rate", (5, 3, 1)), ("trust", "trust", (1, 0.5, -1))]
)
def test_an_undated_row_erases_no_date(graph, table, edit, values):
    run(edit, "ann", "bo", values[0])
    ((_, this_year),) = edges(graph).values()
    load(table, f"ann,bo,{values[1]}")
    load(table, f"ann,bo,{values[2]}", "2020-01-01")
    assert this_year > 2020
    assert edges(graph) == {("ann", "bo"): (values[1], this_year)}


@pytest.mark.parametrize("date", [None, "2020-01-01", "2999-01-01"])
@pytest.mark.parametrize(("statement", "times"), [("merge_items", 1), ("load_ratings", 2), ("load_trust", 2)])
def test_running_a_cut_short_load_again_keeps_the_edits_made_since(graph, monkeypatch, statement, times, date):
    hurry(monkeypatch.setattr)
    dates = {"at": pd.Timestamp(date, tz="UTC")} if date else {}
    data = tg.Dataset(DATA.ratings.assign(**dates), DATA.trust.assign(**dates))
    expected = {(user, end): value for frame in (DATA.ratings, DATA.trust) for user, end, value in frame.to_numpy()}
    with interrupted(monkeypatch, statement, times):
        graph.load(data)
    for frame, change, remove in ((DATA.ratings, graph.rate, graph.unrate), (DATA.trust, graph.trust, graph.untrust)):
        pairs = frame.iloc[:, :2].to_numpy().tolist()
        for pair in (pairs[0], pairs[-1]):  # one is written by now, and one isn't
            expected[*pair] = 1.5 if change == graph.rate else -0.5
            change(*pair, expected[*pair])
        for pair in (pairs[1], pairs[-2]):
            remove(*pair)
            del expected[*pair]
    for user in ("u1", "u6"):
        graph.forget(user)
    graph.rate("u6", "i0", 2.5)  # someone else, under the same id
    expected = {pair: value for pair, value in expected.items() if not {"u1", "u6"} & {*pair}} | {("u6", "i0"): 2.5}
    graph.load(tg.Dataset(data.ratings[::-1], data.trust[::-1]))
    assert {pair: value for pair, (value, _) in edges(graph).items()} == expected
    assert graph.unknown(["u1"]) and graph.status()["cut_short"] == []
    assert cypher(graph, "MATCH (s:Trustgraph) RETURN s.key ORDER BY s.key") == [("lock",), ("state",)]


def test_it_also_keeps_what_other_clients_changed_in_the_part_already_written(graph, monkeypatch):
    with interrupted(monkeypatch, "load_ratings"):
        graph.load(DATA)
    cypher(graph, "MATCH ()-[r:RATED]->() SET r.rating = 1.5")
    graph.load(DATA)
    assert graph.dataset().ratings["rating"].eq(1.5).all() and graph.status()["trusts"] == len(DATA.trust)


def test_someone_whom_a_cut_short_load_has_yet_to_write_can_be_forgotten(graph, monkeypatch):
    with interrupted(monkeypatch, "change_state begin_load nothing"):
        graph.load(DATA)
    run("forget", "u1", "--yes")
    graph.load(DATA)
    assert graph.unknown(["u1", "u2"]) == [("user", "u1")]


def test_a_rating_given_just_before_the_first_scale_is_recorded_stays_valid(graph, monkeypatch):
    digest = loading._digest
    monkeypatch.setattr(loading, "_digest", lambda data: graph.rate("early", "i0", 9) or digest(data))
    graph.load(DATA)
    assert (graph.status()["rating_scale"], graph.status()["invalid"]) == ((1, 9), 0)


def test_edits_during_a_load_stand(graph, monkeypatch):
    write = Lock.write

    def edit_first(self, names, /, **parameters):
        if names == "load_ratings":
            graph.forget("u1")
            graph.rate("u1", "i0", 2.5)
        return write(self, names, **parameters)

    monkeypatch.setattr(Lock, "write", edit_first)
    graph.load(DATA)
    assert {pair: value for pair, (value, _) in edges(graph).items() if "u1" in pair} == {("u1", "i0"): 2.5}


@pytest.mark.parametrize(
    "other",
    [dataset(trust=[("u1", "u2", 1)]), random_dataset(1, users=20, items=20)],
    ids=["smaller", "larger"],
)
def test_a_load_is_known_by_its_content(graph, monkeypatch, other):
    data = tg.Dataset(DATA.ratings)
    with interrupted(monkeypatch, "merge_items"):
        graph.load(data)
    assert "still cut short" in str(graph.load(other))
    assert graph.status()["cut_short"] == ["load"]
    with pytest.raises(StoreError, match="cut short"):
        graph.fit("baseline")
    graph.load(data)
    assert graph.status()["cut_short"] == []
    graph.fit("baseline")


def test_a_load_whose_files_are_gone_can_be_abandoned(graph, monkeypatch, tmp_path):
    with interrupted(monkeypatch, "load_ratings"):
        graph.load(DATA)
    assert "--abandon" in run("fit", fails=True).stderr
    assert "only part of its data" in run("export", tmp_path / "export").stderr
    assert "counts as whole" in run("load", "--abandon").stderr
    assert "No load" in run("load", "--abandon").stderr
    graph.fit("baseline")
    assert graph.status()["ratings"] == len(DATA.ratings)


def test_an_item_deleted_during_a_load_is_noticed_and_a_second_run_mends_it(graph, monkeypatch):
    write = Lock.write

    def delete_first(self, names, /, **parameters):
        if names == "load_ratings":
            cypher(graph, "MATCH (i:Item {id: 'i1'}) DELETE i")
        return write(self, names, **parameters)

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="Another client deleted"):
        patch.setattr(Lock, "write", delete_first)
        graph.load(DATA)
    graph.load(DATA)
    assert tables(graph.dataset()) == tables(DATA)
