"""Dismissals, views, release dates and hidden items, from files and edits to the graph and back."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.faults import interrupted
from tests.files import read
from tests.graphs import contents, cypher, export_files, run, run_json, tables, wipe
from trustgraph.errors import InputError, InvalidDataWarning, StoreError
from trustgraph.store import reading

FILES = {
    "ratings": "user,item,rating\nann,dune,4\nbo,up,2\nbo,heat,5\n",
    "seen": "user,item\nann,heat\nann,up\n",
    "dismissed": "user,item,at\nann,dune,2024-03-01\nann,up,\ncy,odd,2020-01-01\n",
    "items": "item,title,released,hidden\ndune,Dune,1965,no\nup,Up,2009-05-29,\nheat,,,yes\n",
}


@pytest.fixture
def data(tmp_path):
    return read(tmp_path, **FILES)


def item(graph, name):
    return reading.item_details(graph._database, [name]).get(name)


def pairs(graph, kind):
    return set(cypher(graph, f"MATCH (u)-[:{kind}]->(i) RETURN u.id, i.id"))


def test_they_load_export_and_load_back(graph, data, tmp_path):
    assert "3 dismissals (3 new)" in run("load", *(f"--{name}={tmp_path / name}.csv" for name in FILES)).stdout
    assert run_json("status")["dismissed"] == 3 and tables(graph.dataset()) == tables(data)
    assert cypher(graph, "MATCH (i {id: 'dune'}) RETURN i.released = date('1965-01-01'), i.hidden") == [(True, False)]
    before = contents(graph)
    graph.export(tmp_path / "export")
    wipe(graph)
    graph.load(tg.Dataset.read(**export_files(tmp_path / "export")))
    assert contents(graph) == before
    graph.forget("cy")
    assert pairs(graph, "DISMISSED") == {("ann", "dune"), ("ann", "up")} and graph.status()["users"] == 2
    assert not cypher(graph, "MATCH (n) WHERE labels(n) = [] RETURN n")


def test_a_load_keeps_what_it_lacks_and_the_later_date(graph, data, tmp_path):
    graph.load(data)
    dismissed = "user,item,at\nann,dune,2001-01-01\ncy,odd,2022-01-01\n"
    graph.load(read(tmp_path, items="item,hidden\ndune,true\nheat,\n", dismissed=dismissed))
    assert item(graph, "dune") == ("Dune", None, date(1965, 1, 1), True) and item(graph, "heat").hidden
    assert sorted(graph.dataset().dismissed["at"].dt.year.dropna()) == [2022, 2024]


def test_a_replacement_backs_them_up_refuses_edits_and_deletes_them(graph, data, monkeypatch):
    graph.load(data)
    cypher(graph, "MATCH (i {id: 'heat'}) SET i:Theirs")
    new = tg.Dataset(data.ratings[:1])
    with interrupted(monkeypatch, "delete_edges"):
        graph.load(new, replace=True)
    assert tables(tg.Dataset.read(**export_files(graph.status()["backup"]))) == tables(data)
    assert "--dismissed dismissed.csv" in run("status").stdout
    for edit, *ids in (graph.see, "a", "b"), (graph.dismiss, "a", "b"), (graph.put_item, "b"), (graph.delete_item, "b"):
        with pytest.raises(StoreError, match="load --replace"):
            edit(*ids)
    graph.load(new, replace=True)
    assert not pairs(graph, "DISMISSED") and not any(item(graph, "heat"))


@pytest.mark.parametrize("statement", ["merge_users", "describe_items", "load_dismissed"])
def test_edits_stand_when_a_cut_short_load_goes_on(graph, data, monkeypatch, statement):
    with interrupted(monkeypatch, statement):
        graph.load(data)
    graph.undismiss("ann", "dune")
    graph.unsee("ann", "heat")
    graph.put_item("dune", released="", hidden=True)
    run("delete-item", "odd", "--yes")
    graph.delete_item("up")
    graph.see("bo", "up")  # another item, under the same id
    graph.load(data)
    assert (pairs(graph, "DISMISSED"), pairs(graph, "SEEN")) == (set(), {("bo", "up")})
    assert pairs(graph, "RATED") == {("ann", "dune"), ("bo", "heat")} and graph.status()["cut_short"] == []
    assert [item(graph, name) for name in ("dune", "up", "odd")] == [("Dune", None, None, True), (None,) * 4, None]


def test_each_edit_reaches_live_and_stored_lists(club):
    club.fit("baseline")
    club.write_recommendations(5)
    seen, dismissed, hidden, deleted, kept = club.recommend("ann", 5)["item"]
    run("see", "ann", seen)
    run("dismiss", "ann", dismissed)
    run("put-item", hidden, "--hidden")
    assert "--yes" in run("delete-item", deleted, fails=True).stderr
    run("delete-item", deleted, "--yes")
    assert {name for user, name in pairs(club, "RECOMMENDED") if user == "ann"} == {kept}
    assert not {seen, dismissed, deleted} & set(club.recommend("ann", 500)["item"])
    assert not club.delete_item(deleted) and "no item" in run("delete-item", deleted, "--yes", fails=True).stderr
    assert club.status()["since_fit"]["dismissed"] == 1
    for command, name in (("unsee", seen), ("undismiss", dismissed)):
        run(command, "ann", name)
        run(command, "ann", name, fails=True)
    assert {seen, dismissed} <= set(club.recommend("ann", 500)["item"])


def test_seeing_a_rated_item_changes_nothing_and_an_edit_leaves_one_edge(graph):
    graph.rate("ann", "dune", 4)
    cypher(graph, "MATCH (u)-[:RATED]->(i) CREATE (u)-[:DISMISSED {at: 'junk'}]->(i), (u)-[:DISMISSED]->(i)")
    assert "DISMISSED edge" in graph.status()["invalid_examples"][0]
    graph.see("ann", "dune")
    graph.dismiss("ann", "dune")
    assert [graph.status()[kind] for kind in ("ratings", "seen", "dismissed", "invalid")] == [1, 0, 1, 0]


def test_put_item_changes_only_what_it_is_given(graph):
    assert "new item" in run("put-item", "heat", "--title=Heat", "--category=Crime", "--category=a|b").stderr
    graph.put_item("heat", released=1995, hidden=True)
    assert item(graph, "heat") == ("Heat", "Crime|a|b", date(1995, 1, 1), True)
    run("put-item", "heat", "--title=", "--category=Drama", "--released=1995-12-15", "--no-hidden")
    assert item(graph, "heat") == (None, "Drama", date(1995, 12, 15), False)
    for bad in ({"title": 1917}, {"title": "\ud800"}, {"category": [1]}, {"released": "soon"}, {"hidden": "no"}):
        with pytest.raises(InputError, match=r"must be|can't be read"):
            graph.put_item("other", **bad)
    assert graph.status()["items"] == 1


def test_a_deleted_item_that_another_application_uses_stays_as_theirs(graph, data):
    graph.load(data)
    cypher(graph, "MATCH (i {id: 'dune'}) SET i.price = 3 CREATE (:Shop)-[:SELLS]->(i)")
    assert graph.delete_item("dune")
    assert cypher(graph, "MATCH (:Shop)-->(i) RETURN labels(i), properties(i), COUNT { (i)--() }") == [
        ([], {"price": 3}, 1)
    ]


def test_a_row_for_lists_has_the_users_dismissals_and_dates_as_a_fit_would(club):
    club.fit("baseline")
    first, second, third = club.recommend("ann", 3)["item"]
    cypher(
        club,
        "MATCH (u:User {id: 'ann'}), (a:Item {id: $a}), (b:Item {id: $b}), (c:Item {id: $c}) "
        "CREATE (u)-[:DISMISSED]->(a), (u)-[:SEEN {at: 1767225600}]->(b), "
        "(u)-[:RATED {rating: 3, at: datetime()}]->(c)",
        a=first,
        b=second,
        c=third,
    )
    for _ in ("tidy", "doubled"):
        fold_in, rows = club._lists(["ann", "bo", "nobody"], None)
        query = fold_in.histories(rows)
        expected = club.dataset().interactions.histories(query.users)
        assert fold_in.model.item_ids.names(query.dismissed.indices) == [first] and len(query.dates.values) >= 2
        np.testing.assert_equal((query.dismissed, query.dates), (expected.dismissed, expected.dates))
        cypher(club, "MATCH (u)-[:DISMISSED]->(i) CREATE (u)-[:DISMISSED]->(i)")


def test_whatever_other_clients_write_as_a_release_date_or_a_flag_stops_nothing(graph):
    day = date(1999, 3, 31)
    released = dict.fromkeys(["date('1999-03-31')", "localdatetime('1999-03-31T23:00')", "'1999-03-31'"], day)
    released |= dict.fromkeys(["datetime('1999-03-31T00:00[Europe/Paris]')", "922838400000", "19990331"], day)
    released |= dict.fromkeys(["'31 Mar 1999'", "'3/31/1999'", "'31/3/1999'", "922838400.0"], day)
    released |= dict.fromkeys(["1999", "1999.0", "'1999'", "'Jan 1999'", "'1999-01'"], date(1999, 1, 1))
    junk = ["'soon'", "true", "[1999]", "time()", "duration('P1D')", "point({x: 1, y: 2})", "0.0 / 0", "7", "1e300"]
    released |= dict.fromkeys([*junk, "date('+99999-01-01')", "'01/02/1999'", "'1999-02-31'", "''"])
    hidden = {"true": True, "'Yes'": True, "1": True, "false": False, "0.0": False, "'maybe'": None, "[true]": None}
    graph.rate("ann", "dune", 4)
    for name, values in (("released", released), ("hidden", hidden)):
        cypher(graph, "CREATE " + ", ".join(f'(:Item {{id: "{name} {each}", {name}: {each}}})' for each in values))
        details = reading.item_details(graph._database, [f"{name} {each}" for each in values])
        assert {each: getattr(details[f"{name} {each}"], name) for each in values} == values
    with pytest.warns(InvalidDataWarning, match="isn't a date"):
        data = graph.dataset()
    assert data.interactions.hidden.sum() == 3 and graph.status()["invalid"] == 13
    assert (data.items["released"] == pd.Timestamp(day, tz="UTC")).sum() == 10
    assert np.isfinite(data.interactions.released).sum() == 15
