"""What other clients write: doubled and invalid edges stop nothing, and reads stay small."""

import neo4j
import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset
from tests.graphs import cypher, export_files, run, run_json, tables
from trustgraph.data.demo import demo_community
from trustgraph.errors import InvalidDataWarning
from trustgraph.store import reading
from trustgraph.store.local import launch
from trustgraph.store.local.server import LocalServer

SMALL = dataset([("ann", "dune", 4), ("bo", "dune", 2), ("bo", "emma", 5)], [("ann", "bo", 1)])
ANNS_RATING = "MATCH (u:User {id: 'ann'})-[r:RATED]->(i:Item {id: 'dune'})"
pytestmark = pytest.mark.filterwarnings("error::trustgraph.errors.InvalidDataWarning")


@pytest.fixture
def small(graph):
    graph.load(SMALL)
    graph.fit("baseline")
    return graph


@pytest.mark.parametrize(
    ("edit", "named", "ratings"),
    [
        ("SET r.rating = 'good'", "from 'ann' to 'dune' has the rating 'good', which isn't a number", 2),
        ("SET r.rating = [4]", "from 'ann' to 'dune' has the rating [4], which isn't a number", 2),
        ("SET r.rating = 0.0 / 0", "from 'ann' to 'dune' has the rating nan", 2),
        ("SET r.rating = 50", "from 'ann' to 'dune' has the rating 50, outside the scale of 1 to 5", 2),
        ("REMOVE r.rating", "from 'ann' to 'dune' has no rating", 2),
        ("CREATE (u)-[:RATED {rating: 'x', at: datetime()}]->(i)", "has the rating 'x'", 3),
        ("CREATE (u)-[:RATED {rating: 1}]->(:Item)", "An Item node has no id", 3),
        ("CREATE (u)-[:SEEN]->(:Item {id: ' '})", "An Item node has an id that is empty", 3),
        ("CREATE (:User)-[:RATED {rating: 1}]->(i)", "A User node has no id", 3),
        ("CREATE (u)-[:TRUSTS]->(:User {id: ''})", "has an id that is empty", 3),
        ("CREATE (u)-[:TRUSTS]->(:User {id: 7})-[:TRUSTS]->(u)", "has the id 7, which isn't a string", 3),
        ("CREATE (u)-[:TRUSTS {value: 9}]->(:User {id: 'cy'})", "TRUSTS edge from 'ann' to 'cy' has the value 9", 3),
        ("CREATE (u)-[:TRUSTS]->(u)", "from 'ann' to 'ann' is self-trust", 3),
    ],
)
def test_an_invalid_edge_is_left_out_counted_and_named(small, tmp_path, edit, named, ratings):
    cypher(small, f"{ANNS_RATING} {edit}")
    assert run_json("status")["invalid"] == 1
    assert named in run("status").stdout
    assert named in run("fit", "--model", "moletrust").stderr
    said = run("export", tmp_path / "export").stderr
    assert "isn't the whole" in said and named in said
    exported = tg.Dataset.read(**export_files(tmp_path / "export"))
    assert (len(exported.ratings), len(exported.trust)) == (ratings, 1)
    for command in ("recommend --all", "recommend --all --write", "predict ann emma", "infer ann", "cluster"):
        run(*command.split())
    with pytest.warns(InvalidDataWarning):
        assert named in small.dataset().notes[0]
        small.load(SMALL, replace=True)
    assert tables(small.dataset()) == tables(SMALL)


def test_of_a_doubled_edge_the_latest_wins_and_an_edit_leaves_one(small, tmp_path):
    small.rate("ann", "dune", 1)
    expected = small.predict("ann", "emma")
    small.rate("ann", "dune", 4)
    doubles = "{rating: 1, at: datetime() + duration('P1D')}", "{rating: 2, at: date('2001-01-01')}", "{rating: 3}"
    cypher(small, ANNS_RATING + "".join(f" CREATE (u)-[:RATED {each}]->(i)" for each in doubles))
    cypher(small, "MATCH (u)-[:TRUSTS]->(v) CREATE (u)-[:TRUSTS {value: -1, at: datetime()}]->(v)")
    cypher(small, "MATCH (u {id: 'ann'}), (i {id: 'emma'}) CREATE (u)-[:SEEN]->(i), (u)-[:SEEN {at: 1767225600}]->(i)")
    assert small.predict("ann", "emma") == expected
    data = small.dataset()
    assert data.ratings.query("user == 'ann'")["rating"].tolist() == [1]
    assert data.trust["value"].tolist() == [-1]
    assert data.seen["at"].tolist() == [pd.Timestamp("2026-01-01", tz="UTC")]
    rows = reading.fetch_rows(small._database, ["bo"], reading.ROWS_FOR_LISTS)[1]
    assert not len(reading.followers_in(small._database, rows, data.user_ids)[0].indices)
    small.fit()
    small.export(tmp_path / "export")
    assert len(pd.concat(small.recommend_all())) == 0 == small.status()["invalid"]
    small.rate("ann", "dune", 5)
    small.trust("ann", "bo", 0.5)
    assert cypher(small, f"{ANNS_RATING} RETURN r.rating") == [(5,)]
    assert cypher(small, "MATCH ()-[t:TRUSTS]->() RETURN t.value") == [(0.5,)]


@pytest.mark.parametrize(
    "at",
    [
        *("1767225600", "1767225600.0", "1767225600000", "1767225600000000", "1767225600000000000"),
        *("date('2026-01-01')", "localdatetime('2026-01-01T00:00')", "datetime('2026-01-01T02:00+02:00')"),
    ],
)
def test_a_date_written_in_cypher_means_what_it_does_in_a_file(small, tmp_path, at):
    cypher(small, f"{ANNS_RATING} SET r.at = {at}")
    small.export(tmp_path)
    assert tg.Dataset.read(tmp_path / "ratings.csv").ratings["at"].max() == pd.Timestamp("2026-01-01", tz="UTC")
    for date, stored in (("2025-12-31", 4), ("2026-01-02", 1)):
        run("load", "--ratings", "-", stdin=f"user,item,rating,at\nann,dune,1,{date}\n")
        assert cypher(small, f"{ANNS_RATING} RETURN r.rating") == [(stored,)]


@pytest.mark.parametrize("at", ["'May'", "5", "1e300", "0.0 / 0", "[1]", "duration('P1D')", "date({year: 20000})"])
def test_an_unreadable_date_costs_only_the_date(small, tmp_path, at):
    cypher(small, f"{ANNS_RATING} SET r.at = {at}")
    with pytest.warns(InvalidDataWarning, match="from 'ann' to 'dune' has an `at`"):
        small.export(tmp_path)
    assert tables(tg.Dataset.read(**export_files(tmp_path))) == tables(SMALL)
    assert small.status()["invalid"] == 1


def test_whatever_text_cypher_writes_is_exported_and_loads_back(small, tmp_path):
    titles = {"dune": "a\0b", "emma": 'long, "quoted"\n' * 20_000}
    cypher(small, "MATCH (i:Item) SET i.title = $titles[i.id], i.category = ['x', 'y']", titles=titles)
    cypher(small, "MATCH ({id: 'bo'})-[r:RATED]->(), (u {id: 'bo'}), (v {id: 'ann'}) MERGE (u)-[:TRUSTS]->(v)")
    small.export(tmp_path)
    small.load(tg.Dataset.read(**export_files(tmp_path)), replace=True)
    assert cypher(small, "MATCH (i:Item) RETURN i.title, i.category ORDER BY i.id") == [
        (title, ["x", "y"]) for title in titles.values()
    ]
    assert small.dataset().trust["value"].tolist() == [1, 1]


def test_small_pages_and_short_rows_give_the_same_data(club, monkeypatch):
    club.fit("baseline")
    lists = club.recommend(["ann", "bo"])
    monkeypatch.setattr(reading, "PAGE", 7)
    monkeypatch.setattr(reading, "MOST_EDGES", 12)
    assert tables(club.dataset()) == tables(demo_community())
    pd.testing.assert_frame_equal(club.recommend(["ann", "bo"]), lists)


def test_a_server_with_little_memory_for_each_transaction_does_everything(tmp_path, monkeypatch):
    """The limit and the longest row are both a twentieth of a small Aura instance's and of the default."""
    configure = launch._configure

    def limited(folder):
        ports = configure(folder)
        with (folder / "conf" / "neo4j.conf").open("a") as settings:
            settings.write("db.memory.transaction.max=14m\n")
        return ports

    monkeypatch.setattr(launch, "_configure", limited)
    monkeypatch.setattr(reading, "MOST_EDGES", reading.MOST_EDGES // 20)
    pairs = [(user, item) for user in range(200) for item in range(300)] + [(200, item) for item in range(6_000)]
    data = tg.Dataset.read(pd.DataFrame(pairs, columns=["user", "item"]).assign(rating=3, at="2024-01-01"))
    try:
        with tg.connect() as graph:
            graph.load(data)
            with pytest.raises(neo4j.exceptions.TransientError, match="memory"):
                cypher(graph, "MATCH (u)-[r:RATED]->(i) RETURN size(collect([u.id, i.id, r.rating, r.at]))")
            assert tables(graph.dataset()) == tables(data)
            graph.fit("baseline")
            assert len(pd.concat(graph.recommend_all(1))) == 200
            graph.load(SMALL, replace=True)
            assert tables(graph.dataset()) == tables(SMALL)
    finally:
        LocalServer(tmp_path / "home").stop()
